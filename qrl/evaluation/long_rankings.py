"""Holding and measuring thousands of hits for each of thousands of queries, in little memory and time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count

import numpy as np

from qrl.core.types import Hits, Unscorable

BATCH = 256
"""How many queries' ids are held as strings at once."""
SHORT = 100
"""A ranking of up to this many ids is left as it is."""
_BLIND_TO_THE_TAIL = ("precision", "recall", "f1", "ndcg", "mrr", "map", "workload")


def batches[Entry](entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    return (entries[start : start + BATCH] for start in range(0, len(entries), BATCH))


class IdTable:
    """Keeps one copy of each id, so that a hit takes four bytes in place of a string of its own and a score."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._ids = np.zeros(0, object)

    def compact(self, results: Sequence[Hits | Unscorable]) -> list[Hits | Unscorable]:
        """The same results without their scores. A backend's own subclass of `Hits` may be lazy, and is kept."""
        return [_CompactHits(hits, self) if type(hits) is Hits and len(hits.ids) > SHORT else hits for hits in results]

    def encode(self, ids: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self._numbers.__getitem__, ids), np.int32, len(ids))

    def decode(self, numbers: np.ndarray) -> list[str]:
        if len(self._ids) < len(self._numbers):
            self._ids = np.array(list(self._numbers), object)
        ids: list[str] = self._ids[numbers].tolist()
        return ids


class _CompactHits(Hits):
    def __init__(self, hits: Hits, table: IdTable) -> None:
        super().__init__(total=hits.total, rejected=hits.rejected, notes=hits._notes)
        self._table, self._numbers = table, table.encode(hits.ids)

    @property
    def ids(self) -> Sequence[str]:
        return self._table.decode(self._numbers)


def until_last_relevant(hits: Hits, relevant: Mapping[str, float], metrics: Sequence[str]) -> Hits:
    """The hits without those after the last relevant one, if none of the metrics can tell the difference."""
    of_sets = all(name in ("precision", "recall", "f1") for name in metrics)
    if of_sets or any(name.partition("@")[0] not in _BLIND_TO_THE_TAIL for name in metrics):
        return hits
    ids = hits.ids
    last = max(compress(count(1), map(relevant.__contains__, ids)), default=0)
    return Hits(ids[:last], hits.total)
