"""`qrl search` runs one query on the backend, and `qrl index` prepares what it searches."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from qrl.cli.commands.common import answer, one_argument, opened
from qrl.core.errors import TrainingError, UserError
from qrl.core.types import FormatError, Record, Request, Unscorable
from qrl.display.results import printable, say, warn
from qrl.io.cells import as_text
from qrl.runs.models import RunModels


def search(source: str, arguments: Sequence[str], as_json: bool) -> None:
    typed, overrides = one_argument(arguments, "QUERY")
    with opened(source, overrides) as (task, run):
        rewrite = task.recipe.sides["query"].generator.from_user_input(text := as_text(typed))
        if isinstance(rewrite, FormatError):
            raise UserError(rewrite.reason)
        items = task.initial_rewrites("item")
        if run and "item" in task.recipe.trained_sides():
            items = RunModels(task, run, "cache").rewrites_after(run.best(), "item")
        (hits,) = task.searcher("item", items)([Request(Record("", text), rewrite)])
        if isinstance(hits, Unscorable):
            raise TrainingError(f"the search failed: {hits.reason}")
        if hits.rejected:
            raise UserError(printable(hits.rejected))
        # A backend may compute its notes and its ranking on demand, so they are read before it is closed.
        for note in hits.notes:
            warn(note)
        found = {"total": hits.total, "ids": list(hits.ids)}
    answer(found, as_json, _show)


def index(source: str, overrides: Sequence[str], as_json: bool) -> None:
    """Opening a backend builds its index. For a run with an item side, every item is rewritten instead."""
    began = time.monotonic()
    with opened(source, overrides) as (task, run):
        if run and "item" in task.recipe.trained_sides():
            count = sum(1 for _ in RunModels(task, run, "cache").stream(run.best(), "item", task.items.stream()))
            done = f"{count:,} items have their rewrites"
        else:
            task.searcher("item", task.initial_rewrites("item")).open()
            done = "The index is ready"
    seconds = time.monotonic() - began
    answer({"seconds": seconds}, as_json, lambda _: say(f"{done}, after {seconds:.1f} s."))


def _show(hits: Mapping[str, Any]) -> None:
    say(f"{hits['total']:,} hits" + (f"; the first {len(hits['ids']):,}:" if len(hits["ids"]) < hits["total"] else ""))
    for key in hits["ids"]:
        print(printable(key))
