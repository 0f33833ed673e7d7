"""A run: the warm start, then rounds of stages. Each stage trains one side while everything else is frozen."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from qrl import resume
from qrl.evaluation import System, evaluate, judged, validate
from qrl.files import atomic, derive_seed, remove, write_json, write_jsonl
from qrl.forecast import require_room
from qrl.jobs import RlJob, SftJob
from qrl.registry import Registry
from qrl.rewriting import Rewriter, read_rows, to_row, well_formed
from qrl.run import Log, Run, finished_model
from qrl.scoring import Scorer
from qrl.targets import make_targets
from qrl.task import Task, wording
from qrl.types import Complete, Event, Outcome, Score, SideName

VALIDATE_EVERY = 25


def train(task: Task, out: Path, registry: Registry, watch: Callable[[Event], None] = lambda _: None) -> dict[str, Any]:
    """Train into `out`, or go on with the run that is there. Returns the evaluation's summary."""
    run = Run(out)
    task.require_trainable()
    judged(task)
    if not run.manifest.exists():
        watch(Event("note", text=require_room(task, out)))
    with run.locked(), ExitStack() as stack:
        resume.begin(run, task, registry)
        observers = [observer.open(out, stack.callback) for observer in task.recipe.observers]
        engine = Engine(task, run, [watch, *observers])
        engine.run_stages()
        summary = evaluate_run(task, run, engine.rewriter)
        write_json(run.evaluation, summary)
        return summary


def evaluate_run(task: Task, run: Run, rewriter: Rewriter) -> dict[str, Any]:
    queries = judged(task)
    best = run.best()
    systems = {"start": rewriter.system(0, queries), "trained": rewriter.system(best, queries)}
    stages = {"best": best, "finished": max(run.finished()), "planned": len(task.recipe.stages())}
    seen = run.trained_on()
    return evaluate(task, systems).summary() | {
        "stages": stages,
        "trained_on": sum(wording(q) in seen for q in queries),
    }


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
            with atomic(run.model(0, side)) as scratch:
                shutil.copytree(finished_model(self._recipe.start_from, side), scratch)
            return
        generator, warm_start = settings.generator, settings.warm_start
        if not run.targets(side).exists():
            made, lacking = make_targets(self._task, run, self.rewriter, side)
            write_jsonl(run.targets(side), (to_row(*pair) for pair in made.items()))
            if lacking and warm_start.epochs:
                self._report(Event("note", text=f"{lacking} {side} inputs have no usable warm-start target."))
        targets = well_formed(read_rows(run.targets(side)))
        inputs = [record for record in self._task.inputs(side) if record.id in targets]
        job = SftJob(
            **self._job(0, side, self._recipe.model_of(side)),
            examples=[(generator.render(record, side), generator.write(targets[record.id])) for record in inputs],
            epochs=warm_start.epochs,
            batch_size=warm_start.batch_size,
            learning_rate=warm_start.learning_rate,
            lora=settings.train.lora,
        )
        self._recipe.trainer.fit(job)
        remove(job.checkpoint)

    def _reinforce(self, stage: int, side: SideName) -> None:
        task, run, settings = self._task, self._run, self._recipe.sides[side]
        frozen = self.rewriter.frozen(stage - 1, side)
        held_out = self.rewriter.at(stage - 1, "query", task.validation) if side == "item" else {}
        model = run.model(run.origin(stage - 1, side), side)
        run.stage(stage).mkdir(exist_ok=True)

        def validate_weights(complete: Complete) -> float | None:
            if side == "query":
                return validate(task, System(self.rewriter.apply(complete, side, task.validation), frozen["item"]))
            return validate(task, System(held_out, self.rewriter.apply(complete, side, task.items)))

        def record(step: int, pairs: Sequence[tuple[str, str]], outcomes: Sequence[Outcome]) -> None:
            rewards = (outcome.value if isinstance(outcome, Score) else None for outcome in outcomes)
            self._rollouts.write(
                [
                    {"stage": stage, "side": side, "step": step, "id": key, "completion": completion, "reward": reward}
                    for (key, completion), reward in zip(pairs, rewards, strict=True)
                ]
            )

        every = settings.train.validate_every or (VALIDATE_EVERY if side == "query" else None)
        job = RlJob(
            **self._job(stage, side, str(model)),
            prompts={record.id: settings.generator.render(record, side) for record in task.inputs(side)},
            training=settings.train.model_copy(update={"validate_every": every}),
            sampling=self._recipe.sampling,
            score=Scorer(task, side, frozen),
            validate=validate_weights if task.validation and every else None,
            extendable=stage == max(self._recipe.stages()),
            record=record,
        )
        self._recipe.trainer.train(job)

    def _job(self, stage: int, side: SideName, model: str) -> dict[str, Any]:
        return {
            "model": model,
            "out": self._run.model(stage, side),
            "checkpoint": self._run.checkpoint(stage, side),
            "lengths": self._recipe.sides[side].generator,
            "seed": derive_seed(self._recipe.seed, stage, side),
            "report": lambda event: self._report(replace(event, stage=stage, side=side)),
        }

    def _finish(self, stage: int) -> None:
        """Store the stage's rewrites, and validate its pair of models."""
        self.rewriter.at(stage, "query")
        system = self.rewriter.system(stage, self._task.validation)
        score = validate(self._task, system) if self._task.validation else None
        if score is not None:
            self._report(Event("validation", stage, metrics={self._recipe.backend.metrics()[0]: score}))
        self._run.finish(stage, score)

    def _report(self, event: Event) -> None:
        if event.metrics:
            place = {"stage": event.stage, "side": event.side, "phase": event.phase, "step": event.step}
            self._metrics.write([place | dict(event.metrics)])
        for observer in self._observers:
            observer(event)
