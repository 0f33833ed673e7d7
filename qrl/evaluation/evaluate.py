"""Scoring systems side by side on the same queries."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from qrl.core.errors import UserError, blaming
from qrl.core.types import Hits, Record, Request, Unscorable
from qrl.evaluation.comparison import Evaluation, System, has_labels, judged
from qrl.evaluation.metrics import Values, measure
from qrl.task.scoring import Scorer, open_search
from qrl.task.task import Rewrites, Task

Results = Sequence[Hits | Unscorable | None]
"""One system's result for each query. None stands for a format error."""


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


def evaluate(task: Task, trained: Mapping[str, System]) -> Evaluation:
    """Score the baselines and the `trained` systems on the evaluation queries that all of them could answer."""
    backend, queries, labelled = task.recipe.backend, judged(task), has_labels(task)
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
