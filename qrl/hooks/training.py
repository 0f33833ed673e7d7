"""The plugins that train and run a language model."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import (
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)

from qrl.core.jobs import Estimate, RlJob, SftJob
from qrl.core.settings import Lengths, Sampling, Training
from qrl.core.types import (
    Complete,
    Corpus,
    Judgments,
    Outcome,
    Prompt,
    Record,
    Rewrite,
    Rewrites,
    SideName,
)
from qrl.hooks.base import Plugin
from qrl.hooks.searcher import Searcher
from qrl.io.hashing import file_digest


@dataclass(frozen=True)
class WarmStartJob:
    """What a warm start may build its targets from. It holds no validation or evaluation label."""

    side: SideName
    language: str
    """The name of the language that the side's generator writes."""
    inputs: Sequence[Record]
    items: Corpus
    """The items, with the rewrites that the item side has after its own warm start."""
    item_targets: Rewrites
    """The targets of the item side's warm start."""
    judgments: Judgments
    search: Callable[[], Searcher]
    """Returns the backend, opened over `items`."""
    sample: Callable[[Sequence[Record], Sampling], Rewrites]
    """Returns the well-formed rewrites of the side's base model."""
    reward: Callable[[Sequence[tuple[str, Rewrite]]], Sequence[Outcome]]
    """Scores (input id, rewrite) pairs with the side's rewards. It is for the query side only."""
    suggest: Callable[[Record], Sequence[str]]
    """Returns an input's best suggestions, even if its prompt shows none."""
    shows_suggestions: bool
    """Whether the side's prompts show those suggestions."""
    join: Callable[[Sequence[str]], Rewrite]
    """Returns the rewrite that is made of some suggestions."""
    by_rule: Callable[[Sequence[Record]], Sequence[Rewrite]]
    """Returns the rewrites of the rule that follows every suggester."""
    queries: Sequence[Record] = ()
    """The training queries."""


class WarmStart(Plugin):
    """Makes the targets of the supervised training that comes before RL."""

    kind = "warm_start"
    languages: ClassVar[tuple[str, ...] | None] = None
    sides: ClassVar[tuple[SideName, ...]] = ("query", "item")

    epochs: NonNegativeFloat = 2
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-4
    limit: PositiveInt | None = None
    """Learn from a seeded sample of this many inputs."""

    @abstractmethod
    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        """The target rewrite of each input that should be learnt from."""


class Trainer(Plugin):
    """Trains a language model."""

    kind = "trainer"

    @abstractmethod
    def fit(self, job: SftJob) -> None:
        """Run supervised fine-tuning, and write a Hugging Face folder at `job.out`."""

    @abstractmethod
    def train(self, job: RlJob) -> None:
        """Run one RL stage, and write a Hugging Face folder at `job.out`."""

    @abstractmethod
    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        """Check the model and the prompts, and forecast the cost, without loading weights."""

    def plan(self, job: RlJob | SftJob) -> str | None:
        """Refuse a job that it could not run. Returns the command that it would run, if there is one."""
        return None


class Sampler(Plugin):
    """Generates completions with a language model, outside training."""

    kind = "sampler"

    chunk: PositiveInt = 256
    """How many prompts it is given at once. An interruption loses at most this many completions."""

    @abstractmethod
    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        """Load `model`. A completion that reaches the token limit should be returned as `Truncated`."""

    def identify(self, model: str) -> object:
        """A JSON value that changes when `model` comes to stand for other weights. It keys the cached completions."""
        return [file_digest(path) for path in sorted(Path(model).glob("*")) if path.is_file()]

    def close(self, complete: Complete) -> None:
        """Release any resource that garbage collection of `complete` would not."""
