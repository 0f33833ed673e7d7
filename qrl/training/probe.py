"""Trying a side's rewards before training, to see whether they tell one rewrite from another."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from qrl.core.settings import Sampling
from qrl.core.types import FormatError, Record, Score, SideName
from qrl.runs.rewrite_store import open_model
from qrl.task.scoring import Scorer
from qrl.task.task import Rewrites, Task

INPUTS = 8
TRIES = 6


@dataclass(frozen=True)
class Probe:
    prompt: list[dict[str, str]]
    samples: list[dict[str, object]]
    varied: float
    """The share of the inputs whose samples did not all tie."""


def probe(task: Task, side: SideName, sample: bool) -> Probe:
    """Score the base model's samples, or else a few of each input's own words. Words stand in for a frozen side too."""
    settings, rng = task.recipe.sides[side], random.Random(0)
    frozen = {name: task.given(name) or _own_words(task, name) for name in task.recipe.sides if "item" in (name, side)}
    inputs = task.rl_inputs(side)
    records = task.shown(side, rng.sample(inputs, min(INPUTS, len(inputs))), frozen.get("item", {}))
    prompts = [settings.generator.render(record, side) for record in records]
    if sample:
        how = Sampling(temperature=settings.train.temperature)
        with open_model(task.recipe, task.recipe.model_of(side), side, how) as complete:
            completions = complete([prompt for prompt in prompts for _ in range(TRIES)], range(TRIES * len(prompts)))
    else:
        typed = (" ".join(_some(_words(record), n, rng)) for record in records for n in range(TRIES))
        rewrites = map(settings.generator.read, typed)
        completions = ["" if isinstance(each, FormatError) else settings.generator.write(each) for each in rewrites]
    pairs = list(zip((record.id for record in records for _ in range(TRIES)), completions, strict=True))
    rewards = [each.value if isinstance(each, Score) else None for each in Scorer(task, side, frozen)(pairs)]
    groups = [set(rewards[start : start + TRIES]) - {None} for start in range(0, len(rewards), TRIES)]
    widest = TRIES * max(range(len(groups)), key=lambda group: len(groups[group]))
    shown = dict(zip(pairs[widest : widest + TRIES], rewards[widest : widest + TRIES], strict=True))
    samples: list[dict[str, object]] = [
        {"id": key, "completion": text, "reward": reward} for (key, text), reward in shown.items()
    ]
    return Probe(prompts[0].messages(), samples, fmean(len(group) > 1 for group in groups))


def _words(record: Record) -> list[str]:
    words = re.findall(r"\w+", record.text)
    return [word for word in words if len(word) > 3] or words


def _some(words: Sequence[str], attempt: int, rng: random.Random) -> list[str]:
    return rng.sample(words, min(len(words), 1 + attempt // 4))


def _own_words(task: Task, side: SideName) -> Rewrites:
    read = task.recipe.sides[side].generator.read
    rewrites = {record.id: read("\n".join(_words(record)[:12])) for record in task.inputs(side)}
    return {key: each for key, each in rewrites.items() if not isinstance(each, FormatError)}
