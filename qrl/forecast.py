"""What a run will cost in time, memory and disk, worked out before any weights load."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from qrl.errors import UserError
from qrl.run import finished_model
from qrl.task import Task

GB = 1e9
PROMPTS_CHECKED = 256


@dataclass(frozen=True)
class Forecast:
    seconds: float
    memory: int
    available_memory: int
    disk: int
    hardware: str

    def __str__(self) -> str:
        time = f"{self.seconds / 60:.0f} min" if self.seconds < 7200 else f"{self.seconds / 3600:.1f} h"
        space = f"{self.memory / GB:.1f} GB of memory, {self.disk / GB:.1f} GB of disk"
        text = f"Estimated on {self.hardware}: {time}, {space}."
        if self.memory > self.available_memory:
            text += f" Only {self.available_memory / GB:.1f} GB of memory is there: try train.lora or a smaller model."
        return text


def forecast(task: Task) -> Forecast:
    """Time assumes completions of half their limit, and that half of the sampled tokens are trained on."""
    recipe = task.recipe
    estimates, seconds = [], 0.0
    for name in recipe.trained_sides():
        side, inputs = recipe.sides[name], task.inputs(name)
        prompts = [side.generator.render(record, name) for record in inputs[:: len(inputs) // PROMPTS_CHECKED + 1]]
        model = str(finished_model(recipe.start_from, name)) if recipe.start_from else recipe.model_of(name)
        estimate = recipe.trainer.estimate(model, prompts, side.generator, side.train)
        estimates.append(estimate)
        completion = side.generator.max_new_tokens / 2
        single = estimate.prompt_tokens + completion
        taught = 0 if recipe.start_from else min(len(inputs), side.warm_start.limit or len(inputs))
        group = estimate.prompt_tokens + side.train.group_size * completion
        rollouts = side.train.total_steps(len(inputs)) * side.train.batch_size * group
        tokens = 3 * side.warm_start.epochs * taught * single + (recipe.rounds + 1) * len(inputs) * single
        seconds += (tokens + 2.5 * recipe.rounds * rollouts) / estimate.tokens_per_second
    # A side keeps its warm start, best and latest models beside the one being written; a checkpoint is replaced whole.
    models = min(recipe.rounds + 1, 4) * sum(estimate.model_bytes for estimate in estimates)
    disk = models + 2 * max(estimate.checkpoint_bytes for estimate in estimates)
    memory = max(estimate.memory for estimate in estimates)
    return Forecast(seconds, memory, estimates[0].available_memory, disk, estimates[0].hardware)


def require_room(task: Task, out: Path) -> str:
    """Refuse a run that the disk cannot hold, and otherwise describe its cost."""
    cost = forecast(task)
    free = shutil.disk_usage(next(folder for folder in (out, *out.absolute().parents) if folder.exists())).free
    if cost.disk > free:
        raise UserError(
            f"this run needs about {cost.disk / GB:.1f} GB, and the disk of {out} has {free / GB:.1f} GB free"
        )
    return str(cost)
