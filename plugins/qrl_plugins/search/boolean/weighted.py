"""Ranking a local index by weighted terms, for one rewrite or for a whole group of them.

Scores are exact, and are rounded to four decimals as those of plain text are. Where they tie, the newest record is
first. So a rewrite has the same ranking alone as in a group.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from qrl.api import GroupHits, Hits, WeightedTerms
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.boolean.impacts import Impacts, ScoredPostings, stems_of
from qrl_plugins.search.boolean.store import ROW_BITS, Store

SEEDS = 8
"""For each hit that is wanted, this many promising records are scored to learn what a hit has to score."""
BLOCK_CELLS = 1 << 21
"""Records are scored in blocks, so that no matrix of stems or of rewrites by records has more cells than this."""
_LAST = 2**ROW_BITS - 1


class WeightedRanker:
    """Scores a record by the sum of its terms' BM25 scores, each times the term's weight."""

    def __init__(self, store: Store) -> None:
        self._ids, self._impacts = store.ids, Impacts(store)

    def rank(self, rewrite: WeightedTerms, date: str | None, k: int) -> Hits:
        """The best `k` records up to `date` that have any of the terms."""
        terms = rewrite.terms
        postings, steps = self._look_up([word for word, _ in terms], np.array([[weight for _, weight in terms]]), date)
        sums = postings.sums(steps[0])
        slots = np.flatnonzero(sums > 0)
        scores = np.rint(sums[slots])
        best = ranking(scores + 1, k)
        ids = self._ids[postings.places_of(slots[best])].tolist()
        return Hits(ids, len(slots), scores=(scores[best] / WeightedTerms.STEPS).tolist())

    def rank_group(self, parts: Sequence[str], weights: np.ndarray, date: str | None, k: int) -> GroupHits:
        """The same for each row of `weights`, which has a column for each part."""
        used = weights.any(axis=0).nonzero()[0]
        postings, steps = self._look_up([parts[column] for column in used.tolist()], weights.take(used, axis=1), date)
        matrix = _Matrix(postings)
        slots = _contenders(matrix, steps, k)
        rankings = _best(matrix, steps, slots, k)
        found = np.zeros(len(slots) + 1, bool)
        found[rankings] = True
        kept = found[:-1].nonzero()[0]
        positions = np.full(len(found), -1)
        positions[kept] = np.arange(len(kept))
        return GroupHits(self._ids[postings.places_of(slots[kept])].tolist(), positions[rankings])

    def _look_up(self, terms: list[str], weights: np.ndarray, date: str | None) -> tuple[ScoredPostings, np.ndarray]:
        """The postings of the terms' stems, and the weights as whole steps with a column for each stem."""
        stems = list(map(stems_of, terms))
        steps = np.rint(weights * WeightedTerms.STEPS).clip(0)
        if set(lengths := list(map(len, stems))) - {1}:
            steps = steps.repeat(lengths, axis=1)
        return self._impacts.postings(chain.from_iterable(stems), date), steps


class _Matrix:
    """The matrix of stems by records, of which only some records' columns are ever built."""

    def __init__(self, postings: ScoredPostings) -> None:
        self.postings = postings
        self._stems = np.arange(len(postings.counts)).repeat(postings.counts)

    def columns(self, slots: np.ndarray) -> np.ndarray:
        postings = self.postings
        wanted, column = np.zeros(postings.size, bool), np.empty(postings.size, np.int32)
        wanted[slots], column[slots] = True, np.arange(len(slots))
        chosen = wanted.take(postings.slots).nonzero()[0]
        cells = self._stems.take(chosen) * len(slots) + column.take(postings.slots.take(chosen))
        matrix = np.zeros(len(postings.counts) * len(slots))
        matrix[cells] = postings.impacts.take(chosen)
        return matrix.reshape(len(postings.counts), len(slots))


def _contenders(matrix: _Matrix, steps: np.ndarray, k: int) -> np.ndarray:
    """The slots, in ascending order, of the records that may be among the best `k` for some row of weights."""
    postings, count = matrix.postings, min(SEEDS * k, BLOCK_CELLS // max(steps.shape))
    width = -(-postings.size // max(count, 1))
    if width < 2 or count < k:
        return (postings.sums(steps.max(axis=0)) > 0).nonzero()[0]
    # The best record of each stretch of the corpus, for all rows together, is found much faster than the best overall.
    stretches = postings.sums(steps.sum(axis=0), count * width).reshape(count, width)
    seeds = stretches.argmax(axis=1) + np.arange(0, count * width, width)
    scores = steps @ matrix.columns(seeds[seeds < postings.size])
    scores.sort(axis=1)
    # A row's hits score at least what its kth seed does, less a margin for rounding. With each row divided by that,
    # a record contends only if the highest weight that any row gives to each of its stems brings it to 1.
    least = np.maximum(scores[:, -k, None] - 2, 1e-9)
    return (postings.sums((steps / least).max(axis=0)) >= 1).nonzero()[0]


def _best(matrix: _Matrix, steps: np.ndarray, slots: np.ndarray, k: int) -> np.ndarray:
    """For each row of weights, the positions in `slots` of its best `k` records, padded with -1."""
    best, block = np.zeros((len(steps), 0), np.int64), max(1, BLOCK_CELLS // max(steps.shape))
    for start in range(0, len(slots), block):
        scores = steps @ matrix.columns(slots[start : start + block])
        # One integer holds both the score, which is 0 only without a match, and the position that breaks ties.
        keys = np.rint(scores).astype(np.int64)
        keys += scores > 0
        keys <<= ROW_BITS
        keys += np.arange(_LAST - start, _LAST - start - scores.shape[1], -1)
        if start:
            keys = np.hstack([best, keys])
        if keys.shape[1] > k:
            keys.partition(-k, axis=1)
        best = keys[:, -k:]
    best = np.sort(best, axis=1)[:, ::-1]
    return np.where(best > _LAST, _LAST - (best & _LAST), -1)
