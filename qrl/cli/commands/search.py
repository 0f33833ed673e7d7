import time
from collections.abc import Mapping, Sequence
from typing import Any

from qrl.cli.commands.common import answer, one_argument, opened
from qrl.cli.display import printable, say, warn
from qrl.core.errors import TrainingError, UserError
from qrl.core.types import FormatError, Record, Request, Unscorable
from qrl.io.cells import as_text
from qrl.runs.bulk import stream
from qrl.runs.rewrite_store import Rewriter
from qrl.task.scoring import open_search


def search(source: str, arguments: Sequence[str], as_json: bool) -> None:
    typed, overrides = one_argument(arguments, "QUERY")
    with opened(source, overrides) as (task, run):
        rewrite = task.recipe.sides["query"].generator.read(text := as_text(typed))
        if isinstance(rewrite, FormatError):
            raise UserError(rewrite.reason)
        items = Rewriter(task, run).at(run.best(), "item") if run else task.given("item")
        (hits,) = open_search(task.recipe.backend, task.corpus("item", items))([Request(Record("", text), rewrite)])
    if isinstance(hits, Unscorable):
        raise TrainingError(f"the search failed: {hits.reason}")
    if hits.rejected:
        raise UserError(printable(hits.rejected))
    for note in hits.notes:
        warn(note)
    answer({"total": hits.total, "ids": list(hits.ids)}, as_json, _show)


def index(source: str, overrides: Sequence[str], as_json: bool) -> None:
    """Opening a backend builds its index. For a run with an item side, every item is given its keywords first."""
    began = time.monotonic()
    with opened(source, overrides) as (task, run):
        if run and "item" in task.recipe.trained_sides():
            count = sum(1 for _ in stream(task.recipe, run, "item", task.read_items(), task.watch))
            done = f"{count:,} items have their keywords"
        else:
            open_search(task.recipe.backend, task.corpus("item", task.given("item")))
            done = "The index is ready"
    answer({"seconds": time.monotonic() - began}, as_json, lambda each: say(f"{done}, after {each['seconds']:.1f} s."))


def _show(hits: Mapping[str, Any]) -> None:
    say(f"{hits['total']:,} hits" + (f"; the first {len(hits['ids']):,}:" if len(hits["ids"]) < hits["total"] else ""))
    for key in hits["ids"]:
        print(printable(key))
