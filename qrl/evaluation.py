"""Scoring systems side by side on the same queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from qrl.errors import UserError
from qrl.metrics import Values, interval, measure
from qrl.task import Rewrites, Task
from qrl.types import Hits, Record, Request, Unscorable

Results = Sequence[Hits | Unscorable | None]
"""One system's result for each query. None stands for a format error."""


@dataclass(frozen=True)
class System:
    """Both sides' rewrites. A query without one had a format error."""

    queries: Rewrites
    items: Rewrites


@dataclass(frozen=True)
class Evaluation:
    values: Mapping[str, Mapping[str, Values]]
    """System to metric to a value for each scored query."""
    median_hits: Mapping[str, float]
    format_errors: Mapping[str, int]
    counts: Mapping[str, int]

    def summary(self) -> dict[str, Any]:
        summary = {
            "systems": {name: {m: float(v.mean()) for m, v in row.items()} for name, row in self.values.items()},
            "intervals": {name: {m: interval(v) for m, v in row.items()} for name, row in self.values.items()},
            "median_hits": self.median_hits,
            "format_errors": self.format_errors,
            "counts": self.counts,
        }
        if "trained" in self.values:
            metric = next(iter(self.values["trained"]))
            gain = self.values["trained"][metric] - self.values["start"][metric]
            summary["rl_gain"] = {"metric": metric, "mean": float(gain.mean()), "interval": interval(gain)}
        return summary


def retrieve(task: Task, queries: Sequence[Record], system: System) -> Results:
    search = task.recipe.backend.open(task.corpus("item", system.items))
    asked = [query for query in queries if query.id in system.queries]
    found = search([Request(query, system.queries[query.id]) for query in asked])
    by_id = dict(zip((query.id for query in asked), found, strict=True))
    return [by_id.get(query.id) for query in queries]


def validate(task: Task, system: System) -> float | None:
    """The backend's first metric on the validation queries. None if any is unscorable, as it would not compare."""
    results = retrieve(task, task.validation, system)
    hits = [result or Hits() for result in results if not isinstance(result, Unscorable)]
    if len(hits) < len(results):
        return None
    metric = task.recipe.backend.metrics()[0]
    return float(measure([metric], hits, [task.judgments[query.id] for query in task.validation])[metric].mean())


def judged(task: Task) -> list[Record]:
    """The evaluation queries that have something relevant."""
    queries = [query for query in task.eval if task.judgments.get(query.id)]
    if not queries:
        raise UserError(f"data: none of the {len(task.eval)} evaluation queries has a relevant item")
    return queries


def evaluate(task: Task, systems: Mapping[str, System]) -> Evaluation:
    """Score the baselines and `systems` on the evaluation queries that all of them could answer."""
    backend = task.recipe.backend
    queries = judged(task)
    generator = task.recipe.sides["query"].generator
    original = System({query.id: generator.original(query) for query in queries}, task.given("item"))
    tuning = [*task.train, *task.validation]
    results: dict[str, Results] = {
        "original": retrieve(task, queries, original),
        **backend.baselines(task.corpus("item"), queries, tuning, task.judgments_of(tuning)),
        **{name: retrieve(task, queries, system) for name, system in systems.items()},
    }
    failures = {
        row: hits for found in results.values() for row, hits in enumerate(found) if isinstance(hits, Unscorable)
    }
    rows = [row for row in range(len(queries)) if row not in failures]
    if not rows:
        raise UserError(f"no evaluation query could be scored: {failures[0].reason}")
    kept = {name: [found[row] for row in rows] for name, found in results.items()}
    hits = {name: [each if isinstance(each, Hits) else Hits() for each in found] for name, found in kept.items()}
    relevant = [task.judgments[queries[row].id] for row in rows]
    return Evaluation(
        values={name: measure(backend.metrics(), found, relevant) for name, found in hits.items()},
        median_hits={name: median(each.total for each in found) for name, found in hits.items()},
        format_errors={name: found.count(None) for name, found in kept.items()},
        counts={"scored": len(rows), "unscorable": len(failures), "nothing_relevant": len(task.eval) - len(queries)},
    )
