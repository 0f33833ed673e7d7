"""The jobs that a recipe gives its policies, before the engine adds scoring and validation."""

from collections.abc import Sequence
from pathlib import Path

from qrl.core.scores import Scores
from qrl.core.types import Record, Rewrites, Watch
from qrl.hooks.policy import SideContext, StageJob, StartJob
from qrl.io.hashing import derive_seed
from qrl.runs.folder import Run
from qrl.task.sides import Sides
from qrl.task.task import Task

VALIDATE_EVERY = 25


def start_job(
    task: Task,
    run: Run,
    side: SideContext,
    lessons: Sequence[tuple[SideContext, Sequence[Record], Rewrites]],
    report: Watch = lambda _: None,
) -> StartJob:
    return StartJob(
        side=side,
        model=task.recipe.model_of(side.name),
        out=run.model(0, side.name),
        checkpoint=run.checkpoint(0, side.name),
        seed=derive_seed(task.recipe.seed, 0, side.name),
        report=report,
        inputs=task.inputs(side.name),
        lessons=lessons,
    )


def stage_job(task: Task, run: Run, stage: int, side: SideContext, model: Path) -> StageJob:
    """An RL stage whose callbacks do nothing."""
    every = side.training.validate_every or (VALIDATE_EVERY if side.name == "query" else None)
    # Each step of a shared model changes both sides' rewrites, so only a whole stage can be validated as it is kept.
    validates = every and task.splits.validation and not task.recipe.shared_model
    held_out = task.splits.validation if side.name == "query" else task.items.all
    return StageJob(
        side=side,
        model=str(model.absolute()),
        out=run.model(stage, side.name),
        checkpoint=run.checkpoint(stage, side.name),
        seed=derive_seed(task.recipe.seed, stage, side.name),
        report=lambda _: None,
        inputs=task.rl_inputs(side.name),
        training=side.training.model_copy(update={"validate_every": every}),
        sampling=task.recipe.sampling,
        extendable=task.recipe.keep_checkpoint and stage == max(task.recipe.stages()),
        validation_inputs=held_out if validates else (),
        score=lambda pairs: [],
        score_groups=lambda groups: Scores.of([]),
        validate=lambda rewrite: 0.0,
        record=lambda *_: None,
    )


def plan_commands(task: Task, run: Run) -> dict[str, str]:
    """The external command, if any, of each warm start and each stage of the first round.

    A policy refuses here what it could not run.
    """
    recipe, sides = task.recipe, Sides(task)
    jobs: dict[str, StartJob | StageJob] = {}
    for name in () if recipe.start_from else sorted(recipe.trained_sides()):
        side = sides.context(name).without_suggestions()
        inputs = task.inputs(name)[: side.warm_start.limit]
        lesson = side, inputs, {record.id: side.generator.original(record) for record in inputs}
        jobs[f"warm start, {name} side"] = start_job(task, run, side, [lesson])
    for stage, name in enumerate(recipe.rl_sides(), start=1):
        side = sides.context(name).without_suggestions()
        jobs[f"stage {stage}, {name} side"] = stage_job(task, run, stage, side, run.model(0, name))
    return {title: command for title, job in jobs.items() if (command := recipe.sides[job.side.name].policy.plan(job))}
