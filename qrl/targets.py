"""Gathering a side's warm-start targets from its plugin and from the recipe's existing rewrites."""

import random

from qrl.files import derive_seed
from qrl.jobs import WarmStartJob
from qrl.rewriting import Rewriter, read_rows, well_formed
from qrl.run import Run
from qrl.task import Rewrites, Task
from qrl.types import FormatError, SideName


def make_targets(task: Task, run: Run, rewriter: Rewriter, side: SideName) -> tuple[Rewrites, int]:
    """The targets that are well-formed and not empty, and how many inputs have none."""
    recipe, settings = task.recipe, task.recipe.sides[side]
    inputs, given = task.inputs(side), task.given(side)
    if len(inputs) > (limit := settings.warm_start.limit or len(inputs)):
        inputs = random.Random(derive_seed(recipe.seed, "warm start", side)).sample(inputs, limit)
    items = task.corpus("item", rewriter.at(0, "item") if side == "query" else {})
    job = WarmStartJob(
        side=side,
        inputs=[record for record in inputs if record.id not in given],
        items=items,
        item_targets=well_formed(read_rows(run.targets("item"))),
        judgments=task.training_judgments,
        search=lambda: recipe.backend.open(items),
        sample=lambda records, how: rewriter.through(run.samples(side), recipe.model_of(side), side, records, how),
    )
    offered = {**(settings.warm_start.targets(job) if job.inputs else {}), **given}
    generator = settings.generator
    targets = {
        record.id: target
        for record in inputs
        if (target := offered.get(record.id)) and not isinstance(generator.parse(generator.write(target)), FormatError)
    }
    return targets, len(inputs) - len(targets)
