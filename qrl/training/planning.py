"""The jobs that a recipe gives its trainer, before the engine adds scoring and reporting."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qrl.core.jobs import RlJob, SftJob
from qrl.core.types import Prompt, Record, SideName
from qrl.io.hashing import derive_seed
from qrl.runs.folder import Run
from qrl.task.task import Rewrites, Task

VALIDATE_EVERY = 25


def sft_job(task: Task, run: Run, side: SideName, examples: Sequence[tuple[Prompt, str]]) -> SftJob:
    settings = task.recipe.sides[side]
    return SftJob(
        **_common(task, run, 0, side, task.recipe.model_of(side)),
        examples=examples,
        epochs=settings.warm_start.epochs,
        batch_size=settings.warm_start.batch_size,
        learning_rate=settings.warm_start.learning_rate,
        lora=settings.train.lora,
    )


def rl_job(task: Task, run: Run, stage: int, model: Path, items: Rewrites | None) -> RlJob:
    """Without `items`, the prompts lack their feedback."""
    side = task.recipe.stages()[stage]
    settings = task.recipe.sides[side]
    every = settings.train.validate_every or (VALIDATE_EVERY if side == "query" else None)

    def prompts(records: Sequence[Record]) -> dict[str, Prompt]:
        shown = records if items is None else task.shown(side, records, items)
        return {record.id: settings.generator.render(record, side) for record in shown}

    validated = (task.validation if side == "query" else task.items) if every and task.validation else []
    return RlJob(
        **_common(task, run, stage, side, str(model.absolute())),
        prompts=prompts(task.rl_inputs(side)),
        weights={record.id: record.weight for record in task.rl_inputs(side)},
        validation_prompts=list(prompts(validated).values()),
        training=settings.train.model_copy(update={"validate_every": every}),
        sampling=task.recipe.sampling,
        score=lambda pairs: [],
        validate=None,
        extendable=stage == max(task.recipe.stages()),
        record=lambda *_: None,
    )


def plans(task: Task, run: Run) -> dict[str, str]:
    """The trainer's command for each warm start and each stage of the first round. It refuses what it cannot run."""
    recipe = task.recipe
    jobs: dict[str, RlJob | SftJob] = {}
    for side in () if recipe.start_from else sorted(recipe.trained_sides()):
        count = len(task.inputs(side)[: recipe.sides[side].warm_start.limit])
        jobs[f"warm start, {side} side"] = sft_job(task, run, side, [(task.first_prompt(side), "")] * count)
    for stage, side in enumerate(recipe.rl_sides(), start=1):
        jobs[f"stage {stage}, {side} side"] = rl_job(task, run, stage, run.model(0, side), None)
    return {name: command for name, job in jobs.items() if (command := recipe.trainer.plan(job))}


def _common(task: Task, run: Run, stage: int, side: SideName, model: str) -> dict[str, Any]:
    return {
        "model": model,
        "out": run.model(stage, side),
        "checkpoint": run.checkpoint(stage, side),
        "lengths": task.recipe.sides[side].generator,
        "seed": derive_seed(task.recipe.seed, stage, side),
        "report": lambda _: None,
    }
