"""Scoring rewrites: search with each, then add up the side's rewards. Every trainer and policy meets here."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from numbers import Real
from typing import cast

from qrl.core.errors import Outage, TrainingError, UserError, blaming
from qrl.core.groups import GroupRequest, GroupReward
from qrl.core.jobs import RewardContext
from qrl.core.scores import Scores
from qrl.core.types import (
    FormatError,
    Group,
    Hits,
    Judgments,
    Outcome,
    Record,
    Request,
    RewardFn,
    Rewrite,
    Rewrites,
    Sample,
    Score,
    SideName,
    Unscorable,
)
from qrl.hooks.backend import Backend
from qrl.hooks.base import by_name
from qrl.task.group_scoring import GroupScorer
from qrl.task.task import OTHER, Task

Pair = tuple[str, Rewrite | FormatError]
"""An input's id, and what a policy made of that input."""


class Scorer:
    """Scores one side's rewrites against the other side, which is frozen at `rewrites`.

    It knows only the side's training inputs, so training cannot reach a held-out label. Validation and evaluation
    pass the `queries` that they may score instead. `backend` stands in for the recipe's.
    """

    def __init__(
        self,
        task: Task,
        side: SideName,
        rewrites: Mapping[SideName, Rewrites],
        queries: Sequence[Record] | None = None,
        backend: Backend | None = None,
    ) -> None:
        self._side, self._settings = side, task.recipe.sides[side]
        self._search = task.searcher(OTHER[side], rewrites.get(OTHER[side]), backend)
        self._reads_hits = any(reward.reads_hits for reward in self._settings.reward)
        corpus, judgments, search_items = self._search.corpus, task.splits.training_judgments, None
        if side == "item":
            judgments = task.splits.judgments_of(task.splits.rewarding)
            search_items = task.searcher(side, rewrites.get(side), backend)
        self._lookup = cache(lambda: {record.id: record for record in corpus.read()})
        own = rewrites.get(side, {})
        context = RewardContext(side, task.inputs(side), own, corpus, self._search, judgments, search_items)
        self._rewards: dict[str, tuple[float, RewardFn]] = {}
        for name, reward in by_name(self._settings.reward).items():
            with blaming("reward", name):
                self._rewards[name] = reward.weight, reward.prepare(context)

        first, bonus, penalty = self._settings.reward[0], self._settings.format_reward, self._settings.format_penalty
        self._bonus = first.format_reward if bonus is None else bonus
        self._penalty = first.format_penalty if penalty is None else penalty
        inputs = task.inputs(side) if queries is None else queries
        self._records = {record.id: record for record in inputs}
        self._relevant: Callable[[str], Mapping[str, float]] = (
            task.splits.judgments_of(inputs).__getitem__
            if side == "query"
            else cache(partial(_QueriesWanting, judgments))
        )
        self._together: GroupScorer | None = None
        if all(isinstance(fn, GroupReward) for _, fn in self._rewards.values()):
            rewards = cast(Mapping[str, tuple[float, GroupReward]], self._rewards)
            language = self._settings.generator.language
            self._together = GroupScorer(self._search, language, rewards, self._bonus, self._relevant)

    def score(self, pairs: Sequence[Pair]) -> list[Outcome]:
        return self._score(pairs)[0]

    def score_completions(self, pairs: Sequence[tuple[str, str]]) -> list[Outcome]:
        """Score (input id, completion) pairs, by parsing each with the side's generator."""
        generator = self._settings.generator
        with blaming("generator", generator.name):
            parsed = [(key, generator.parse(completion)) for key, completion in pairs]
        return self.score(parsed)

    def score_groups(self, groups: Sequence[Group]) -> Scores:
        """For training. Score each row of each group, in order, and all at once if the backend and rewards can."""
        if self._together:
            requests = [GroupRequest(self._record(key), parts, weights) for key, parts, weights in groups]
            if scores := self._together.score([request for request in requests if len(request.weights)]):
                return scores
        compose = self._settings.language.compose
        pairs = [(key, compose(parts, row)) for key, parts, weights in groups for row in weights.tolist()]
        return Scores.of(self.score_with_retries(pairs))

    def score_with_retries(self, pairs: Sequence[Pair]) -> list[Outcome]:
        """For training. While the service answers nothing at all, ask again instead of wasting the step."""
        patience = self._settings.train.patience
        for _ in range(patience):
            outcomes, answered = self._score(pairs)
            failures = [outcome.reason for outcome in outcomes if isinstance(outcome, Unscorable)]
            if answered or not failures:
                return outcomes
        raise Outage(
            f"nothing could be scored in {patience} tries ({failures[0]})."
            " Run the same command when the service is back"
        )

    def _score(self, pairs: Sequence[Pair]) -> tuple[list[Outcome], bool]:
        """The outcomes, and whether any is a score for a search that ran. Equal pairs are scored once."""
        rows: dict[Pair, int] = {}
        order = [rows.setdefault(pair, len(rows)) for pair in pairs]
        outcomes: dict[int, Outcome] = {}
        asked, requests = [], []
        for row, (key, rewrite) in enumerate(rows):
            record = self._record(key)
            if isinstance(rewrite, FormatError):
                outcomes[row] = Score(self._penalty * record.weight, {"format": self._penalty}, rewrite.reason)
            else:
                asked.append(row)
                requests.append(Request(record, rewrite))

        searched, samples = [], []
        found = self._search(requests) if self._reads_hits else [Hits()] * len(requests)
        for row, (record, rewrite), hits in zip(asked, requests, found, strict=True):
            if isinstance(hits, Unscorable):
                outcomes[row] = hits
            else:
                searched.append(row)
                samples.append(Sample(record, rewrite, hits, self._relevant(record.id), self._lookup))

        totals = self._add_rewards(samples)
        outcomes.update(zip(searched, totals, strict=True))
        answered = any(
            isinstance(total, Score) and not sample.hits.rejected for total, sample in zip(totals, samples, strict=True)
        )
        return [outcomes[row] for row in order], answered

    def _record(self, key: str) -> Record:
        if (record := self._records.get(key)) is None:
            raise UserError(f"there is no {self._side} with the id '{key}' to score")
        return record

    def _add_rewards(self, samples: Sequence[Sample]) -> list[Outcome]:
        """The format reward plus each reward by its weight, all times the input's weight."""
        totals: list[Outcome] = [Score(self._bonus * s.record.weight, {"format": self._bonus}) for s in samples]
        for name, (weight, reward) in self._rewards.items():
            part_name = cache(partial("{}/{}".format, name))
            for row, outcome in enumerate(_call_reward(name, reward, samples)):
                if isinstance(outcome, Unscorable):
                    totals[row] = outcome
                elif isinstance(total := totals[row], Score):
                    total.value += weight * outcome.value * samples[row].record.weight
                    total.parts[name] = outcome.value
                    for part, value in outcome.parts.items():
                        total.parts[part_name(part)] = float(value)
        return totals


