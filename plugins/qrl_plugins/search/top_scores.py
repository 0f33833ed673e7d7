"""Finding the best records for many weightings of the same terms, without scoring most records under each.

A few promising records, the *seeds*, show what a weighting's hits must score at least. One pass over the postings then
bounds each record's score under all of a group's weightings, and only the records that could be a hit are scored.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

SEEDS = 5
"""The number of seeds for each hit that is wanted."""
BLOCK_CELLS = 1 << 21
"""Records are scored in blocks, so that at most this many scores are held at once."""
_ANY_MATCH = 1e-9
"""Every match scores more than this."""
_ROUNDING = 1.5
"""Two scores that round to the same whole number differ by less than this."""


class Batch:
    """The search for the best `k` records under each weighting of several groups.

    `postings` has a row for each term and a column for each record, and a 0 in it is no match. `weights` has a row for
    each term and a column for each weighting. A group's terms begin at its entry of `first_terms`, whose last entry is
    the number of all terms. Each group sees its own copy of the records, and a record in one copy is a *slot*.
    """

    def __init__(self, postings: sparse.csr_array, weights: np.ndarray, first_terms: np.ndarray, k: int) -> None:
        self._weights, self._first_terms = weights, first_terms
        self._groups, self._samples, records = len(first_terms) - 1, weights.shape[1], max(1, postings.shape[1])
        self._k = min(k, records)
        # Each copy is padded, so that it divides into one stretch of records for each seed.
        self._stretch = -(-records // (SEEDS * self._k))
        self._copy = self._stretch * SEEDS * self._k
        size = self._groups * self._copy
        slots = np.arange(0, size, self._copy, dtype=np.int32).repeat(np.diff(postings.indptr[first_terms]))
        slots += postings.indices
        self._matrix = sparse.csc_array((postings.data, slots, postings.indptr), (size, len(weights)))
        self._slots = slots.astype(np.intp)

    def best(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each group, some records, and a row for each weighting with the positions of its hits among them.

        Scores are rounded to whole numbers, and of two equal records the lower is first. Rows are padded with -1.
        """
        searches, slots, ranks = self._hits(self._least_scores())
        found, positions = np.unique(slots, return_inverse=True)
        firsts = found.searchsorted(np.arange(self._groups + 1) * self._copy)
        rankings = np.full((self._groups, self._samples, self._k), -1)
        rankings.reshape(-1, self._k)[searches, ranks] = positions - firsts[slots // self._copy]
        records = found % self._copy
        for (first, last), group in zip(pairwise(firsts.tolist()), rankings, strict=True):
            yield records[first:last], group

    def _least_scores(self) -> np.ndarray:
        """For each group and weighting, a score that all of its hits reach."""
        groups, seeds = self._groups, SEEDS * self._k
        if self._stretch == 1 or groups * seeds * self._samples > BLOCK_CELLS:
            return np.full((groups, self._samples), _ANY_MATCH)
        # The best record of each stretch is found much faster than the best records overall.
        together = self._matrix @ self._weights.sum(axis=1).astype(np.float32)
        slots = together.reshape(-1, self._stretch).argmax(axis=1) + np.arange(0, len(together), self._stretch)
        scores = self._scores(slots, together).reshape(groups, seeds, -1).transpose(0, 2, 1).copy()
        scores.sort()
        return np.asarray(np.maximum(scores[:, :, -self._k] - _ROUNDING, _ANY_MATCH))

    def _hits(self, least: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each hit, the number of its weighting among those of all groups, its slot and its rank."""
        # Divide each weighting by its least score. Under the highest weight of each term, every hit then reaches 1.
        highest = (self._weights * (1 / least).repeat(np.diff(self._first_terms), axis=0)).max(axis=1)
        bounds = self._matrix @ highest.astype(np.float32)
        contenders = np.flatnonzero(bounds > 0.999)  # The margin is for the error of float32.
        searches = slots = scores = ranks = np.zeros(0, np.int64)
        block = max(1, BLOCK_CELLS // self._samples)
        for start in range(0, len(contenders), block):
            some = contenders[start : start + block]
            exact, groups = self._scores(some, bounds), some // self._copy
            cells = np.flatnonzero(exact >= least.take(groups, axis=0))
            rows = cells // self._samples
            searches = np.concatenate([searches, cells + (groups[rows] - rows) * self._samples])
            slots = np.concatenate([slots, some[rows]])
            scores = np.concatenate([scores, np.rint(exact.take(cells)).astype(np.int64)])
            kept, ranks = _top_of_each(searches, scores, self._k)
            searches, slots, scores = searches[kept], slots[kept], scores[kept]
        return searches, slots, ranks

    def _scores(self, slots: np.ndarray, spent: np.ndarray) -> np.ndarray:
        """The exact scores, with a row for each of `slots` and a column for each weighting.

        `spent` has four bytes for every slot, and is overwritten. Fresh memory would cost more than the rest does.
        """
        wanted, row_of_slot = np.zeros(len(spent), bool), spent.view(np.int32)
        wanted[slots], row_of_slot[slots] = True, np.arange(len(slots))
        chosen = np.flatnonzero(wanted.take(self._slots))
        impacts, rows = self._matrix.data.take(chosen).astype(float), row_of_slot.take(self._slots.take(chosen))
        ends = chosen.searchsorted(self._matrix.indptr).astype(np.int32)
        return np.asarray(sparse.csc_array((impacts, rows, ends), (len(slots), len(self._weights))) @ self._weights)


def _top_of_each(searches: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each search's `k` highest scores, and their ranks. Equal scores keep their order."""
    # Sorting numbers that end in their position is several times faster than a stable `argsort`.
    bits, positions = len(scores).bit_length(), np.arange(len(scores))
    mask = (1 << bits) - 1
    by_score = np.sort(-scores << bits | positions) & mask
    by_search = np.sort(searches[by_score] << bits | positions) & mask
    counts = np.bincount(searches)
    ranks = positions - (counts.cumsum() - counts).repeat(counts)
    kept = np.flatnonzero(ranks < k)
    return by_score[by_search[kept]], ranks[kept]
