"""`qrl search` runs one query on the backend, and `qrl index` prepares what it searches."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from qrl.cli.commands.common import answer, one_argument, opened
from qrl.cli.search_record import require_recordable, write_record
from qrl.core.errors import UserError, blaming
from qrl.core.types import FormatError, Record, Request
from qrl.display.results import printable, say, table, warn
from qrl.hooks.dataset import Dataset
from qrl.hooks.searcher import Reporting
from qrl.inference.known_studies import answered
from qrl.inference.strategy_check import StrategyCheck, check_strategy
from qrl.io.cells import as_text
from qrl.io.files import open_text
from qrl.io.http import ServiceOptions
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.searchers import OpenBackend
from qrl.task.task import Task

_FILE_NAME = re.compile(r"\S+\.(txt|csv|tsv)", re.IGNORECASE)
_FILES_NAMED = 3


def search(
    source: str, arguments: Sequence[str], by_line: bool, seed_file: Path | None, out: Path | None, as_json: bool
) -> None:
    typed, overrides = one_argument(arguments, "QUERY")
    text = as_text(_query_or_file(typed))
    if out:
        require_recordable(out)
    with opened(source, overrides) as (task, run):
        side, data, record = task.recipe.sides["query"], task.recipe.data, Record("", text)
        if isinstance(rewrite := side.generator.from_user_input(text), FormatError):
            raise UserError(rewrite.reason)
        with blaming("dataset", data.name):
            seeds = data.read_titled_seeds(seed_file) if seed_file else {}
        lines, searcher = side.language.lines(rewrite), _searcher(task, run, afresh=out is not None)
        (hits,) = answered(searcher([Request(record, lines[-1].query)]))
        searched = datetime.now().astimezone()
        if hits.rejected:
            raise UserError(printable(hits.rejected))
        # A backend may compute its notes and its ranking on demand, so they are read before it is closed.
        notes = list(dict.fromkeys([*(note for line in lines for note in line.notes), *hits.notes]))
        for note in notes:
            warn(note)
        found = {"total": hits.total, "ids": list(hits.ids)}
        check = check_strategy(searcher, record, lines, hits, seeds) if by_line or seeds or out else None
        service = _description(searcher, data) if check else ""
    if not check:
        answer(found, as_json, _show)
        return
    if out:
        write_record(out, service, searched, check, notes)
    answer(found | check.as_json(), as_json, lambda _: _show_check(service, check, out))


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


def _query_or_file(typed: str) -> str:
    """A plain word stays a query even if a file has that name. `os.path` takes a text too long to be a path."""
    if _FILE_NAME.fullmatch(typed) or (re.search(r"[./\\]", typed) and os.path.isfile(typed)):  # noqa: PTH113
        with open_text(Path(typed), newline=None) as stream:
            return stream.read()
    return typed


def _searcher(task: Task, run: Run | None, afresh: bool) -> OpenBackend:
    """With `afresh` a service is asked again, since a cached answer may be days older than the date of a record."""
    backend, items = task.recipe.backend, task.initial_rewrites("item")
    if run and "item" in task.recipe.trained_sides():
        items = RunModels(task, run, "cache").rewrites_after(run.best(), "item")
    if afresh and isinstance(backend, ServiceOptions):
        backend = backend.model_copy(update={"cache_days": 0})
    return task.searchers.over(backend, task.corpus("item", items))


def _description(searcher: OpenBackend, data: Dataset) -> str:
    names = [path.name for path in data.item_files()]
    many = f"{len(names):,} files, from {names[0]} to {names[-1]}" if len(names) > _FILES_NAMED else ""
    corpus = many or ", ".join(names) or f"the '{data.name}' dataset"
    if reporting := searcher.ability(Reporting):
        with blaming("backend", searcher.backend.name):
            return reporting.describe(corpus)
    is_local = names and not searcher.backend.requests_per_second()
    return f"qrl's '{searcher.backend.name}' backend" + (f", with the local records of {corpus}" if is_local else "")


def _show(hits: Mapping[str, Any]) -> None:
    say(f"{hits['total']:,} hits" + (f"; the first {len(hits['ids']):,}:" if len(hits["ids"]) < hits["total"] else ""))
    for key in hits["ids"]:
        print(printable(key))


def _show_check(service: str, check: StrategyCheck, out: Path | None) -> None:
    say(f"{printable(service)}.")
    held = sum(seed.status != "absent" for seed in check.seeds)
    table(
        ["line", "hits", *(["known studies"] if held else []), "search"],
        (
            [
                f"#{each.line.number}",
                f"{each.total:,}",
                *([f"{len(each.found)} of {held}"] if held else []),
                each.line.text,
            ]
            for each in check.lines
        ),
    )
    if found := [(seed.id, seed.title) for seed in check.seeds if seed.status == "found"]:
        table(["found", "title"], found)
    if missed := [(seed.id, seed.outcome, seed.title) for seed in check.seeds if seed.status != "found"]:
        table(["missed", "why", "title"], missed)
    if check.seeds:
        say(check.verdict())
    if out:
        say(f"The record is in {out}.")