def _call_reward(name: str, reward: RewardFn, samples: Sequence[Sample]) -> list[Outcome]:
    """Call a reward, and stop with its name if it does not give one finite number for each sample."""
    with blaming("reward", name):
        values = list(reward(samples)) if samples else []
    if len(values) != len(samples):
        raise TrainingError(f"the reward '{name}' returned {len(values)} values for {len(samples)} samples")
    outcomes = [value if isinstance(value, (Score, Unscorable)) else Score(value) for value in values]
    for sample, outcome in zip(samples, outcomes, strict=True):
        if isinstance(outcome, Score):
            if not isinstance(value := outcome.value, (float, Real)) or not math.isfinite(value):
                raise TrainingError(f"the reward '{name}' returned {value!r} for '{sample.record.id}'")
            outcome.value = float(value)
    return outcomes


class _QueriesWanting(Mapping[str, float]):
    """The training queries that an item is relevant to. Few rewards list them, so they are found only on demand."""

    def __init__(self, judgments: Judgments, item: str) -> None:
        self._judgments, self._item = judgments, item

    def __getitem__(self, query: str) -> float:
        return self._judgments[query][self._item]

    def __iter__(self) -> Iterator[str]:
        return iter(self._queries)

    def __len__(self) -> int:
        return len(self._queries)

    @cached_property
    def _queries(self) -> list[str]:
        return [query for query, grades in self._judgments.items() if self._item in grades]
