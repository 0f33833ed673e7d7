"""Policies are the trainable models that turn inputs into rewrites."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from math import inf
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qrl.core.explanations import Explanation
from qrl.core.scores import Scores
from qrl.core.settings import Sampling, Training
from qrl.core.types import (
    Candidate,
    FormatError,
    Group,
    Outcome,
    Prompt,
    Record,
    Rewrite,
    RewriteFn,
    Rewrites,
    SideName,
    Watch,
)
from qrl.encoding.encoder import DEFAULT_ENCODER, Encoder
from qrl.hooks.base import Plugin
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.suggester import Suggestions
from qrl.hooks.training import Sampler, Trainer, WarmStart
from qrl.io.hashing import digest

DEFAULT_SUGGESTIONS = 4
REMEMBERED_INPUTS = 60_000


class Preferences(NamedTuple):
    """The parts that one input's rewrite may have. It takes those with a positive score, and needs an infinite one."""

    parts: Sequence[str]
    scores: Sequence[float]


class ChosenPart(NamedTuple):
    """One term or keyword of a rewrite, with the names of the suggesters that offered it."""

    text: str
    weight: float
    """Its weight in a weighted language. In any other, the probability with which the model keeps it."""
    suggesters: Sequence[str]


@dataclass(frozen=True)
class SideContext:
    """One side's settings, with its suggesters opened over the frozen other side."""

    name: SideName
    generator: Generator
    language: Language
    warm_start: WarmStart
    training: Training
    trainer: Trainer
    sampler: Sampler
    seed: int
    suggesters: Sequence[str]
    """Their names."""
    suggest: Callable[[Sequence[Record]], Sequence[Suggestions]]
    """The suggesters are fitted and opened when this is first called."""
    annotate: Callable[[Sequence[Record], Sequence[Sequence[str]]], Sequence[Mapping[str, np.ndarray]]]
    """Given inputs and their candidates' texts, returns what the suggesters can say of all of those candidates."""
    search_key: Callable[[], str]
    """A hash of the backend and the suggesters' options, on which the suggestions depend."""
    revisits: bool
    """Whether the same inputs will come again, as in training. When serving they may not, and memory must stay flat."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Where a policy may keep what it has made of the suggestions, for as long as those stay the same."""
    explain: Callable[[Record, Rewrite], Explanation] = lambda record, rewrite: Explanation()
    """Returns the suggesters' account of a rewrite."""
    revise: Callable[[Record, Rewrite], Rewrite] = lambda record, rewrite: rewrite
    """Returns a rewrite as the suggesters have corrected it."""

    def rule_preferences(self, records: Sequence[Record]) -> list[Preferences]:
        """The choices of the rule that follows every suggester."""
        offered = (list(chain.from_iterable(suggestions.values())) for suggestions in self.suggest(records))
        return [
            Preferences([one.text for one in own], [inf if one.required else 1 if one.is_taken else -1 for one in own])
            for own in offered
        ]

    def by_rule(self, records: Sequence[Record]) -> list[Rewrite]:
        """That rule's rewrite of each input."""
        chosen = ((parts, [float(score > 0) for score in scores]) for parts, scores in self.rule_preferences(records))
        return [self.language.compose(parts, weights) for parts, weights in chosen]

    def without_suggestions(self) -> "SideContext":
        """A context that offers no candidates, for work that should not wait for the suggesters to be fitted."""
        return replace(
            self,
            suggest=lambda records: [{} for _ in records],
            annotate=lambda records, _: [{} for _ in records],
            memo={},
        )

    def best_candidates(self, records: Sequence[Record]) -> list[list[Candidate]]:
        """The few candidates that a prompt shows for each input. The suggesters take turns."""
        known = self.memo.setdefault("best candidates", {})
        if len(known) > REMEMBERED_INPUTS:
            known.clear()
        missing = {input_key(record): record for record in records if input_key(record) not in known}
        for key, suggestions in zip(missing, self.suggest(list(missing.values())), strict=True):
            distinct: dict[str, Candidate] = {}
            for candidate in filter(None, chain.from_iterable(zip_longest(*suggestions.values()))):
                distinct.setdefault(candidate.text, candidate)
            known[key] = list(distinct.values())[: self.generator.feedback or DEFAULT_SUGGESTIONS]
        return [known[input_key(record)] for record in records]


def input_key(record: Record) -> tuple[object, ...]:
    """All that an input's suggestions may depend on."""
    return record.text, record.date, record.excluded, record.in_training, *record.fields.items()


@dataclass(frozen=True)
class PolicyJob:
    """A request to train `model`, and to leave the result in the folder `out`."""

    side: SideContext
    model: str
    out: Path
    checkpoint: Path
    """Where the policy keeps its training state. If that exists, the job resumes from it."""
    seed: int
    report: Watch


@dataclass(frozen=True)
class StartJob(PolicyJob):
    """Stage 0: make the model that RL starts from."""

    inputs: Sequence[Record]
    """All of the side's training inputs."""
    lessons: Sequence[tuple[SideContext, Sequence[Record], Rewrites]]
    """Inputs and their warm-start targets. A model that both sides share has a lesson from each."""


