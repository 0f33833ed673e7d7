"""What a run will cost in time, memory and disk, worked out before any weights load."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, product
from pathlib import Path

from qrl.core.errors import UserError
from qrl.core.settings import Lora
from qrl.hooks.policy import Cost, Policy, SideContext, Workload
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
    advice: str | None = None
    """What would need less memory, if the run certainly needs more than there is."""
    confirmed: bool = False
    """Whether that advice is a policy's own, which holds wherever the policy trains."""

    def __str__(self) -> str:
        time = f"{self.seconds / 60:.0f} min" if self.seconds < 7200 else f"{self.seconds / 3600:.1f} h"
        space = f"{self.memory / GB:.1f} GB of memory, {self.disk / GB:.1f} GB of disk"
        text = f"Estimated on {self.hardware}: {time}, {space}."
        if self.requests:
            text += f" Up to {self.requests:,} API requests."
        if self.memory > self.available_memory:
            text += f" Only {self.available_memory / GB:.1f} GB of memory is there. {self.advice or ''}".rstrip()
        return text


def forecast(task: Task) -> Forecast:
    recipe, splits = task.recipe, task.splits
    costs, advice, samples, validations = [], None, 0, 2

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
        context = Sides(task).context(name).without_suggestions()
        costs.append(side.policy.estimate(context, workload))
        advice = advice or costs[-1].advice or _advice(side.policy, context, workload, costs[-1])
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
    memory, advice = (largest.memory, largest.available_memory), largest.advice or advice
    return Forecast(seconds, *memory, disk, largest.hardware, requests, advice, confirmed=bool(largest.advice))


def _advice(policy: Policy, side: SideContext, workload: Workload, cost: Cost) -> str | None:
    """How to make a side fit in memory, or None if it fits or may fit.

    A rough forecast, such as a selector's, must not stop a run. So this answers only if the estimate follows the
    settings, or if the weights alone would not fit in 16 bits.
    """
    if cost.memory <= cost.available_memory:
        return None
    least, leanest = cost.memory, None
    for change, leaner in _leaner_sides(side):
        memory = policy.estimate(leaner, workload).memory
        if memory <= cost.available_memory:
            return f"With {change}, it needs {memory / GB:.1f} GB."
        if memory < least:
            least, leanest = memory, change
    if leanest:
        return f"Even with {leanest}, it needs {least / GB:.1f} GB. Use a smaller model."
    return "Use a smaller model." if cost.model_bytes / 2 > cost.available_memory else None


def _leaner_sides(side: SideContext) -> Iterator[tuple[str, SideContext]]:
    """Changes that may save memory, each in the user's words. Those that leave the training as it is come first."""
    trainer, lora = side.trainer, side.training.model_copy(update={"lora": side.training.lora or Lora()})
    defaults = {name: type(trainer).model_fields[name].default for name in trainer.changeable_on_resume}
    given = {name: default for name, default in defaults.items() if getattr(trainer, name) != default}
    subsets = (names for size in range(len(given) + 1) for names in combinations(given, size))
    for training, names in product((side.training, lora), subsets):
        changes = ["train.lora={}"] * (training != side.training) + [f"trainer.{name} left unset" for name in names]
        if changes:
            reset = trainer.model_copy(update={name: given[name] for name in names})
            yield " and ".join(changes), replace(side, trainer=reset, training=training)


def require_room(task: Task, out: Path) -> str:
    """Refuse a run that the trainer, the memory or the disk cannot take, and otherwise describe its cost."""
    cost = forecast(task)
    commands = plan_commands(task, Run(out))
    free = shutil.disk_usage(next(folder for folder in (out, *out.absolute().parents) if folder.exists())).free
    if cost.disk > free:
        raise UserError(
            f"this run needs about {cost.disk / GB:.1f} GB, and the disk of {out} has {free / GB:.1f} GB free"
        )
    # An external command may run on other machines, whose memory is unknown here.
    if cost.confirmed or (cost.advice and not commands):
        needed, there = cost.memory / GB, cost.available_memory / GB
        raise UserError(
            f"this run needs about {needed:.1f} GB of memory on {cost.hardware}, and {there:.1f} GB is available."
            f" {cost.advice}"
        )
    return str(cost)
