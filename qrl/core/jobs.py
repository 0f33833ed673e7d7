"""What the engine hands to plugins when it asks for work."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from qrl.core.settings import Lengths, Lora, Sampling, Training
from qrl.core.types import Complete, Corpus, Event, Judgments, Outcome, Prompt, Record, Rewrite, Search, SideName


@dataclass(frozen=True)
class RewardContext:
    """What a reward may prepare from. It holds no validation or evaluation label."""

    side: SideName
    inputs: Sequence[Record]
    """The side's training inputs."""
    rewrites: Mapping[str, Rewrite]
    """For the item side, every item's rewrite when the stage began."""
    corpus: Corpus
    """The frozen side, which `search` runs on."""
    search: Search
    judgments: Judgments


@dataclass(frozen=True)
class WarmStartJob:
    """What a warm start may build its targets from. It holds no validation or evaluation label."""

    side: SideName
    language: str
    """That of the side's generator."""
    inputs: Sequence[Record]
    items: Corpus
    """The items, with the rewrites that their side's warm start left in the index."""
    item_targets: Mapping[str, Rewrite]
    """The targets of the item side's warm start."""
    judgments: Judgments
    search: Callable[[], Search]
    """Opens the backend over `items`."""
    sample: Callable[[Sequence[Record], Sampling], Mapping[str, Rewrite]]
    """The well-formed rewrites of the side's base model."""
    reward: Callable[[Sequence[tuple[str, Rewrite]]], Sequence[Outcome]]
    """What the side's rewards give to (input id, rewrite) pairs. For the query side only."""
    suggest: Callable[[Record], Record]
    """A query with suggestions in its `feedback` field, even if its prompt shows none."""


@dataclass(frozen=True)
class Job:
    """Train `model`, and leave a Hugging Face folder at `out`."""

    model: str
    out: Path
    checkpoint: Path
    """Where the trainer keeps its own state. If that is there, the job goes on from it."""
    lengths: Lengths
    seed: int
    report: Callable[[Event], None]
    """Takes each step's event. The engine fills in its stage and side."""


@dataclass(frozen=True)
class SftJob(Job):
    examples: Sequence[tuple[Prompt, str]]
    epochs: float
    batch_size: int
    learning_rate: float
    lora: Lora | None

    def steps(self) -> int:
        return math.ceil(self.epochs * math.ceil(len(self.examples) / self.batch_size))


@dataclass(frozen=True)
class RlJob(Job):
    prompts: Mapping[str, Prompt]
    weights: Mapping[str, float]
    """Each input's weight, 1 on average. Where a group's rewards are standardised, it multiplies the advantages."""
    training: Training
    sampling: Sampling
    """How to decode for `validate`."""
    score: Callable[[Sequence[tuple[str, str]]], Sequence[Outcome]]
    """The scoring seam: (input id, completion) pairs to their outcomes."""
    validate: Callable[[Complete], float | None] | None
    """Scores the current weights on the validation split, higher being better. `out` gets the best."""
    validation_prompts: Sequence[Prompt]
    """What `validate` will ask to have completed."""
    extendable: bool
    """Leave a checkpoint at the last step, for a longer schedule to go on from."""
    record: Callable[[int, Sequence[tuple[str, str]], Sequence[Outcome]], None]
    """Keeps a step's sample of rollouts in the run folder."""

    def steps(self) -> int:
        return self.training.total_steps(len(self.prompts))


@dataclass(frozen=True)
class Entry:
    """A rewritten query or item."""

    id: str
    text: str
    rewrite: Rewrite
    terms: Sequence[str]
    """What the backend matches on."""


@dataclass(frozen=True)
class ExportJob:
    """Write files into the empty folder `out`. `items` is a stream, which can be read once."""

    out: Path
    items: Iterable[Entry]
    queries: Sequence[Entry]


@dataclass(frozen=True)
class Estimate:
    """A trainer's forecast for one side."""

    parameters: int
    memory: int
    """Peak bytes on the training device."""
    available_memory: int
    model_bytes: int
    checkpoint_bytes: int
    tokens_per_second: float
    """Forward passes only. A trained token costs about three."""
    prompt_tokens: float
    """The mean, without the beginning that all prompts share."""
    hardware: str
