"""Running one system's rewrites on held-out queries, and measuring what they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qrl.core.metrics import Values, measure, needs_irrelevant
from qrl.core.types import FormatError, Hits, Record, Request, Rewrites, Unscorable
from qrl.task.scoring import Scorer
from qrl.task.task import Task


@dataclass(frozen=True)
class System:
    """Both sides' rewrites. A query without one had a format error."""

    queries: Rewrites
    items: Rewrites


def retrieve(task: Task, queries: Sequence[Record], system: System) -> list[Hits | Unscorable]:
    """Each query's hits. One with a format error finds nothing."""
    requests = [Request(query, system.queries[query.id]) for query in queries if query.id in system.queries]
    found = iter(task.searcher("item", system.items)(requests))
    return [next(found) if query.id in system.queries else Hits() for query in queries]


def rewards(task: Task, queries: Sequence[Record], system: System) -> list[float | Unscorable]:
    """What the query side's reward gives to each query's rewrite."""
    pairs = [(query.id, system.queries.get(query.id, FormatError("malformed"))) for query in queries]
    outcomes = Scorer(task, "query", {"item": system.items}, queries).score(pairs)
    return [outcome if isinstance(outcome, Unscorable) else outcome.value for outcome in outcomes]


def measure_hits(
    task: Task, names: Sequence[str], queries: Sequence[Record], found: Sequence[Hits]
) -> dict[str, Values]:
    splits = task.splits
    grades: list[Mapping[str, float]] = [splits.judgments[query.id] for query in queries]
    if needs_irrelevant(names):
        rejected = (dict.fromkeys(splits.irrelevant.get(query.id, ()), 0.0) for query in queries)
        grades = [{**zeros, **relevant} for zeros, relevant in zip(rejected, grades, strict=True)]
    return measure(names, found, grades)
