"""Suggesters offer the candidates that a policy builds a rewrite from."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from qrl.core.explanations import Explanation
from qrl.core.types import Candidate, Corpus, Judgments, Record, Rewrite, SideName, Suggest
from qrl.encoding.encoder import Encoder
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin, Sharing
from qrl.hooks.searcher import Searcher

Suggestions = Mapping[str, Sequence[Candidate]]
"""One input's candidates, by the name of the suggester that offered them."""


@dataclass(frozen=True)
class FitJob(Sharing):
    """What a suggester may learn from. It holds no validation or evaluation label."""

    side: SideName
    language: str
    items: Corpus
    queries: Sequence[Record]
    """The training queries."""
    judgments: Judgments
    encoder: Encoder
    folder: Path
    """An empty folder for the suggester's state, which is kept in the run."""
    backend: Backend | None = None
    """The recipe's backend, for its options."""
    rewarding: Collection[str] = ()
    """If a suggester is `cross_fitted`, the ids of the training queries that will reward the items."""


@dataclass(frozen=True)
class SuggesterContext:
    """What a fitted suggester works with. All of it is available after the run's data files have gone."""

    side: SideName
    language: str
    folder: Path
    """The state that `fit` saved."""
    corpus: Corpus
    """What the side searches: for queries the items with their frozen rewrites, and for items the training queries."""
    search: Searcher
    """The recipe's backend, over `corpus`."""
    encoder: Encoder
    """The run keeps a copy of it if any suggester's `fit` has used it."""
    count: int
    """How many candidates a prompt shows."""
    earlier: Callable[[], Sequence[Suggestions]]
    """For each input of the batch that is being asked about, what the suggesters listed before this one offered."""


@runtime_checkable
class Annotating(Protocol):
    """The ability of an opened suggester to give numbers for every candidate, whichever suggester offered it."""

    def annotate(self, records: Sequence[Record], texts: Sequence[Sequence[str]]) -> Sequence[Mapping[str, np.ndarray]]:
        """For each input, named arrays with a value for each of its `texts`. It follows their suggestions."""


@runtime_checkable
class Explaining(Protocol):
    """The ability of an opened suggester to account for a rewrite, which a generator with a rule needs."""

    def explain(self, record: Record, rewrite: Rewrite) -> Explanation: ...


@runtime_checkable
class Revising(Protocol):
    """The ability of an opened suggester to correct a selector's finished rewrite, though not its samples."""

    def revise(self, record: Record, rewrite: Rewrite) -> Rewrite: ...


class Suggester(Plugin):
    """Offers candidates for each input: words, phrases or clauses, with the numbers that support them.

    An input's candidates must not depend on its own judgments. Otherwise training inputs would look easier than
    unseen ones, and the policy would learn to trust evidence that it will not have.
    """

    kind = "suggester"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The languages that its candidates suit, or None for any."""
    sides: ClassVar[tuple[SideName, ...]] = ("query", "item")
    cross_fitted: ClassVar[bool] = False
    """Whether it offers an item the words of the queries that want it. A third of the training queries is then set
    aside to give the rewards, and it must not use their judgments for an item that is `in_training`."""
    searches: ClassVar[bool] = True
    """Whether it uses `SuggesterContext.search`, so that a bundle needs the backend's index."""
    encodes: ClassVar[bool] = True
    """Whether it may use `SuggesterContext.encoder`, so that a bundle needs the run's copy of that."""
    label: ClassVar[str | None] = None
    """A few words that tell a reader where its candidates come from. By default its name is shown."""

    def fit(self, job: FitJob) -> None:
        """Learn from the training data and save the result in `job.folder`. A run calls this once."""

    @abstractmethod
    def open(self, context: SuggesterContext) -> Suggest:
        """Load the saved state. This is called again whenever the items' rewrites change."""
