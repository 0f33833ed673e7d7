"""The seam where everything meets: score a batch of (input id, completion) for one stage."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from qrl.errors import TrainingError, UserError
from qrl.jobs import Stage
from qrl.plugin import Reward
from qrl.task import Rewrites, Task
from qrl.types import FormatError, Grade, Judgments, Outcome, Request, Sample, Score, SideName, Unscorable

OTHER: Mapping[SideName, SideName] = {"query": "item", "item": "query"}


class Scorer:
    """Parses, searches and rewards one side's completions, with `rewrites` frozen as the stage began."""

    def __init__(self, task: Task, side: SideName, rewrites: Mapping[SideName, Rewrites]) -> None:
        self._side = side
        self._settings = settings = task.recipe.sides[side]
        corpus = task.corpus(OTHER[side], rewrites.get(OTHER[side]))
        self._search = task.recipe.backend.open(corpus)
        stage = Stage(side, task.inputs(side), rewrites.get(side, {}), corpus, self._search, task.training_judgments)
        self._grades = [(reward, reward.prepare(stage)) for reward in settings.reward]
        first = settings.reward[0]
        self._bonus = first.format_reward if settings.format_reward is None else settings.format_reward
        self._penalty = first.format_penalty if settings.format_penalty is None else settings.format_penalty
        self._records = task.queries if side == "query" else {item.id: item for item in task.items}
        self._relevant = task.judgments if side == "query" else _transpose(task.training_judgments)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Outcome]:
        outcomes: dict[tuple[str, str], Outcome] = {}
        requests = {}
        for pair in dict.fromkeys(pairs):
            if pair[0] not in self._records:
                raise UserError(f"the data has no {self._side} with the id '{pair[0]}'")
            parsed = self._settings.generator.parse(pair[1])
            if isinstance(parsed, FormatError):
                outcomes[pair] = Score(self._penalty, {"format": self._penalty}, parsed.reason)
            else:
                requests[pair] = Request(self._records[pair[0]], parsed)

        samples = {}
        for (pair, request), hits in zip(requests.items(), self._search(list(requests.values())), strict=True):
            if isinstance(hits, Unscorable):
                outcomes[pair] = hits
            else:
                samples[pair] = Sample(request.record, request.rewrite, hits, self._relevant.get(pair[0], {}))

        batch = list(samples.values())
        columns = [_checked(reward, grade, batch) for reward, grade in self._grades]
        for pair, *row in zip(samples, *columns, strict=True):
            outcomes[pair] = self._combine(row)
        return [outcomes[pair] for pair in pairs]

    def _combine(self, row: Sequence[Outcome]) -> Outcome:
        total, parts = self._bonus, {"format": self._bonus}
        for index, (reward, outcome) in enumerate(zip(self._settings.reward, row, strict=True)):
            if isinstance(outcome, Unscorable):
                return outcome
            total += reward.weight * outcome.value
            name = f"{reward.name}_{index}" if reward.name in parts else reward.name
            parts |= {name: outcome.value} | {f"{name}/{part}": value for part, value in outcome.parts.items()}
        return Score(total, parts)


def _checked(reward: Reward, grade: Grade, samples: Sequence[Sample]) -> list[Outcome]:
    graded = grade(samples) if samples else []
    if len(graded) != len(samples):
        raise TrainingError(f"the reward '{reward.name}' returned {len(graded)} values for {len(samples)} samples")
    outcomes = [value if isinstance(value, Score | Unscorable) else Score(float(value)) for value in graded]
    for sample, outcome in zip(samples, outcomes, strict=True):
        if isinstance(outcome, Score) and not math.isfinite(outcome.value):
            raise TrainingError(f"the reward '{reward.name}' returned {outcome.value} for '{sample.record.id}'")
    return outcomes


def _transpose(judgments: Judgments) -> Judgments:
    by_item: dict[str, dict[str, int]] = defaultdict(dict)
    for query, grades in judgments.items():
        for item, grade in grades.items():
            by_item[item][query] = grade
    return by_item
