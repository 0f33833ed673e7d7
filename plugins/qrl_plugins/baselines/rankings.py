"""Long rankings held as arrays, and the backend's BM25 ranking, which several baselines start from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from qrl.api import BaselineJob, Hits, Ranking, Record, Request

BATCH = 64
"""How many searches' ids are held as strings at once."""
LEAST_DEPTH = 1000
"""Two rankings are fetched at least this deep before they are mixed, however few hits are wanted."""


class Ranked(NamedTuple):
    """Items by their numbers, best first, with their scores."""

    numbers: np.ndarray
    scores: np.ndarray

    def mixes(self, other: "Ranked", weights: Iterable[float], k: int | None) -> Iterator["Ranked"]:
        """For each weight, the best `k` items of both by this score plus the weight times the other.

        An item scores 0 where it is missing. Ties keep this ranking's order.
        """
        from qrl_plugins.search.bm25 import ranking

        _, here, there = np.intersect1d(self.numbers, other.numbers, assume_unique=True, return_indices=True)
        added = np.delete(np.arange(len(other.numbers)), there)
        numbers = np.concatenate([self.numbers, other.numbers[added]])
        first, second = np.zeros((2, len(numbers)))
        first[: len(self.scores)] = self.scores
        second[here], second[len(self.scores) :] = other.scores[there], other.scores[added]
        for weight in weights:
            scores = first + weight * second
            rows = ranking(scores, k)
            yield Ranked(numbers[rows], scores[rows])

    def mixed(self, other: "Ranked", weight: float, k: int | None) -> "Ranked":
        return next(self.mixes(other, [weight], k))


class _NumberedHits(Hits):
    """Hits that take four bytes each. Thousands of queries with thousands of ids each would take gigabytes."""

    def __init__(self, numbers: np.ndarray, ids: np.ndarray) -> None:
        super().__init__(total=len(numbers))
        self._numbers, self._all_ids = numbers, ids

    @property
    def ids(self) -> Sequence[str]:
        found: list[str] = self._all_ids[self._numbers].tolist()
        return found

    def without(self, excluded: Collection[str], k: int | None = None) -> Hits:
        if not excluded or set(excluded).isdisjoint(self.ids):
            return self
        return super().without(excluded, k)


def _top(numbers: np.ndarray, k: int | None) -> np.ndarray:
    """A slice is copied, since it would keep the whole ranking in memory."""
    return numbers[:k].copy() if k and len(numbers) > k else numbers


class Rankings:
    """Numbers the items, and ranks them through the job's backend. Get it with `job.shared(Rankings)`."""

    def __init__(self, job: BaselineJob) -> None:
        self._job = job
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._ids = np.zeros(0, object)
        self._typed: dict[tuple[str, int | None], Ranked] = {}
        self.backend = job.search.backend
        self.k: int | None = getattr(self.backend, "k", None)
        """How many hits the backend fetches, or None if it retrieves a whole set."""
        self.depth = max(self.k or 0, LEAST_DEPTH)

    @cached_property
    def engine(self) -> Ranking | None:
        return self._job.search.ability(Ranking)

    @cached_property
    def has_scores(self) -> bool:
        """Whether the backend fetches the top of a BM25 ranking, and gives the scores."""
        if not self.k or not self.engine:
            return False
        found = self.engine.rank([Request(query, query.text) for query in self._job.queries[:BATCH]], 1)
        return all(len(hits.scores) == len(hits.ids) for hits in found)

    def numbers(self, ids: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._numbers.__getitem__, ids), np.int32)

    def ids(self, numbers: np.ndarray) -> list[str]:
        found: list[str] = self._all_ids()[numbers].tolist()
        return found

    def search(self, requests: Sequence[Request], depth: int | None = None) -> Iterator[Ranked]:
        """The backend's ranking for each request, by default to its own `k`. It needs the `Ranking` ability."""
        assert self.engine
        for start in range(0, len(requests), BATCH):
            for hits in self.engine.rank(requests[start : start + BATCH], depth):
                yield Ranked(self.numbers(hits.ids), np.array(hits.scores, np.float32))

    def as_typed(self, queries: Sequence[Record], depth: int | None = None) -> list[Ranked]:
        """BM25 for each query's own text. It is searched once for each depth."""
        depth = depth or self.k
        new = [query for query in queries if (query.id, depth) not in self._typed]
        found = self.search([Request(query, query.text) for query in new], depth)
        self._typed.update(zip(((query.id, depth) for query in new), found, strict=True))
        return [self._typed[query.id, depth] for query in queries]

    def hits(self, rankings: Iterable[Ranked]) -> list[Hits]:
        """A ranking's retrieved set is its top k, and not everything that shares a word with the query."""
        tops = [_top(ranked.numbers, self.k) for ranked in rankings]
        return [_NumberedHits(numbers, self._all_ids()) for numbers in tops]

    def visible(self, query: Record, numbers: np.ndarray) -> np.ndarray:
        """Whether the backend would let the query find each item."""
        from qrl_plugins.search.boolean.store import last_day

        allowed = ~np.isin(numbers, self.numbers(query.excluded)) if query.excluded else np.ones(len(numbers), bool)
        if query.date and getattr(self.backend, "dates", False):
            allowed &= self._days.take(numbers, mode="clip") <= last_day(query.date)
        return allowed

    @cached_property
    def corpus(self) -> np.ndarray:
        """The numbers of the corpus's items, in its order."""
        return self.numbers(item.id for item in self._job.corpus.read())

    @cached_property
    def _days(self) -> np.ndarray:
        """Each item's day by its number. The last entry is 0, which stands for any item that the corpus lacks."""
        from qrl_plugins.search.boolean.store import first_day

        days = np.zeros(self.corpus.max(initial=0) + 2, np.int32)
        days[self.corpus] = [first_day(item.date) for item in self._job.corpus.read()]
        return days

    def _all_ids(self) -> np.ndarray:
        if added := len(self._numbers) - len(self._ids):
            self._ids = np.r_[self._ids, np.array(list(islice(reversed(self._numbers), added))[::-1], object)]
        return self._ids