@dataclass(frozen=True)
class StageJob(PolicyJob):
    """One RL stage. It cannot reach a validation or evaluation label, except as the one number from `validate`."""

    inputs: Sequence[Record]
    training: Training
    sampling: Sampling
    """How to decode for `validate`."""
    extendable: bool
    """Leave a checkpoint at the last step, for a longer schedule to resume from."""
    validation_inputs: Sequence[Record]
    """The inputs that `validate` will rewrite. If there are none, the stage keeps its last weights."""
    score: Callable[[Sequence[tuple[str, Rewrite | FormatError]]], Sequence[Outcome]]
    """Scores (input id, rewrite) pairs."""
    score_groups: Callable[[Sequence[Group]], Scores]
    """Scores groups of rewrites that share their parts. This is far quicker where the backend can do it."""
    validate: Callable[[RewriteFn], float]
    """Scores the current weights on the validation split. Higher is better."""
    record: Callable[[int, Sequence[tuple[str, str]], Sequence[Outcome]], None]
    """Logs a step's number with a few (input id, completion) pairs and their outcomes."""


@dataclass(frozen=True)
class Workload:
    """How much a run will ask of one side's policy."""

    model: str
    inputs: Sequence[Record]
    warm_start_inputs: int
    steps: int
    """RL steps in each round."""
    rounds: int
    corpus_words: Callable[[], int]
    """Counts the words of the items, by reading them all."""


@dataclass(frozen=True)
class Cost:
    """A policy's forecast for a `Workload`. Sizes are in bytes."""

    seconds: float
    memory: int
    available_memory: int
    model_bytes: int
    checkpoint_bytes: int
    hardware: str
    suggester_bytes: int = 0
    advice: str | None = None
    """What would need less memory, if the policy knows that the run cannot fit. The run is then refused."""


class Policy(Plugin):
    """A family of models that rewrite inputs. The engine treats every policy alike."""

    kind = "policy"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The languages that it can write, or None for any."""
    default_model: ClassVar[str | None] = None
    """The pretrained model that it starts from if the recipe names none."""

    @classmethod
    def side_defaults(cls, side: SideName, generator: type[Generator]) -> Mapping[str, Any]:
        """Defaults for the keys under `train` and `warm_start` of a side that has this policy."""
        return {}

    @classmethod
    def service_defaults(cls, side: SideName, generator: type[Generator]) -> Mapping[str, Any]:
        """The defaults under `train` and `policy` that differ on a service, where samples cost far more."""
        return {}

    def default_suggesters(
        self, side: SideName, generator: Generator, language: Language, judged: bool
    ) -> Sequence[Any]:
        """The side's suggesters if the recipe names none, each as a recipe would write it.

        `judged` says whether the side's rewards need judgments.
        """
        return ()

    def reads_suggestions(self, generator: Generator) -> bool:
        """Whether its rewrites depend on the suggesters. If so, the run keeps all that they need."""
        return True

    def check_inputs(self, side: SideName, generator: Generator, inputs: Sequence[Record]) -> None:
        """Raise `UserError` if the side's settings do not suit its inputs. No model has been loaded yet."""

    @abstractmethod
    def start(self, job: StartJob) -> None:
        """Write the model that RL starts from."""

    @abstractmethod
    def train(self, job: StageJob) -> None:
        """Run one RL stage, and write the weights that validated best."""

    @abstractmethod
    def load(self, side: SideContext, model: str, sampling: Sampling) -> AbstractContextManager[RewriteFn]:
        """Load a model for rewriting. The engine leaves the context before it loads another."""

    @abstractmethod
    def estimate(self, side: SideContext, workload: Workload) -> Cost:
        """Check that the model and the inputs are usable, and forecast the cost without training."""

    def input_hashes(self, side: SideContext, records: Sequence[Record], sampling: Sampling) -> list[str]:
        """For each input, a hash of all that its rewrite depends on besides the model. It keys the stored rewrite."""
        settings = digest(
            [self.fingerprint(), side.generator.fingerprint(), side.search_key(), sampling.model_dump(), side.seed]
        )
        keys = (
            [f"{settings} in training" if r.in_training else settings, r.text, dict(r.fields), r.date] for r in records
        )
        return [digest([key])[:12] for key in keys]

    def encoder(self, model: str, saved: Path | None, watch: Watch, caches: bool) -> Encoder:
        """The encoder of the side's suggesters and of the baselines. `saved` is the run's own copy, if it has one."""
        return Encoder(str(saved or DEFAULT_ENCODER), watch=watch, caches=caches)

    def guided(
        self, side: SideContext, inputs: Sequence[Record], score: Callable[[Sequence[Group]], Scores]
    ) -> RewriteFn | None:
        """The best rule over the same candidates, which evaluation calls `guided`. It may be tuned on `inputs`."""
        return None

    def preferences(self, side: SideContext, model: str, record: Record) -> Preferences:
        """How strongly `model` wants each part that it could choose. By default, the rule stands in for it."""
        return side.rule_preferences([record])[0]

    def chosen_parts(self, side: SideContext, model: str, records: Sequence[Record]) -> Sequence[Sequence[ChosenPart]]:
        """The parts of `model`'s rewrite of each input, for a reader. A policy that cannot tell lists none."""
        return [() for _ in records]

    def prompt(self, side: SideContext, record: Record) -> Prompt | None:
        """The prompt for an input, if the policy has prompts."""
        return None

    def plan(self, job: StartJob | StageJob) -> str | None:
        """Refuse a job that it could not run. Returns the external command that it would run, if there is one."""
        return None
