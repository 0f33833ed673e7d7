"""The `marginal_f1` reward."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import PositiveFloat

from qrl.api import Hits, Record, Request, Reward, RewardContext, RewardFn, Sample, TrainingError, Unscorable
from qrl_plugins.search.keywords.index import known_rows

ITEMS_AT_ONCE = 1024


class ItemReward(Reward):
    """A reward for an item's keywords, by the training queries that they match."""

    languages = ("keywords",)
    sides = ("item",)

    beta: PositiveFloat = 1.0
    """Above 1, recall counts for more than precision."""


class MarginalF1(ItemReward):
    """CoGR's item reward: how the training queries' summed F1 changes if this item alone takes these keywords."""

    name = "marginal_f1"
    format_penalty = -1.0

    train_cold_items: bool = False
    """Train on items that no training query wants, as the paper does. They earn most by hiding from every query."""

    def needs_judgments(self) -> bool:
        return not self.train_cold_items

    def prepare(self, stage: RewardContext) -> RewardFn:
        return _Marginals(stage, self.beta).score


class Wanted:
    """For each item, the rows of the training queries that want it."""

    def __init__(self, stage: RewardContext) -> None:
        from scipy import sparse

        queries = list(stage.corpus.read())
        self.weights = np.array([query.weight for query in queries])
        self.sizes = np.array([len(stage.judgments[query.id]) for query in queries], dtype=float)
        self._queries = {query.id: row for row, query in enumerate(queries)}
        self._items = {item.id: row for row, item in enumerate(stage.inputs)}
        lines = [known_rows(self._items, stage.judgments[query.id]) for query in queries]
        starts, columns = np.cumsum([0, *map(len, lines)]), np.frombuffer(b"".join(lines), dtype=np.int32)
        shape = len(queries), len(self._items)
        self._matrix = sparse.csr_array((np.ones(len(columns), dtype=bool), columns, starts), shape=shape).tocsc()

    def by(self, item: Record) -> np.ndarray:
        column, starts = self._items[item.id], self._matrix.indptr
        return np.asarray(self._matrix.indices[starts[column] : starts[column + 1]])

    def retrieving(self, hits: Hits | Unscorable) -> np.ndarray:
        """The rows of the queries among `hits`, in order."""
        if isinstance(hits, Unscorable):
            raise TrainingError(f"cannot count what the queries retrieve: {hits.reason}")
        if (rows := hits.positions()) is None:
            rows = sorted(known_rows(self._queries, hits.members))
        return np.asarray(rows, dtype=np.intp)


class _Marginals:
    """The change in each query's F1 from one item, computed once for a stage.

    There are only four cases: a query gains or loses an item, and that item is relevant to it or is not.
    """

    def __init__(self, stage: RewardContext, beta: float) -> None:
        self._stage, self._wanted = stage, Wanted(stage)
        wanted = self._wanted
        retrieved, found = np.zeros((2, len(wanted.sizes)))
        for start in range(0, len(stage.inputs), ITEMS_AT_ONCE):
            items = stage.inputs[start : start + ITEMS_AT_ONCE]
            for item, rows in zip(items, self._reference(items), strict=True):
                retrieved[rows] += 1
                found[_common(wanted.by(item), rows)] += 1

        def f(step: int, relevant: bool) -> np.ndarray:
            hit, size = found + step * relevant, retrieved + step + beta**2 * wanted.sizes
            return np.asarray(wanted.weights * (1 + beta**2) * hit / np.maximum(size, 1e-9))

        now = f(0, False)
        self._gain: Mapping[bool, np.ndarray] = {relevant: f(1, relevant) - now for relevant in (False, True)}
        self._keep: Mapping[bool, np.ndarray] = {relevant: now - f(-1, relevant) for relevant in (False, True)}

    def score(self, samples: Sequence[Sample]) -> list[float]:
        groups: dict[str, list[int]] = {}
        for index, sample in enumerate(samples):
            groups.setdefault(sample.record.id, []).append(index)
        items = [samples[group[0]].record for group in groups.values()]
        rewards = [0.0] * len(samples)
        for item, before, group in zip(items, self._reference(items), groups.values(), strict=True):
            # What it is worth to each query to retrieve this item.
            worth, wanting = self._gain[False].copy(), self._wanted.by(item)
            worth[wanting] = self._gain[True][wanting]
            worth[before] = self._keep[False][before]
            both = _common(wanting, before)
            worth[both] = self._keep[True][both]
            reference = worth[before].sum()
            for index in group:
                rewards[index] = float(worth[self._wanted.retrieving(samples[index].hits)].sum() - reference)
        return rewards

    def _reference(self, items: Sequence[Record]) -> list[np.ndarray]:
        """The queries that retrieved each item when the stage began."""
        requests = [Request(item, self._stage.rewrites.get(item.id, ())) for item in items]
        return list(map(self._wanted.retrieving, self._stage.search(requests)))


def _common(few: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The members of a short array that are in a long sorted one."""
    return np.asarray(few[ordered.take(ordered.searchsorted(few), mode="clip") == few] if len(ordered) else ordered)
