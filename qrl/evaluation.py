"""Scoring systems side by side on the same queries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import Any

import numpy as np

from qrl.errors import UserError, blaming
from qrl.metrics import Values, compare, interval, measure
from qrl.scoring import Scorer, open_search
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


def retrieve(task: Task, queries: Sequence[Record], system: System) -> Results:
    search = open_search(task.recipe.backend, task.corpus("item", system.items))
    asked = [query for query in queries if query.id in system.queries]
    found = search([Request(query, system.queries[query.id]) for query in asked])
    by_id = dict(zip((query.id for query in asked), found, strict=True))
    return [by_id.get(query.id) for query in queries]


def _rewards(task: Task, queries: Sequence[Record], system: System) -> list[float | Unscorable]:
    """Without judgments, the query side's reward is the only measure."""
    scorer, write = Scorer(task, "query", {"item": system.items}), task.recipe.sides["query"].generator.write
    pairs = [(query.id, write(system.queries[query.id])) for query in queries if query.id in system.queries]
    values = {
        key: each if isinstance(each, Unscorable) else each.value
        for (key, _), each in zip(pairs, scorer(pairs), strict=True)
    }
    return [values.get(query.id, scorer.penalty) for query in queries]


def _labelled(task: Task) -> bool:
    return task.needs_judgments("query") or any(task.judgments.get(query.id) for query in task.eval)


def validate(task: Task, system: System, every_metric: bool = False) -> dict[str, float]:
    """The backend's first metric on the validation queries. Nothing if any is unscorable, as it would not compare."""
    queries = [query for query in task.validation if task.judgments.get(query.id)]
    results = (
        retrieve(task, queries, system)
        if queries
        else _rewards(task, task.validation, system)
        if task.validation
        else []
    )
    if not results or any(isinstance(each, Unscorable) for each in results):
        return {}
    if not queries:
        return {"reward": fmean(each for each in results if isinstance(each, float))}
    names = task.recipe.backend.metrics()[: None if every_metric else 1]
    values = measure(names, _as_hits(results), [task.judgments[query.id] for query in queries])
    weights = [query.weight for query in queries]
    return {name: float(np.average(each, weights=weights if any(weights) else None)) for name, each in values.items()}


def judged(task: Task) -> list[Record]:
    """The evaluation queries that can be scored: those with something relevant, or all if there are no judgments."""
    queries = [query for query in task.eval if task.judgments.get(query.id) or not _labelled(task)]
    if not queries:
        raise UserError(f"data: none of the {len(task.eval)} evaluation queries has a relevant item")
    return queries


def evaluate(task: Task, trained: Mapping[str, System]) -> Evaluation:
    """Score the baselines and the `trained` systems on the evaluation queries that all of them could answer."""
    backend, queries, labelled = task.recipe.backend, judged(task), _labelled(task)
    systems = _without_a_model(task, queries, trained["start"].items if "start" in trained else task.given("item"))
    results: dict[str, Results] = {"original": retrieve(task, queries, systems["original"])}
    if labelled:
        tuning = [query for query in (*task.train, *task.validation) if task.judgments.get(query.id)]
        with blaming("backend", backend.name):
            results |= backend.baselines(task.corpus("item"), queries, tuning, task.judgments_of(tuning))
    baselines = list(dict.fromkeys([*results, *systems]))
    systems |= trained
    results |= {name: retrieve(task, queries, system) for name, system in systems.items() if name != "original"}
    rewards = {} if labelled else {name: _rewards(task, queries, system) for name, system in systems.items()}

    columns: list[Sequence[object]] = [*results.values(), *rewards.values()]
    failures = {row: each for column in columns for row, each in enumerate(column) if isinstance(each, Unscorable)}
    rows = [row for row in range(len(queries)) if row not in failures]
    if not rows:
        raise UserError(f"no evaluation query could be scored: {failures[0].reason}")
    scored = [queries[row] for row in rows]
    hits = {name: _as_hits([found[row] for row in rows]) for name, found in results.items()}
    values = {
        name: _measure(task, scored, found) if labelled else {"reward": np.array([rewards[name][row] for row in rows])}
        for name, found in hits.items()
    }
    counts = {"scored": len(rows), "unscorable": len(failures), "nothing_relevant": len(task.eval) - len(queries)}
    return Evaluation(task, scored, systems, baselines, hits, values, counts)


def _without_a_model(task: Task, queries: Sequence[Record], items: Rewrites) -> dict[str, System]:
    generator = task.recipe.sides["query"].generator
    systems = {"original": System({query.id: generator.original(query) for query in queries}, task.given("item"))}
    if generator.feedback and (items or "item" not in task.recipe.sides):
        shown = task.shown("query", queries, items)
        systems["guided"] = System({query.id: generator.follow(query) for query in shown}, items)
    return systems


def _measure(task: Task, queries: Sequence[Record], found: Sequence[Hits]) -> dict[str, Values]:
    names = task.recipe.backend.metrics()
    values = measure(names, found, [task.judgments[query.id] for query in queries])
    weights = np.array([query.weight for query in queries])
    if np.ptp(weights):
        values[f"weighted_{names[0]}"] = values[names[0]] * weights / weights.mean()
    return values


def _as_hits(results: Sequence[object]) -> list[Hits]:
    return [each if isinstance(each, Hits) else Hits() for each in results]
