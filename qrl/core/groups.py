"""The optional abilities by which a backend and a reward handle a whole group of rewrites as arrays.

Training uses them when the backend and all of the side's rewards have them. They must give exactly what searching and
scoring each rewrite would give.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from qrl.core.types import Record


class GroupRequest(NamedTuple):
    """The searches of one input. Each row of `weights` stands for the rewrite that its language composes from it."""

    record: Record
    parts: Sequence[str]
    weights: np.ndarray


class GroupHits(NamedTuple):
    """The first hits of each rewrite of a group."""

    ids: Sequence[str]
    """The distinct ids that the rankings refer to."""
    rankings: np.ndarray
    """A row for each rewrite, which lists positions in `ids`, best first. A row with fewer hits ends in -1s."""

    def without(self, excluded: Collection[str], k: int | None = None) -> "GroupHits":
        """The first `k` hits of each rewrite that are not in `excluded`."""
        if not excluded or set(excluded).isdisjoint(self.ids):
            return GroupHits(self.ids, self.rankings[:, :k])
        dropped = np.array([*(key in excluded for key in self.ids), True])[self.rankings]
        order = np.argsort(dropped, axis=1, kind="stable")[:, :k]
        return GroupHits(self.ids, np.take_along_axis(np.where(dropped, -1, self.rankings), order, axis=1))


class GroupSample(NamedTuple):
    """What a reward sees of one group."""

    record: Record
    hits: GroupHits
    relevant: Mapping[str, float]


class GroupScore(NamedTuple):
    """A reward for each rewrite of a group, and named parts of the same length, whose means are logged."""

    values: np.ndarray
    parts: Mapping[str, np.ndarray] = {}


@runtime_checkable
class GroupRanking(Protocol):
    """The ability of an opened backend to search all the rewrites of a group at once."""

    def rank_groups(self, requests: Sequence[GroupRequest], language: str, depth: int) -> Sequence[GroupHits] | None:
        """The first `depth` hits that a search with each rewrite would give, or None if it cannot for `language`."""


@runtime_checkable
class GroupReward(Protocol):
    """The ability of a prepared reward that reads only the top of a ranking to score a whole group at once."""

    depth: int
    """How many hits it reads. It may be given more, or fewer if the backend fetches fewer."""

    def score_groups(self, samples: Sequence[GroupSample]) -> Sequence[GroupScore]: ...
