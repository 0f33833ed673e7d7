"""Scoring whole groups of rewrites as arrays, where the backend and every reward can."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from qrl.core.errors import TrainingError, blaming
from qrl.core.groups import GroupHits, GroupRanking, GroupRequest, GroupReward, GroupSample, GroupScore
from qrl.core.scores import Scores
from qrl.task.searchers import OpenBackend


@dataclass(frozen=True)
class GroupScorer:
    """Adds up a side's rewards in the same order as `Scorer` does, so that the two agree to the last bit."""

    search: OpenBackend
    language: str
    rewards: Mapping[str, tuple[float, GroupReward]]
    """Each reward by name, with its weight."""
    format_reward: float
    relevant: Callable[[str], Mapping[str, float]]

    def score(self, requests: Sequence[GroupRequest]) -> Scores | None:
        """Returns None if the backend cannot search these groups together."""
        if not requests or (found := self._search(requests)) is None:
            return None
        records = [request.record for request in requests]
        samples = [GroupSample(r, hits, self.relevant(r.id)) for r, hits in zip(records, found, strict=True)]
        importance = np.repeat([record.weight for record in records], [len(hits.rankings) for hits in found])
        totals = self.format_reward * importance.astype(float)
        parts: dict[str, list[np.ndarray]] = defaultdict(list, format=[np.full(len(totals), self.format_reward)])
        for name, (weight, reward) in self.rewards.items():
            for score in _call_reward(name, reward, samples):
                parts[name].append(score.values)
                for part, values in score.parts.items():
                    parts[f"{name}/{part}"].append(values)
            values = np.concatenate(parts[name], dtype=float)
            if not (finite := np.isfinite(values)).all():
                raise TrainingError(f"the reward '{name}' returned {values[~finite][0]}")
            totals += weight * values * importance
        return Scores(totals, {name: fmean(np.concatenate(arrays).tolist()) for name, arrays in parts.items()})

    def _search(self, requests: Sequence[GroupRequest]) -> list[GroupHits] | None:
        if (ranking := self.search.ability(GroupRanking)) is None:
            return None
        # As with single searches, a backend need not know about the items that a query excludes.
        depth = max(reward.depth for _, reward in self.rewards.values())
        depth += max(len(request.record.excluded) for request in requests)
        with blaming("backend", name := self.search.backend.name):
            if (found := ranking.rank_groups(requests, self.language, depth)) is None:
                return None
        if [len(hits.rankings) for hits in found] != [len(request.weights) for request in requests]:
            raise TrainingError(f"the backend '{name}' did not return one ranking for each rewrite of each group")
        return [hits.without(request.record.excluded) for request, hits in zip(requests, found, strict=True)]


def _call_reward(name: str, reward: GroupReward, samples: Sequence[GroupSample]) -> Sequence[GroupScore]:
    with blaming("reward", name):
        scores = list(reward.score_groups(samples))
    if [np.shape(score.values) for score in scores] != [(len(sample.hits.rankings),) for sample in samples]:
        raise TrainingError(f"the reward '{name}' did not return one value for each rewrite of each group")
    return scores
