"""Stage 0: fitting the suggesters, gathering a side's warm-start targets, and having its policy learn them."""

import random
import shutil
from collections.abc import Sequence
from functools import cache

from qrl.core.errors import blaming
from qrl.core.settings import Sampling
from qrl.core.types import Event, FormatError, Record, Rewrites, SideName, Watch
from qrl.hooks.policy import SideContext
from qrl.hooks.training import WarmStartJob
from qrl.io.hashing import derive_seed
from qrl.io.writing import atomic, remove, write_jsonl
from qrl.runs.folder import Run, finished_model
from qrl.runs.models import RunModels, rewrite_through
from qrl.runs.rewrite_store import RewriteStore, read_rewrites, to_row, well_formed
from qrl.task.scoring import Scorer
from qrl.task.suggesters import copy_items, fit_suggesters
from qrl.task.task import Task
from qrl.training.planning import start_job


def open_models(task: Task, run: Run) -> RunModels:
    """The run's models, over suggesters that are fitted now unless the run has them."""
    for side in task.recipe.trained_sides():
        if task.recipe.sides[side].reads_suggestions() and not run.suggesters(side).exists():
            fit_suggesters(task, side, run.suggesters(side), standalone=True)
    if "query" not in task.recipe.trained_sides() and not run.suggesters("query").exists():
        copy_items(task, run.suggesters("query"))
    return RunModels(task, run, "publish")


def warm_start(models: RunModels, name: SideName, report: Watch) -> None:
    """Leave the side's stage 0 model in the run. The item side must go first, since query targets may draw on it."""
    task, run, recipe = models.task, models.run, models.task.recipe
    if recipe.start_from:
        _copy_stage(models, name)
        return
    if not run.targets(name).exists():
        targets, lacking = _make_targets(models, name)
        write_jsonl(run.targets(name), (to_row(*pair, recipe.sides[name].language) for pair in targets.items()))
        if lacking and recipe.sides[name].warm_start.epochs:
            report(Event("note", text=f"{lacking} {name} inputs have no usable warm-start target."))
    # A shared model learns the queries' targets together with those of the items.
    taught = recipe.trained_sides() if recipe.shared_model and name == "query" else [name]
    job = start_job(task, run, models.context(0, name), [_lesson(models, side) for side in taught], report)
    recipe.sides[name].policy.start(job)
    remove(job.checkpoint)


def _copy_stage(models: RunModels, name: SideName) -> None:
    run, source = models.run, models.task.recipe.start_from
    assert source is not None
    model = finished_model(source, name)
    with atomic(run.model(0, name).parent) as scratch:
        shutil.copytree(model, scratch / model.name)
        stored = model.with_name(run.rewrites(0, name).name)
        # The suggesters are fitted anew, so rewrites that were made from their suggestions may be stale.
        is_reusable = not models.task.recipe.sides[name].reads_suggestions()
        if model.parent.name == name == "item" and is_reusable and stored.exists():
            shutil.copy(stored, scratch)


def _lesson(models: RunModels, name: SideName) -> tuple[SideContext, Sequence[Record], Rewrites]:
    targets = read_rewrites(models.run.targets(name))
    return models.context(0, name), [record for record in models.task.inputs(name) if record.id in targets], targets


def _make_targets(models: RunModels, name: SideName) -> tuple[Rewrites, int]:
    """The targets that are well-formed and not empty, and how many inputs have none."""
    task, run, recipe = models.task, models.run, models.task.recipe
    settings, side = recipe.sides[name], models.context(0, name)
    inputs, given = task.inputs(name), task.initial_rewrites(name)
    if len(inputs) > (limit := settings.warm_start.limit or len(inputs)):
        inputs = random.Random(derive_seed(recipe.seed, "warm start", name)).sample(inputs, limit)
    items = models.rewrites_after(0, "item") if name == "query" else {}
    scorer = cache(lambda: Scorer(task, name, {"item": items}))

    def sample(records: Sequence[Record], sampling: Sampling) -> Rewrites:
        samples = run.samples(name)
        store = RewriteStore(samples, samples.with_suffix(".sqlite"), name, side.language, "publish")
        results = rewrite_through(store, task, side, recipe.model_of(name), records, sampling)
        return well_formed((record.id, rewrite) for record, rewrite in results)

    job = WarmStartJob(
        side=name,
        language=settings.generator.language,
        inputs=[record for record in inputs if record.id not in given],
        items=task.corpus("item", items),
        item_targets=read_rewrites(run.targets("item")),
        judgments=task.splits.training_judgments,
        search=lambda: task.searcher("item", items),
        sample=sample,
        reward=lambda pairs: scorer().score_completions([(key, side.generator.write(made)) for key, made in pairs]),
        suggest=lambda record: [candidate.text for candidate in side.best_candidates([record])[0]],
        shows_suggestions=settings.reads_suggestions(),
        join=side.language.join,
        by_rule=side.by_rule,
        queries=task.splits.train,
    )
    with blaming("warm start", settings.warm_start.name):
        offered = {**(settings.warm_start.targets(job) if job.inputs else {}), **given}
    parse, write = side.generator.parse, side.generator.write
    targets = {
        record.id: target
        for record in inputs
        if (target := offered.get(record.id)) and not isinstance(parse(write(target)), FormatError)
    }
    return targets, len(inputs) - len(targets)
