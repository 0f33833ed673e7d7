"""What each evaluation query found and missed, and why. A run stores this, so that its report needs no data."""

import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from math import inf
from typing import Any

from qrl.core.errors import TrainingError, UserError, warn
from qrl.core.metrics import cutoff_of
from qrl.core.types import Hits, Record
from qrl.evaluation.comparison import Evaluation
from qrl.evaluation.fates import Fate, FateTracer
from qrl.evaluation.listing import Listing, is_too_large_to_read, read_titles
from qrl.evaluation.screening import screening_curves
from qrl.io.hashing import read_digest
from qrl.io.writing import atomic
from qrl.runs.accounts import Account, explain_rewrites, labelled_parts
from qrl.runs.folder import Run
from qrl.runs.models import RunModels

FORMAT = 1
LISTED_IN_ALL = 100_000
"""The queries share this many places in each kind of list, so that a large evaluation stays small."""
FEWEST_LISTED = 10
MOST_LISTED = {"missed": 300, "found": 100, "wrong": 30}

Findings = dict[str, Any]
"""JSON values: the `queries` in the order of the evaluation, the `items` that they list, and any `screening` curves."""


@contextmanager
def findings_optional() -> Iterator[None]:
    """Turn any failure into a warning, since a run's models and scores are whole without its findings."""
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, UserError | TrainingError) else f"{type(error).__name__}: {error}"
        warn(f"the report will not list what each query found and missed: {cause}")


def gather_findings(models: RunModels, evaluation: Evaluation) -> Findings:
    """Examine the hits of `trained`. A live service is not asked why an item is missed."""
    task, queries, trained = evaluation.task, evaluation.queries, evaluation.systems["trained"]
    recipe, examiner = task.recipe, _Examiner(evaluation)
    rows = [examiner.examine(row) for row in range(len(queries))]

    listed = [[entry["id"] for kind in MOST_LISTED for entry in row["lists"][kind]] for row in rows]
    wanted, is_untitled = set().union(*listed), is_too_large_to_read(recipe)
    listing = Listing(recipe, {} if is_untitled else read_titles(task.corpus("item"), wanted), trained.items)
    accounts = _accounts(models, evaluation)
    for query, row, items in zip(queries, rows, listed, strict=True):
        row["account"] = accounts.get(query.id)
        row["matching"] = listing.matching_keywords(query, trained.queries.get(query.id, ()), items)
    is_screened = task.splits.labelled and recipe.data.presentation.screened
    return {
        "queries": rows,
        "items": {item: listing.describe(item) for item in sorted(wanted)},
        "untitled": is_untitled,
        "screening": screening_curves(evaluation) if is_screened else {},
    }


def _accounts(models: RunModels, evaluation: Evaluation) -> dict[str, Account]:
    rewrites, allowed = evaluation.systems["trained"].queries, evaluation.task.recipe.backend.open_terms()
    queries = [query for query in evaluation.queries if query.id in rewrites]
    shown = [allowed(query, rewrites[query.id])[0] for query in queries]
    accounts = explain_rewrites(models, models.run.best(), "query", queries, shown)
    return {query.id: account for query, account in zip(queries, accounts, strict=True)}


class _Examiner:
    """Sorts each query's items into those found, those missed and those wrongly found."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._splits = evaluation, evaluation.task.splits
        self._cutoff = cutoff_of(evaluation.metric)
        self._trace = FateTracer(evaluation.task, evaluation.queries, evaluation.systems["trained"], self._cutoff)
        share = max(FEWEST_LISTED, LISTED_IN_ALL // len(evaluation.queries))
        self._limits = {kind: min(most, share) for kind, most in MOST_LISTED.items()}

    def examine(self, row: int) -> dict[str, Any]:
        evaluation = self._evaluation
        query, hits = evaluation.queries[row], evaluation.hits["trained"][row]
        relevant, fates = self._splits.judgments.get(query.id, {}), self._trace(query, hits)
        found = {name: self._found(results[row], relevant) for name, results in evaluation.hits.items()}
        kinds = Counter(fate.kind for fate in fates.values())
        counted = min(hits.total, self._cutoff) if self._cutoff else hits.total - kinds["past_cutoff"]
        return {
            "parts": labelled_parts(evaluation.task.recipe.data.presentation.parts, query),
            "date": query.date,
            "novel": query.id in evaluation.novel,
            "rejected": hits.rejected,
            "fates": kinds,
            "unreachable": Counter(fate.reason for fate in fates.values() if fate.kind == "unreachable"),
            "found": {name: len(items) for name, items in found.items()},
            "wrong": counted - kinds["found"],
            "lists": self._relevant_lists(fates, relevant, found["start"]) | {"wrong": self._wrong(query, hits, fates)},
        }

    def _found(self, hits: Hits, relevant: Mapping[str, float]) -> set[str]:
        return relevant.keys() & (hits.ids[: self._cutoff] if self._cutoff else hits.members)

    def _relevant_lists(
        self, fates: Mapping[str, Fate], grades: Mapping[str, float], at_start: set[str]
    ) -> dict[str, list[dict[str, Any]]]:
        """Of the missed items, those that RL lost come first, then the most relevant, and the unreachable last."""
        found = sorted((item for item in fates if fates[item].kind == "found"), key=lambda item: fates[item].rank or 0)
        missed = sorted(
            (item for item in fates if fates[item].kind != "found"),
            key=lambda item: (
                item not in at_start,
                fates[item].kind == "unreachable",
                -grades[item],
                fates[item].rank or inf,
            ),
        )
        is_graded = len(set(grades.values())) > 1

        def entry(item: str) -> dict[str, Any]:
            changed = (fates[item].kind == "found") != (item in at_start)
            values = {**fates[item]._asdict(), "changed": changed, "grade": is_graded and grades[item]}
            return {"id": item} | {key: value for key, value in values.items() if value}

        lists = {"found": found, "missed": missed}
        return {kind: list(map(entry, items[: self._limits[kind]])) for kind, items in lists.items()}

    def _wrong(self, query: Record, hits: Hits, fates: Mapping[str, Fate]) -> list[dict[str, Any]]:
        judged = self._splits.irrelevant.get(query.id, ())
        entries = (
            {"id": item, "kind": "irrelevant" if item in judged else "unjudged", "rank": rank}
            for rank, item in enumerate(hits.ids[: self._cutoff], start=1)
            if item not in fates
        )
        return list(islice(entries, self._limits["wrong"]))


def save_findings(run: Run, findings: Findings) -> None:
    """They are tied by a hash to the run's details, which another version of qrl may replace."""
    content = json.dumps({"format": FORMAT, "details": read_digest(run.details), **findings}, separators=(",", ":"))
    with atomic(run.findings) as scratch:
        scratch.write_bytes(gzip.compress(content.encode(), compresslevel=6, mtime=0))


def read_findings(run: Run) -> Findings | None:
    """Return None if the run has none that belong to its stored evaluation."""
    if not run.findings.exists():
        return None
    try:
        findings: Findings = json.loads(gzip.decompress(run.findings.read_bytes()))
        return findings if (findings["format"], findings["details"]) == (FORMAT, read_digest(run.details)) else None
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
        warn(f"{run.findings} is damaged, so the report does not list what each query found and missed")
        return None
