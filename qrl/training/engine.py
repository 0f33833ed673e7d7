"""A run: the warm start, then rounds of stages. Each stage trains one side while everything else is frozen."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from qrl.core.types import Event, Outcome, Record, RewriteFn, Rewrites, Score, SideName, Watch
from qrl.evaluation.comparison import Evaluation
from qrl.evaluation.retrieval import System
from qrl.evaluation.validation import validate
from qrl.hooks.registry import Registry
from qrl.io.writing import remove
from qrl.recipe.schema import REWARD, Recipe
from qrl.runs import provenance
from qrl.runs.evaluation import evaluate_and_store, system_after
from qrl.runs.folder import Run
from qrl.runs.log import Log
from qrl.runs.models import RunModels, with_progress
from qrl.runs.resume import plan_resumption
from qrl.runs.rewrite_store import well_formed
from qrl.task.scoring import Scorer
from qrl.task.task import Task
from qrl.training.forecast import require_room
from qrl.training.planning import stage_job
from qrl.training.warm_start import open_models, warm_start


def train(recipe: Recipe, out: Path, watch: Watch = lambda _: None, registry: Registry | None = None) -> Evaluation:
    """Train into `out`, or resume the run that is there, and evaluate the result."""
    run = Run(out)
    with ExitStack() as stack:
        task = stack.enter_context(Task(recipe, watch))
        recipe.require_installed()
        task.require_trainable()
        task.splits.scorable()
        if not run.manifest.exists():
            watch(Event("note", text=require_room(task, out)))
            task.require_reachable()
        stack.enter_context(run.locked())
        run.adopt_extensions()
        resumption = plan_resumption(run, task, registry)
        if not resumption.lengthened:
            # Observers write into the folder, which could not be resumed if one failed before it had a manifest.
            run.describe(recipe, resumption.facts)
        observers = [watch, *(observer.open(out, stack.callback) for observer in recipe.observers)]
        engine = Engine(task, run, resumption.metric, observers)
        if resumption.lengthened:
            engine.lengthen(resumption.lengthened)
            run.describe(recipe, resumption.facts)
        return evaluate_and_store(engine.run_stages())


class Engine:
    """Takes a run through the stages that it has not finished."""

    def __init__(self, task: Task, run: Run, metric: str, observers: Sequence[Watch]) -> None:
        self._task, self._recipe, self._run = task, task.recipe, run
        self._metric, self._observers = metric, observers
        self._metrics, self._rollouts = Log(run.metrics), Log(run.rollouts)

    def run_stages(self) -> RunModels:
        run, sides = self._run, self._recipe.trained_sides()
        models = self.warm_up()
        self._validate_again(models)
        for stage, side in self._recipe.stages().items():
            if stage not in run.finished():
                run.publish(sides)
                run.prune(sides, run.checkpoint(stage, side))
                run.evaluation.unlink(missing_ok=True)
                self._run_stage(models, stage)
        run.publish(sides)
        if not self._recipe.keep_checkpoint:
            remove(run.checkpoints)
        return models

    def warm_up(self) -> RunModels:
        """Fit the suggesters and finish stage 0, unless that has been done."""
        models = open_models(self._task, self._run)
        if 0 not in self._run.finished():
            for side in sorted(self._recipe.trained_sides()):
                if not self._run.model(0, side).exists():
                    warm_start(models, side, self._reporter(0, side))
                models.adopt_initial_rewrites(side)
            self._finish(models, 0)
        return models

    def lengthen(self, stage: int) -> None:
        """Train the latest stage further from its checkpoint. If it has finished, it stays until its successor has."""
        if stage not in self._run.finished():
            remove(self._run.stage(stage))
            return
        extension = Run(self._run.path, extending=stage)
        remove(extension.stage(stage))  # An earlier attempt may have had another budget. Its checkpoint stays.
        try:
            self._run_stage(open_models(self._task, extension), stage)
        except BaseException:
            remove(extension.stage(stage))
            raise
        self._run.adopt_extensions()

    def _run_stage(self, models: RunModels, stage: int) -> None:
        side = self._recipe.stages()[stage]
        if not models.run.model(stage, side).exists():
            self._reinforce(models, stage, side)
        self._finish(models, stage)

    def _reinforce(self, models: RunModels, stage: int, side: SideName) -> None:
        task, run = self._task, models.run
        frozen = models.frozen_for(stage - 1, side)
        finished_items = cache(lambda: models.rewrites_after(stage - 1, "item"))
        run.stage(stage).mkdir(exist_ok=True)

        def validate_weights(rewrite: RewriteFn) -> float:
            rewrites = self._apply(side, rewrite, job.validation_inputs)
            if side == "query":
                return self._validate(System(rewrites, finished_items()))
            return self._validate(System(self._queries_against(models, stage - 1, rewrites), rewrites))

        def record(step: int, pairs: Sequence[tuple[str, str]], outcomes: Sequence[Outcome]) -> None:
            place = {"stage": stage, "side": side, "step": step}
            rewards = [outcome.value if isinstance(outcome, Score) else None for outcome in outcomes]
            samples = zip(pairs, rewards, strict=True)
            self._rollouts.write([place | {"id": key, "completion": text, "reward": r} for (key, text), r in samples])

        scorer = Scorer(task, side, frozen)
        model = run.model_at(stage - 1, "query" if self._recipe.shared_model else side)
        job = replace(
            stage_job(task, run, stage, models.context(stage - 1, side), model),
            report=self._reporter(stage, side),
            score=scorer.score_with_retries,
            score_groups=scorer.score_groups,
            validate=validate_weights,
            record=record,
        )
        if side == "query" and any(frozen["item"].values()):
            job = replace(job, inputs=task.splits.rewarding)
        self._recipe.sides[side].policy.train(job)

    def _queries_against(self, models: RunModels, stage: int, items: Rewrites) -> Rewrites:
        """The validation queries as the query model of `stage` would rewrite them if the items had these rewrites."""
        settings, queries = self._recipe.sides["query"], self._task.splits.validation
        if not self._recipe.queries_follow_items():
            return models.rewrites_after(stage, "query", queries)
        side, model = models.sides.context("query", lambda: items), str(models.run.model_at(stage, "query"))
        with settings.policy.load(side, model, self._recipe.sampling) as rewrite:
            return self._apply("query", rewrite, queries)

    def _apply(self, side: SideName, rewrite: RewriteFn, records: Sequence[Record]) -> Rewrites:
        results = with_progress(self._task, side, rewrite, records)
        return well_formed(zip((record.id for record in records), results, strict=True))

    def _validate(self, system: System) -> float:
        score = self._primary(validate(self._task, system, [self._metric]))
        assert score is not None
        return score

    def _primary(self, scores: dict[str, float]) -> float | None:
        return scores.get(self._metric, scores.get(REWARD))

    def _finish(self, models: RunModels, stage: int) -> None:
        """Store the stage's rewrites, log statistics of them, and validate its pair of models."""
        # Only the items' rewards read the training queries' rewrites. Without them, the validation queries stand in.
        splits = self._task.splits
        queries = splits.rewarding if "item" in self._recipe.rl_sides() else splits.validation
        statistics = {
            f"{name}/{figure}": value
            for name, side in sorted(self._recipe.sides.items())
            if (rewrites := models.rewrites_after(stage, name, queries if name == "query" else None))
            for figure, value in side.language.statistics(rewrites.values()).items()
        }
        names = list(dict.fromkeys([self._metric, *self._recipe.reported_metrics()]))
        scores = validate(self._task, system_after(models, stage, self._task.splits.validation), names)
        if scores or statistics:
            self._report(Event("validation" if scores else "stage", stage, metrics={**scores, **statistics}))
        seen = provenance.of_run(models.run)
        for side in self._recipe.trained_sides():
            if models.run.model(stage, side).is_dir():
                seen.save(models.run.model(stage, side))
        models.run.finish(stage, self._primary(scores))

    def _validate_again(self, models: RunModels) -> None:
        """Score any kept stage that a format 1 run left without a score when a service failed."""
        run, queries = self._run, self._task.splits.validation
        for stage, score in run.finished().items():
            kept = all(run.model_at(stage, side).exists() for side in self._recipe.trained_sides())
            if score is None and queries and kept:
                run.finish(stage, self._validate(system_after(models, stage, queries)))

    def _reporter(self, stage: int, side: SideName) -> Watch:
        return lambda event: self._report(replace(event, stage=stage, side=side))

    def _report(self, event: Event) -> None:
        if event.metrics:
            place = {"stage": event.stage, "side": event.side, "phase": event.phase, "step": event.step}
            self._metrics.write([place | dict(event.metrics)])
        for observer in self._observers:
            observer(event)
