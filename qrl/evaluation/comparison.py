"""Several systems' results on the same queries, and what can be said of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import Hits, Record
from qrl.evaluation.metrics import Values
from qrl.evaluation.statistics import compare, interval
from qrl.task.task import Rewrites, Task


def has_labels(task: Task) -> bool:
    return task.needs_judgments("query") or any(task.judgments.get(query.id) for query in task.eval)


def judged(task: Task) -> list[Record]:
    """The evaluation queries that can be scored: those with something relevant, or all if there are no judgments."""
    queries = [query for query in task.eval if task.judgments.get(query.id) or not has_labels(task)]
    if not queries:
        raise UserError(f"data: none of the {len(task.eval)} evaluation queries has a relevant item")
    return queries


@dataclass(frozen=True)
class System:
    """Both sides' rewrites. A query without one had a format error."""

    queries: Rewrites
    items: Rewrites


@dataclass(frozen=True)
class Evaluation:
    task: Task
    queries: Sequence[Record]
    """Those that every system could answer."""
    systems: Mapping[str, System]
    """Those that rewrite. The others are the backend's baselines."""
    baselines: Sequence[str]
    hits: Mapping[str, Sequence[Hits]]
    values: Mapping[str, Mapping[str, Values]]
    """System to metric to a value for each query."""
    counts: Mapping[str, int]
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        return next(iter(self.values["original"]))

    def summary(self) -> dict[str, Any]:
        main = {name: row[self.metric] for name, row in self.values.items()}
        strongest = max(self.baselines, key=lambda name: main[name].mean())
        summary = {
            "systems": {name: {m: float(v.mean()) for m, v in row.items()} for name, row in self.values.items()},
            "intervals": {name: {m: interval(v) for m, v in row.items()} for name, row in self.values.items()},
            "median_hits": {name: median(each.total for each in found) for name, found in self.hits.items()},
            "format_errors": {
                name: sum(query.id not in system.queries for query in self.queries)
                for name, system in self.systems.items()
            },
            "unjudged": {name: self._unjudged(found) for name, found in self.hits.items()},
            "counts": self.counts,
            "comparisons": [
                {"system": name, "against": other, "metric": self.metric, **compare(main[name], main[other])}
                for name in main
                if name not in (*self.baselines, "start")
                for other in dict.fromkeys(["start" if name == "trained" else "trained", "original", strongest])
                if other in main
            ],
        }
        if "trained" in main:
            summary["rl_gain"] = {"metric": self.metric, **compare(main["trained"], main["start"])}
        if "item" in self.task.recipe.sides:
            summary["items"] = {name: self._reach(found) for name, found in self.hits.items()}
        return summary | dict(self.facts)

    def beside(self, name: str, other: "Evaluation") -> "Evaluation":
        """With another run's trained system, on the queries that both could score."""
        asked = [{q.id: (q.text, each.task.judgments.get(q.id)) for q in judged(each.task)} for each in (self, other)]
        if asked[0] != asked[1] or self.values["original"].keys() != other.values["original"].keys():
            raise UserError(
                f"{name} has other evaluation queries, judgments or metrics; overrides can make them the same"
            )
        theirs = {query.id: row for row, query in enumerate(other.queries)}
        own = [row for row, query in enumerate(self.queries) if query.id in theirs]
        sources = {system: (self, system, own) for system in self.values}
        name = f"./{name}" if name in sources else name
        sources[name] = other, "trained", [theirs[self.queries[row].id] for row in own]
        lost = len(self.queries) - len(own)
        return replace(
            self,
            queries=[self.queries[row] for row in own],
            systems={**self.systems, name: other.systems["trained"]},
            hits={key: [each.hits[system][row] for row in rows] for key, (each, system, rows) in sources.items()},
            values={
                key: {m: v[rows] for m, v in each.values[system].items()}
                for key, (each, system, rows) in sources.items()
            },
            counts={**self.counts, "scored": len(own), "unscorable": self.counts["unscorable"] + lost},
        )

    def details(self) -> Iterator[dict[str, Any]]:
        """For each query: every system's rewrite and score, and the relevant ids that RL gained and lost."""
        for row, query in enumerate(self.queries):
            relevant = self.task.judgments.get(query.id, {}).keys()
            before, after = (relevant & self.hits[name][row].members for name in ("start", "trained"))
            yield {
                "id": query.id,
                "text": query.text,
                "rewrites": {name: system.queries.get(query.id) for name, system in self.systems.items()},
                "values": {name: float(values[self.metric][row]) for name, values in self.values.items()},
                "hits": {name: found[row].total for name, found in self.hits.items()},
                "gained": sorted(after - before),
                "lost": sorted(before - after),
            }

    def _unjudged(self, found: Sequence[Hits]) -> float:
        """The share of all fetched hits that nobody judged for their query."""
        fetched = judged = 0
        for query, hits in zip(self.queries, found, strict=True):
            members = set(hits.members)
            known = (self.task.judgments.get(query.id, ()), self.task.irrelevant.get(query.id, ()))
            fetched, judged = fetched + len(members), judged + len(members) - len(members.difference(*known))
        return 1 - judged / fetched if fetched else 0.0

    def _reach(self, found: Sequence[Hits]) -> dict[str, float | None]:
        """Whether items hide: recall of those that no training query wants, and the share that no query retrieves."""
        retrieved, recalled, wanted = set(), [], self.task.wanted
        for query, hits in zip(self.queries, found, strict=True):
            retrieved.update(members := set(hits.members))
            recalled += [item in members for item in self.task.judgments.get(query.id, ()) if item not in wanted]
        return {
            "cold_recall": fmean(recalled) if recalled else None,
            "never_retrieved": 1 - len(retrieved) / max(1, len(self.task.items)),
        }
