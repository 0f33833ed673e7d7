"""Scoring the baselines and the trained systems side by side, on the same evaluation queries."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from qrl.core.errors import TrainingError, UserError, blaming
from qrl.core.metrics import Values
from qrl.core.types import FormatError, Hits, Record, RewriteFn, Rewrites, SideName, Unscorable
from qrl.evaluation.comparison import Evaluation
from qrl.evaluation.long_rankings import IdTable, batches, until_last_relevant
from qrl.evaluation.novelty import novel_queries
from qrl.evaluation.retrieval import System, measure_hits, retrieve, rewards
from qrl.hooks.baseline import BaselineJob
from qrl.hooks.policy import SideContext
from qrl.recipe.schema import REWARD, Recipe
from qrl.task.scoring import Scorer
from qrl.task.sides import Sides
from qrl.task.task import Task


def evaluate(task: Task, trained: Mapping[str, System], guided: System | None = None) -> Evaluation:
    """A query that a service fails on for any system is left out of all of them."""
    queries, labelled = task.splits.scorable(), task.splits.labelled
    original = System(task.as_typed(queries), task.initial_rewrites("item"))
    untrained = {"original": original} | ({"guided": guided} if guided else {})
    systems = {**untrained, **trained}

    table = IdTable()

    def search(system: System) -> list[Hits | Unscorable]:
        return [hits for batch in batches(queries) for hits in table.compact(retrieve(task, batch, system))]

    results = {"original": search(original)} | (_run_baselines(task, queries, table) if labelled else {})
    baselines = list(dict.fromkeys([*results, *untrained]))
    results |= {name: search(system) for name, system in systems.items() if name != "original"}
    earned = {} if labelled else {name: rewards(task, queries, system) for name, system in systems.items()}

    columns: list[Sequence[object]] = [*results.values(), *earned.values()]
    failures = {row: cell for column in columns for row, cell in enumerate(column) if isinstance(cell, Unscorable)}
    rows = [row for row in range(len(queries)) if row not in failures]
    if not rows:
        raise UserError(f"no evaluation query could be scored: {failures[0].reason}")
    scored = [queries[row] for row in rows]
    hits = {name: [cell for row in rows if isinstance(cell := found[row], Hits)] for name, found in results.items()}
    values = {
        name: _measure(task, scored, found) if labelled else {REWARD: np.array([earned[name][row] for row in rows])}
        for name, found in hits.items()
    }
    counts = {
        "scored": len(rows),
        "unscorable": len(failures),
        "nothing_relevant": len(task.splits.eval) - len(queries),
    }
    metric = task.recipe.reported_metrics()[0] if labelled else REWARD
    # Validation queries count as training queries here, so that every seed's run has the same novel queries.
    novel = novel_queries(scored, [*task.splits.train, *task.splits.validation])
    return Evaluation(task, metric, scored, systems, baselines, hits, values, counts, novel)


def guided_side(recipe: Recipe) -> SideName:
    return "query" if "query" in recipe.trained_sides() else "item"


def guided_rule(sides: Sides, side: SideContext, items: Rewrites) -> RewriteFn | None:
    """The policy's rule over its suggestions, if it has one. `side` must be opened over `items`.

    It is tuned on the backend that the suggesters search, which spares a cluster some hundred thousand searches.
    """
    task, recipe = sides.task, sides.task.recipe
    if "item" in recipe.sides and not items and not recipe.backend.ranks_item_text:
        return None
    frozen: dict[SideName, Rewrites] = {"item": items}
    if side.name == "item":
        frozen["query"] = task.as_typed(task.splits.rewarding)
    backend = sides.backend if sides.backend.name != recipe.backend.name else None
    scorer = cache(lambda: Scorer(task, side.name, frozen, backend=backend))
    policy = recipe.sides[side.name].policy
    return policy.guided(side, task.rl_inputs(side.name), lambda groups: scorer().score_groups(groups))


def guided_system(sides: Sides, side: SideContext, items: Rewrites) -> System | None:
    if (rule := guided_rule(sides, side, items)) is None:
        return None
    queries = sides.task.splits.scorable()
    records = queries if side.name == "query" else sides.task.items.all
    pairs = zip(records, rule(records), strict=True)
    rewrites = {record.id: rewrite for record, rewrite in pairs if not isinstance(rewrite, FormatError)}
    return System(rewrites, items) if side.name == "query" else System(sides.task.as_typed(queries), rewrites)


def _run_baselines(task: Task, queries: Sequence[Record], table: IdTable) -> dict[str, list[Hits | Unscorable]]:
    splits, search = task.splits, task.searcher("item", task.initial_rewrites("item"))
    tuning = splits.with_relevant([*splits.train, *splits.validation])
    job = BaselineJob(queries, tuning, splits.judgments_of(tuning), search.corpus, search, task.encoder("query"))
    results = {}
    for name, baseline in task.recipe.chosen_baselines().items():
        if name in ("original", "guided", "prompted", "start", "trained"):
            raise UserError(f"baselines: '{name}' is the name of one of qrl's own systems")
        baseline.require_installed()
        with blaming("baseline", name):
            if (found := baseline.retrieve(job)) is None:
                continue
        if len(found) != len(queries):
            raise TrainingError(f"the baseline '{name}' returned {len(found)} results for {len(queries)} queries")
        pairs = zip(queries, found, strict=True)
        kept = [hits.without(query.excluded) if isinstance(hits, Hits) else hits for query, hits in pairs]
        results[name] = table.compact(kept)
    return results


def _measure(task: Task, queries: Sequence[Record], found: Sequence[Hits]) -> dict[str, Values]:
    names = task.recipe.reported_metrics()
    parts = []
    for batch, results in zip(batches(queries), batches(found), strict=True):
        pairs = zip(batch, results, strict=True)
        cut = [until_last_relevant(hits, task.splits.judgments[query.id], names) for query, hits in pairs]
        parts.append(measure_hits(task, names, batch, cut))
    values = {name: np.concatenate([part[name] for part in parts]) for name in names}
    weights = np.array([query.weight for query in queries])
    if np.ptp(weights):
        values[f"weighted_{names[0]}"] = values[names[0]] * weights / weights.mean()
    return values
