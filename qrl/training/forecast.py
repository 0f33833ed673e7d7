"""What a run will cost in time, memory and disk, worked out before any weights load."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from qrl.core.errors import UserError
from qrl.runs.folder import Run, finished_model
from qrl.task.task import Task
from qrl.training.planning import VALIDATE_EVERY, plans

GB = 1e9
PROMPTS_CHECKED = 256


@dataclass(frozen=True)
class Forecast:
    seconds: float
    memory: int
    available_memory: int
    disk: int
    hardware: str
    requests: int
    """The most that the backend's service is asked, if no query repeats."""

    def __str__(self) -> str:
        time = f"{self.seconds / 60:.0f} min" if self.seconds < 7200 else f"{self.seconds / 3600:.1f} h"
        space = f"{self.memory / GB:.1f} GB of memory, {self.disk / GB:.1f} GB of disk"
        text = f"Estimated on {self.hardware}: {time}, {space}."
        if self.requests:
            text += f" Up to {self.requests:,} API requests."
        if self.memory > self.available_memory:
            text += f" Only {self.available_memory / GB:.1f} GB of memory is there: try train.lora or a smaller model."
        return text


def forecast(task: Task) -> Forecast:
    """Time assumes completions of half their limit, and that half of the sampled tokens are trained on."""
    recipe = task.recipe
    estimates, seconds, samples = [], 0.0, 0
    for name in recipe.trained_sides():
        side, inputs = recipe.sides[name], task.inputs(name)
        checked = task.shown(name, inputs[:: len(inputs) // PROMPTS_CHECKED + 1], task.given("item"))
        prompts = [side.generator.render(record, name) for record in checked]
        model = str(finished_model(recipe.start_from, name)) if recipe.start_from else recipe.model_of(name)
        estimate = recipe.trainer.estimate(model, prompts, side.generator, side.train)
        estimates.append(estimate)
        completion = side.generator.max_new_tokens / 2
        single = estimate.prompt_tokens + completion
        taught = 0 if recipe.start_from else min(len(inputs), side.warm_start.limit or len(inputs))
        group = estimate.prompt_tokens + side.train.group_size * completion
        steps = 0 if side.frozen else side.train.total_steps(len(task.rl_inputs(name)))
        samples += recipe.rounds * steps * side.train.batch_size * side.train.group_size
        rollouts = steps * side.train.batch_size * group
        tokens = 3 * side.warm_start.epochs * taught * single + (recipe.rounds + 1) * len(inputs) * single
        seconds += (tokens + 2.5 * recipe.rounds * rollouts) / estimate.tokens_per_second
    # A side keeps its warm start, best and latest models beside the one being written; a checkpoint is replaced whole.
    models = min(recipe.rounds + 1, 4) * sum(estimate.model_bytes for estimate in estimates)
    disk = models + 2 * max(estimate.checkpoint_bytes for estimate in estimates)
    memory = max(estimate.memory for estimate in estimates)
    requests = 0
    if rate := recipe.backend.requests_per_second():
        validations = samples // (recipe.train.batch_size * recipe.train.group_size * VALIDATE_EVERY) + 2
        requests = samples + validations * len(task.validation) + 3 * len(task.eval)
        seconds += requests / rate
    return Forecast(seconds, memory, estimates[0].available_memory, disk, estimates[0].hardware, requests)


def require_room(task: Task, out: Path) -> str:
    """Refuse a run that the trainer or the disk cannot take, and otherwise describe its cost."""
    cost = forecast(task)
    plans(task, Run(out))
    free = shutil.disk_usage(next(folder for folder in (out, *out.absolute().parents) if folder.exists())).free
    if cost.disk > free:
        raise UserError(
            f"this run needs about {cost.disk / GB:.1f} GB, and the disk of {out} has {free / GB:.1f} GB free"
        )
    return str(cost)
