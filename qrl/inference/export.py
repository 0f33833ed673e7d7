"""Exporting the rewrites of every item and query of a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from qrl.core.errors import UserError, blaming
from qrl.core.jobs import Entry, ExportJob
from qrl.inference.model import Model
from qrl.inference.rewriter import Result
from qrl.io.outputs import move_in, staging
from qrl.runs import provenance
from qrl.runs.models import RunModels


@dataclass
class Exported:
    """What an export wrote."""

    files: list[str]
    items: int = 0
    queries: int = 0
    malformed: int = 0
    """How many items had unusable output, and so have only their own text."""


def export(models: RunModels, out: Path) -> Exported:
    """Stream the items as the data files now have them through the recipe's exporter, into the folder `out`."""
    task, recipe = models.task, models.task.recipe
    if "item" not in recipe.sides:
        raise UserError(f"{models.run.path} is not a run with an item side, so it has nothing to export")
    queries = [_entry(result) for result in Model(models).stream(task.splits.by_id.values())]
    exported = Exported([], queries=len(queries))

    def items() -> Iterator[Entry]:
        if "item" in recipe.trained_sides():
            for result in Model(models, "item").stream(task.items.stream()):
                exported.items += 1
                exported.malformed += result.fallback is not None
                yield _entry(result)
        else:
            terms, given = recipe.backend.open_terms(), task.initial_rewrites("item")
            for item in task.items.all:
                exported.items += 1
                rewrite = given[item.id] if item.id in given else recipe.sides["item"].generator.original(item)
                yield Entry(item.id, item.text, *terms(item, rewrite))

    with staging(out) as scratch:
        with blaming("exporter", recipe.exporter.name):
            recipe.exporter.export(ExportJob(scratch, items(), queries))
        provenance.of_run(models.run).save(scratch)
        exported.files = [name for name in move_in(scratch, out) if name != provenance.PROVENANCE]
    return exported


def _entry(result: Result) -> Entry:
    return Entry(result.id, result.input, result.rewrite, result.terms)
