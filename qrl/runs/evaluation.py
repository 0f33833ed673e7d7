"""Evaluating a run's warm start and best stage, or a recipe's baselines alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qrl.core.types import Record, Rewrites, SideName
from qrl.evaluation.comparison import Evaluation
from qrl.evaluation.evaluate import evaluate, guided_side, guided_system
from qrl.evaluation.retrieval import System
from qrl.io.hashing import cache_folder, digest
from qrl.io.writing import write_json, write_jsonl
from qrl.runs import provenance
from qrl.runs.findings import findings_optional, gather_findings, save_findings
from qrl.runs.models import RunModels, rewrite_through
from qrl.runs.rewrite_store import RewriteStore, well_formed
from qrl.task.sides import Sides


def system_after(models: RunModels, stage: int, queries: Sequence[Record]) -> System:
    items = models.rewrites_after(stage, "item")
    return System(models.rewrites_after(stage, "query", queries), items)


def evaluate_run(models: RunModels, others: Mapping[str, System] = {}) -> Evaluation:
    task, run, best = models.task, models.run, models.run.best()
    queries = task.splits.scorable()
    start = system_after(models, 0, queries)
    guided = guided_system(models.sides, models.context(0, guided_side(task.recipe)), start.items)
    evaluation = evaluate(task, {"start": start, "trained": system_after(models, best, queries), **others}, guided)
    seen = provenance.of_run(run) | provenance.inherited(task.recipe)
    stages = {"best": best, "finished": max(run.finished()), "planned": len(task.recipe.stages())}
    origin = {"trained_in": folder} if (folder := run.trained_in()) else {}
    return replace(evaluation, facts={"stages": stages, "trained_on": seen.count_seen(queries), **origin})


def evaluate_and_store(models: RunModels) -> Evaluation:
    """Evaluate a run, and keep in its folder all that its report needs."""
    run, evaluation = models.run, evaluate_run(models)
    write_jsonl(run.details, evaluation.details())
    write_json(run.evaluation, evaluation.summary())
    with findings_optional():
        save_findings(run, gather_findings(models, evaluation))
    return evaluation


def evaluate_recipe(sides: Sides, others: Mapping[str, System] = {}) -> Evaluation:
    task = sides.task
    items = task.initial_rewrites("item")
    guided = guided_system(sides, sides.context(guided_side(task.recipe), lambda: items), items)
    evaluation = evaluate(task, others, guided)
    seen = provenance.inherited(task.recipe).count_seen(task.splits.scorable())
    return replace(evaluation, facts={"trained_on": seen} if seen else {})


def prompted_system(sides: Sides) -> System:
    """The rewrites of the recipe's untrained models. They are cached, so that none is paid for twice."""
    task, recipe = sides.task, sides.task.recipe
    rewrites: dict[SideName, Rewrites] = {"item": task.initial_rewrites("item")}
    rewrites["query"] = task.as_typed(task.splits.scorable())
    for name in sorted(recipe.trained_sides()):
        model, side = recipe.model_of(name), sides.context(name, lambda: rewrites["item"])
        weights = recipe.sampler.identify(model)
        folder = cache_folder() / "prompted" / digest([model, weights, recipe.sampler.fingerprint()])
        store = RewriteStore(folder / "rewrites.jsonl", folder / "rewrites.sqlite", name, side.language, "cache")
        records = task.splits.scorable() if name == "query" else task.items.all
        results = rewrite_through(store, task, side, model, records, recipe.sampling)
        rewrites[name] = well_formed((record.id, rewrite) for record, rewrite in results)
    return System(rewrites["query"], rewrites["item"])
