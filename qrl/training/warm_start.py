"""Gathering a side's warm-start targets from its plugin and from the recipe's existing rewrites."""

import random
from functools import cache

from qrl.core.errors import blaming
from qrl.core.jobs import WarmStartJob
from qrl.core.types import FormatError, SideName
from qrl.io.hashing import derive_seed
from qrl.runs.folder import Run
from qrl.runs.rewrite_store import Rewriter, read_rows, well_formed
from qrl.task.scoring import Scorer, open_search
from qrl.task.task import Rewrites, Task


def make_targets(task: Task, run: Run, rewriter: Rewriter, side: SideName) -> tuple[Rewrites, int]:
    """The targets that are well-formed and not empty, and how many inputs have none."""
    recipe, settings = task.recipe, task.recipe.sides[side]
    inputs, given = task.inputs(side), task.given(side)
    if len(inputs) > (limit := settings.warm_start.limit or len(inputs)):
        inputs = random.Random(derive_seed(recipe.seed, "warm start", side)).sample(inputs, limit)
    items = task.corpus("item", rewriter.at(0, "item") if side == "query" else {})
    generator, scorer = settings.generator, cache(lambda: Scorer(task, side, {"item": items.rewrites}))
    job = WarmStartJob(
        side=side,
        language=generator.language,
        inputs=task.shown(side, [record for record in inputs if record.id not in given], items.rewrites),
        items=items,
        item_targets=well_formed(read_rows(run.targets("item"))),
        judgments=task.training_judgments,
        search=lambda: open_search(recipe.backend, items),
        sample=lambda records, how: rewriter.through(run.samples(side), recipe.model_of(side), side, records, how),
        reward=lambda pairs: scorer()([(key, generator.write(rewrite)) for key, rewrite in pairs]),
        suggest=lambda query: query if "feedback" in query.fields else task.with_feedback(items.rewrites)(query),
    )
    with blaming("warm start", settings.warm_start.name):
        offered = {**(settings.warm_start.targets(job) if job.inputs else {}), **given}
    targets = {
        record.id: target
        for record in inputs
        if (target := offered.get(record.id)) and not isinstance(generator.parse(generator.write(target)), FormatError)
    }
    return targets, len(inputs) - len(targets)
