"""What a run will cost in time, memory and disk, worked out before any weights load."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qrl.core.errors import UserError
from qrl.hooks.policy import Workload
from qrl.runs.folder import Run, finished_model
from qrl.task.sides import Sides
from qrl.task.task import Task
from qrl.training.planning import VALIDATE_EVERY, plan_commands

GB = 1e9


@dataclass(frozen=True)
class Forecast:
    """The cost of a whole run. Sizes are in bytes."""

    seconds: float
    memory: int
    available_memory: int
    disk: int
    hardware: str
    requests: int
    """The most requests that the backend's service will get."""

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
    recipe, splits = task.recipe, task.splits
    costs, samples, validations = [], 0, 2

    @cache
    def corpus_words() -> int:
        texts = (text for item in task.corpus("item").read() for text in {item.text, *item.fields.values()})
        return sum(text.count(" ") + 1 for text in texts)

    for name in recipe.trained_sides():
        side, inputs = recipe.sides[name], task.inputs(name)
        workload = Workload(
            model=str(finished_model(recipe.start_from, name)) if recipe.start_from else recipe.model_of(name),
            inputs=inputs,
            warm_start_inputs=0 if recipe.start_from else len(inputs[: side.warm_start.limit]),
            steps=0 if side.frozen else side.train.total_steps(len(task.rl_inputs(name))),
            rounds=recipe.rounds,
            corpus_words=corpus_words,
        )
        costs.append(side.policy.estimate(Sides(task).context(name).without_suggestions(), workload))
        samples += recipe.rounds * workload.steps * side.train.batch_size * side.train.group_size
        validations += recipe.rounds * workload.steps // (side.train.validate_every or VALIDATE_EVERY)
    # A side keeps its warm start, best and latest models beside the one being written; a checkpoint is replaced whole.
    models = min(recipe.rounds + 1, 4) * sum(cost.model_bytes for cost in costs)
    disk = models + sum(cost.suggester_bytes for cost in costs) + 2 * max(cost.checkpoint_bytes for cost in costs)
    seconds, requests = sum(cost.seconds for cost in costs), 0
    if rate := recipe.backend.requests_per_second():
        requests = samples + validations * len(splits.validation) + 3 * len(splits.eval)
        seconds += requests / rate
    largest = max(costs, key=lambda cost: cost.memory)
    return Forecast(seconds, largest.memory, largest.available_memory, disk, largest.hardware, requests)


def require_room(task: Task, out: Path) -> str:
    """Refuse a run that the trainer or the disk cannot take, and otherwise describe its cost."""
    cost = forecast(task)
    plan_commands(task, Run(out))
    free = shutil.disk_usage(next(folder for folder in (out, *out.absolute().parents) if folder.exists())).free
    if cost.disk > free:
        raise UserError(
            f"this run needs about {cost.disk / GB:.1f} GB, and the disk of {out} has {free / GB:.1f} GB free"
        )
    return str(cost)
