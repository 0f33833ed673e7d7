"""What the engine hands to plugins when it asks them for work."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qrl.core.options import Options
from qrl.core.settings import Lengths, Lora, Sampling, Training
from qrl.core.types import (
    Complete,
    Corpus,
    Judgments,
    Outcome,
    Prompt,
    Record,
    Rewrite,
    Rewrites,
    Search,
    SideName,
    Watch,
)


@dataclass(frozen=True)
class RewardContext:
    """What a reward may prepare from at the start of a stage. It holds no validation or evaluation label."""

    side: SideName
    inputs: Sequence[Record]
    """The side's training inputs."""
    rewrites: Rewrites
    """For the item side, every item's rewrite when the stage began."""
    corpus: Corpus
    """The frozen side, which `search` runs on."""
    search: Search
    judgments: Judgments
    search_items: Search | None = None
    """For the item side, the backend over the items with their `rewrites`."""


@dataclass(frozen=True)
class Job:
    """A request to train `model`, and to leave the result in the folder `out`."""

    model: str
    out: Path
    checkpoint: Path
    """Where the trainer keeps its own state. If that exists, the job resumes from it."""
    lengths: Lengths
    seed: int
    report: Watch
    """Takes each step's event. The engine fills in its stage and side."""


@dataclass(frozen=True)
class SftJob(Job):
    """Supervised fine-tuning of a language model on (prompt, completion) pairs."""

    examples: Sequence[tuple[Prompt, str]]
    epochs: float
    batch_size: int
    learning_rate: float
    lora: Lora | None

    def steps(self) -> int:
        return math.ceil(self.epochs * math.ceil(len(self.examples) / self.batch_size))


@dataclass(frozen=True)
class RlJob(Job):
    """One RL stage of a language model."""

    prompts: Mapping[str, Prompt]
    weights: Mapping[str, float]
    """Each input's weight, 1 on average. Where a group's rewards are standardised, it multiplies the advantages."""
    training: Training
    sampling: Sampling
    """How to decode for `validate`."""
    score: Callable[[Sequence[tuple[str, str]]], Sequence[Outcome]]
    """Scores (input id, completion) pairs."""
    validate: Callable[[Complete], float | None] | None
    """Scores the current weights on the validation split, higher being better. `out` gets the best."""
    validation_prompts: Sequence[Prompt]
    """What `validate` will ask to have completed."""
    extendable: bool
    """Leave a checkpoint at the last step, for a longer schedule to go on from."""
    record: Callable[[int, Sequence[tuple[str, str]], Sequence[Outcome]], None]
    """Logs a few of a step's rollouts in the run folder."""

    def steps(self) -> int:
        return self.training.total_steps(len(self.prompts))


@dataclass(frozen=True)
class Entry:
    """A rewritten query or item."""

    id: str
    text: str
    rewrite: Rewrite
    terms: Sequence[str]
    """The index terms that the backend matches it on."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """For a query, the parameters of an exported search template, if its language has any."""


@dataclass(frozen=True)
class ExportJob:
    """A request to write files into the empty folder `out`. `items` is a stream, which can be read only once."""

    out: Path
    items: Iterable[Entry]
    queries: Sequence[Entry]
    sides: Sequence[SideName] = ("query", "item")
    """The sides that have rewrites. Any other has no entries."""
    language: str = "keywords"
    backend: Options | None = None
    """The recipe's backend, for its options."""
    read_items: Callable[[], Iterable[Record]] = tuple
    """Reads the items as they are in the data, with all their fields."""


@dataclass(frozen=True)
class Estimate:
    """A trainer's forecast of one language model's size and speed."""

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
    advice: str | None = None
    """What would need less memory, if the trainer knows that the run cannot fit. The run is then refused."""
