"""Trying a side's rewards before training, to see whether they tell one rewrite from another."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from qrl.core.settings import Sampling
from qrl.core.types import FormatError, Prompt, Record, Rewrite, Rewrites, Score, SideName
from qrl.runs.rewrite_store import well_formed
from qrl.task.scoring import Scorer
from qrl.task.sides import Sides
from qrl.task.task import Task

INPUTS = 8
TRIES = 6


@dataclass(frozen=True)
class Probe:
    """A few scored rewrites of one input, and how often rewards varied among all the inputs that were tried."""

    prompt: Prompt | None
    samples: list[dict[str, object]]
    varied: float
    """The share of the inputs whose samples did not all tie."""


def probe(sides: Sides, name: SideName, sample: bool) -> Probe:
    """Score the base model's samples, or else a few of each input's own words.

    The other side has no trained rewrites yet, so its inputs' own words stand in for those.
    """
    task, rng = sides.task, random.Random(0)
    settings, inputs = task.recipe.sides[name], task.rl_inputs(name)
    needed = [other for other in task.recipe.sides if "item" in (other, name)]
    frozen = {other: task.initial_rewrites(other) or _own_words(task, other) for other in needed}
    side = sides.context(name, lambda: frozen.get("item"))
    records = rng.sample(inputs, min(INPUTS, len(inputs)))
    attempts = [(record, attempt) for record in records for attempt in range(TRIES)]
    if sample:
        sampling = Sampling(temperature=settings.train.temperature)
        with settings.policy.load(side, task.recipe.model_of(name), sampling) as rewrite:
            # An input's seed follows from its id, so each attempt gets an id of its own.
            rewrites = list(rewrite([replace(record, id=f"{record.id}/{attempt}") for record, attempt in attempts]))
    else:
        typed = (" ".join(_some(_words(record), 1 + attempt // 4, rng)) for record, attempt in attempts)
        rewrites = list(map(side.generator.from_user_input, typed))

    pairs = list(zip((record.id for record, _ in attempts), rewrites, strict=True))
    rewards = [
        result.value if isinstance(result, Score) else None for result in Scorer(task, name, frozen).score(pairs)
    ]
    groups = [set(rewards[start : start + TRIES]) - {None} for start in range(0, len(rewards), TRIES)]
    widest = TRIES * max(range(len(groups)), key=lambda group: len(groups[group]))
    shown = dict(zip(pairs[widest : widest + TRIES], rewards[widest : widest + TRIES], strict=True))

    def completion(rewrite: Rewrite | FormatError) -> str:
        return rewrite.completion if isinstance(rewrite, FormatError) else side.generator.write(rewrite)

    samples: list[dict[str, object]] = [
        {"id": key, "completion": completion(rewrite), "reward": reward} for (key, rewrite), reward in shown.items()
    ]
    return Probe(settings.policy.prompt(side, records[0]), samples, fmean(len(group) > 1 for group in groups))


def _words(record: Record) -> list[str]:
    words = re.findall(r"\w+", record.text)
    return [word for word in words if len(word) > 3] or words


def _some(words: Sequence[str], count: int, rng: random.Random) -> list[str]:
    return rng.sample(words, min(len(words), count))


def _own_words(task: Task, side: SideName) -> Rewrites:
    generator = task.recipe.sides[side].generator
    if side not in task.recipe.trained_sides() or task.recipe.backend.ranks_item_text:
        return {record.id: generator.unchanged(record, side) for record in task.inputs(side)}
    read = generator.from_user_input
    return well_formed((record.id, read("\n".join(_words(record)[:12]))) for record in task.inputs(side))
