"""A run: the warm start, then rounds of stages. Each stage trains one side while everything else is frozen."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from qrl.core.types import Complete, Event, Outcome, Prompt, Score, SideName
from qrl.evaluation.comparison import Evaluation, System, judged
from qrl.evaluation.evaluate import evaluate, validate
from qrl.hooks.registry import Registry
from qrl.io.writing import atomic, remove, write_json, write_jsonl
from qrl.runs import resume
from qrl.runs.folder import Log, Run, finished_model
from qrl.runs.rewrite_store import Rewriter, read_rows, to_row, well_formed
from qrl.task.scoring import Scorer
from qrl.task.task import Task, wording
from qrl.training.forecast import require_room
from qrl.training.planning import rl_job, sft_job
from qrl.training.warm_start import make_targets


def train(task: Task, out: Path, registry: Registry, watch: Callable[[Event], None] = lambda _: None) -> dict[str, Any]:
    """Train into `out`, or go on with the run that is there. Returns the evaluation's summary."""
    run, task.watch = Run(out), watch
    task.recipe.require_installed()
    task.require_trainable()
    judged(task)
    if not run.manifest.exists():
        watch(Event("note", text=require_room(task, out)))
    with run.locked(), ExitStack() as stack:
        resume.begin(run, task, registry)
        observers = [observer.open(out, stack.callback) for observer in task.recipe.observers]
        engine = Engine(task, run, [watch, *observers])
        engine.run_stages()
        evaluation = evaluate_run(task, run, engine.rewriter)
        write_jsonl(run.details, evaluation.details())
        write_json(run.evaluation, summary := evaluation.summary())
        return summary


def evaluate_run(task: Task, run: Run, rewriter: Rewriter, others: Mapping[str, System] = {}) -> Evaluation:
    systems = {name: rewriter.system(stage, judged(task)) for name, stage in (("start", 0), ("trained", run.best()))}
    evaluation, seen = evaluate(task, {**systems, **others}), run.trained_on()
    stages = {"best": run.best(), "finished": max(run.finished()), "planned": len(task.recipe.stages())}
    return replace(evaluation, facts={"stages": stages, "trained_on": sum(wording(q) in seen for q in judged(task))})


class Engine:
    def __init__(self, task: Task, run: Run, observers: Sequence[Callable[[Event], None]]) -> None:
        self._task, self._recipe, self._run, self._observers = task, task.recipe, run, observers
        self._metrics, self._rollouts = Log(run.metrics), Log(run.rollouts)
        self.rewriter = Rewriter(task, run, self._report, stores=True)

    def warm_up(self) -> None:
        if 0 not in self._run.finished():
            # Items go first, since a query's targets may be drawn from theirs.
            for side in sorted(self._recipe.trained_sides()):
                self._warm_start(side)
            self._finish(0)

    def run_stages(self) -> None:
        run, sides = self._run, self._recipe.trained_sides()
        self.warm_up()
        for stage, side in self._recipe.stages().items():
            if stage not in run.finished():
                run.publish(sides)
                run.prune(sides, run.checkpoint(stage, side))
                if not run.model(stage, side).exists():
                    self._reinforce(stage, side)
                self._finish(stage)
        run.publish(sides)

    def _warm_start(self, side: SideName) -> None:
        run, settings = self._run, self._recipe.sides[side]
        if run.model(0, side).exists():
            return
        if self._recipe.start_from:
            model = finished_model(self._recipe.start_from, side)
            with atomic(run.model(0, side).parent) as scratch:
                shutil.copytree(model, scratch / model.name)
                if (
                    model.parent.name == side == "item"
                    and (stored := model.with_name(run.rewrites(0, side).name)).exists()
                ):
                    shutil.copy(stored, scratch)
            return
        if not run.targets(side).exists():
            made, lacking = make_targets(self._task, run, self.rewriter, side)
            write_jsonl(run.targets(side), (to_row(*pair) for pair in made.items()))
            if lacking and settings.warm_start.epochs:
                self._report(Event("note", text=f"{lacking} {side} inputs have no usable warm-start target."))
        # A shared model learns the queries' targets beside those of the items, which came first.
        taught = self._recipe.trained_sides() if self._recipe.shared_model and side == "query" else [side]
        job = sft_job(self._task, run, side, [pair for each in taught for pair in self._examples(each)])
        self._recipe.trainer.fit(replace(job, report=self._reporter(0, side)))
        remove(job.checkpoint)

    def _examples(self, side: SideName) -> list[tuple[Prompt, str]]:
        generator, targets = self._recipe.sides[side].generator, well_formed(read_rows(self._run.targets(side)))
        inputs = [record for record in self._task.inputs(side) if record.id in targets]
        shown = self._task.shown(side, inputs, self.rewriter.at(0, "item") if side == "query" else {})
        return [(generator.render(record, side), generator.write(targets[record.id])) for record in shown]

    def _reinforce(self, stage: int, side: SideName) -> None:
        task, run, rewriter = self._task, self._run, self.rewriter
        frozen = rewriter.frozen(stage - 1, side)
        held_out = rewriter.at(stage - 1, "query", task.validation) if side == "item" else {}
        run.stage(stage).mkdir(exist_ok=True)

        def validate_weights(complete: Complete) -> float | None:
            if side == "query":
                queries = rewriter.apply(complete, side, task.shown(side, task.validation, frozen["item"]))
                scores = validate(task, System(queries, frozen["item"]))
            else:
                scores = validate(task, System(held_out, rewriter.apply(complete, side, task.items)))
            return next(iter(scores.values()), None)

        def record(step: int, pairs: Sequence[tuple[str, str]], outcomes: Sequence[Outcome]) -> None:
            rewards = (outcome.value if isinstance(outcome, Score) else None for outcome in outcomes)
            self._rollouts.write(
                [
                    {"stage": stage, "side": side, "step": step, "id": key, "completion": completion, "reward": reward}
                    for (key, completion), reward in zip(pairs, rewards, strict=True)
                ]
            )

        model = run.model_at(stage - 1, "query" if self._recipe.shared_model else side)
        job = rl_job(task, run, stage, model, frozen["item"])
        self._recipe.trainer.train(
            replace(
                job,
                report=self._reporter(stage, side),
                score=Scorer(task, side, frozen).patiently,
                validate=validate_weights if job.validation_prompts else None,
                record=record,
            )
        )

    def _reporter(self, stage: int, side: SideName) -> Callable[[Event], None]:
        return lambda event: self._report(replace(event, stage=stage, side=side))

    def _finish(self, stage: int) -> None:
        """Store the stage's rewrites, describe them, and validate its pair of models."""
        figures = {
            f"{name}/{figure}": value
            for name, side in self._recipe.sides.items()
            for figure, value in side.generator.describe(self.rewriter.at(stage, name).values()).items()
        }
        scores = validate(self._task, self.rewriter.system(stage, self._task.validation), every_metric=True)
        if scores or figures:
            self._report(Event("validation" if scores else "stage", stage, metrics={**scores, **figures}))
        self._run.finish(stage, next(iter(scores.values()), None))

    def _report(self, event: Event) -> None:
        if event.metrics:
            place = {"stage": event.stage, "side": event.side, "phase": event.phase, "step": event.step}
            self._metrics.write([place | dict(event.metrics)])
        for observer in self._observers:
            observer(event)
