"""The seam where everything meets: score a batch of (input id, completion) for one stage."""

import gc
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from numbers import Real

from qrl.core.errors import Outage, TrainingError, UserError, blaming
from qrl.core.jobs import RewardContext
from qrl.core.types import (
    Corpus,
    FormatError,
    Hits,
    Judgments,
    Outcome,
    Request,
    RewardFn,
    Sample,
    Score,
    Search,
    SideName,
    Unscorable,
)
from qrl.hooks.backend import Backend
from qrl.hooks.reward import Reward
from qrl.task.task import Rewrites, Task

OTHER: Mapping[SideName, SideName] = {"query": "item", "item": "query"}


def open_search(backend: Backend, corpus: Corpus) -> Search:
    """The backend's search, with its faults under its name."""
    backend.require_installed()
    with blaming("backend", backend.name):
        search = backend.open(corpus)

    def checked(requests: Sequence[Request]) -> Sequence[Hits | Unscorable]:
        with blaming("backend", backend.name):
            found = list(search(requests))
        if len(found) != len(requests):
            raise TrainingError(
                f"the backend '{backend.name}' returned {len(found)} results for {len(requests)} requests"
            )
        return found

    return checked


@contextmanager
def _without_collection() -> Iterator[None]:
    """So many new objects would set off collections that each walk the whole index."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Scorer:
    """Parses, searches and rewards one side's completions, with `rewrites` frozen as the stage began."""

    @_without_collection()
    def __init__(self, task: Task, side: SideName, rewrites: Mapping[SideName, Rewrites]) -> None:
        self._side = side
        self._settings = settings = task.recipe.sides[side]
        corpus = task.corpus(OTHER[side], rewrites.get(OTHER[side]))
        self._search = open_search(task.recipe.backend, corpus)
        self._lookup = cache(lambda: {record.id: record for record in corpus.read()})
        stage = RewardContext(
            side, task.inputs(side), rewrites.get(side, {}), corpus, self._search, task.training_judgments
        )
        self._grades: dict[str, tuple[Reward, RewardFn]] = {}
        for index, reward in enumerate(settings.reward):
            with blaming("reward", reward.name):
                logged = f"{reward.name}_{index}" if reward.name in self._grades else reward.name
                self._grades[logged] = reward, reward.prepare(stage)
        first = settings.reward[0]
        self._bonus = first.format_reward if settings.format_reward is None else settings.format_reward
        self.penalty = first.format_penalty if settings.format_penalty is None else settings.format_penalty
        self._records = task.queries if side == "query" else {item.id: item for item in task.items}
        self._relevant = cache(
            (lambda key: task.judgments.get(key, {}))
            if side == "query"
            else (lambda key: _Wanting(key, task.training_judgments))
        )

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Outcome]:
        return self._score(pairs)[0]

    @_without_collection()
    def _score(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Outcome], bool]:
        """The outcomes, and whether any is a score for a search that ran."""
        outcomes: dict[tuple[str, str], Outcome] = {}
        asked, requests, generator = [], [], self._settings.generator
        with blaming("generator", generator.name):
            parse, records = generator.parse, self._records
            for pair in dict.fromkeys(pairs):
                if (record := records.get(pair[0])) is None:
                    raise UserError(f"the data has no {self._side} with the id '{pair[0]}'")
                if isinstance(parsed := parse(pair[1]), FormatError):
                    outcomes[pair] = Score(self.penalty, {"format": self.penalty}, parsed.reason)
                else:
                    asked.append(pair)
                    requests.append(Request(record, parsed))

        searched, samples = [], []
        for pair, (record, rewrite), hits in zip(asked, requests, self._search(requests), strict=True):
            if isinstance(hits, Unscorable):
                outcomes[pair] = hits
            else:
                searched.append(pair)
                samples.append(Sample(record, rewrite, hits, self._relevant(record.id), self._lookup))

        graded = self._combine([_checked(reward, grade, samples) for reward, grade in self._grades.values()])
        outcomes.update(zip(searched, graded, strict=True))
        answered = any(
            isinstance(each, Score) and not one.hits.rejected for each, one in zip(graded, samples, strict=True)
        )
        return [outcomes[pair] for pair in pairs], answered

    def patiently(self, pairs: Sequence[tuple[str, str]]) -> list[Outcome]:
        """For training. While nothing can be scored, ask again rather than spend a step on it."""
        patience = self._settings.train.patience
        for _ in range(patience):
            outcomes, answered = self._score(pairs)
            failed = [each.reason for each in outcomes if isinstance(each, Unscorable)]
            if answered or not failed:
                return outcomes
        raise Outage(
            f"nothing could be scored in {patience} tries ({failed[0]}). Run the same command when the service is back"
        )

    def _combine(self, columns: Sequence[Sequence[Outcome]]) -> list[Outcome]:
        """Add each reward's column of outcomes by its weight."""
        totals: list[Outcome] = [Score(self._bonus, {"format": self._bonus}) for _ in columns[0]]
        for (name, (reward, _)), column in zip(self._grades.items(), columns, strict=True):
            weight, label = reward.weight, cache(partial("{}/{}".format, name))
            for row, (total, outcome) in enumerate(zip(totals, column, strict=True)):
                if isinstance(outcome, Unscorable):
                    totals[row] = outcome
                elif isinstance(total, Score):
                    total.value += weight * outcome.value
                    total.parts[name] = outcome.value
                    for part, value in outcome.parts.items():
                        total.parts[label(part)] = float(value)
        return totals


def _checked(reward: Reward, grade: RewardFn, samples: Sequence[Sample]) -> list[Outcome]:
    with blaming("reward", reward.name):
        graded = list(grade(samples)) if samples else []
    if len(graded) != len(samples):
        raise TrainingError(f"the reward '{reward.name}' returned {len(graded)} values for {len(samples)} samples")
    outcomes: list[Outcome] = []
    for sample, each in zip(samples, graded, strict=True):
        outcome = each if isinstance(each, (Score, Unscorable)) else Score(each)
        if isinstance(outcome, Score):
            if not isinstance(value := outcome.value, (float, Real)) or not math.isfinite(value):
                raise TrainingError(f"the reward '{reward.name}' returned {value!r} for '{sample.record.id}'")
            outcome.value = float(value)
        outcomes.append(outcome)
    return outcomes


class _Wanting(Mapping[str, float]):
    """The training queries that want an item. Few rewards list them, so they are found only when asked for."""

    def __init__(self, item: str, judgments: Judgments) -> None:
        self._item, self._judgments = item, judgments

    def __getitem__(self, query: str) -> float:
        return self._judgments[query][self._item]

    def __iter__(self) -> Iterator[str]:
        return iter(self._queries)

    def __len__(self) -> int:
        return len(self._queries)

    @cached_property
    def _queries(self) -> list[str]:
        return [query for query, grades in self._judgments.items() if self._item in grades]
