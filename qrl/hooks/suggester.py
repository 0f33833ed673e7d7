"""Suggesters offer the candidates that a policy builds a rewrite from."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from qrl.core.search import Searcher
from qrl.core.types import Corpus, Judgments, Record, SideName, Suggest
from qrl.hooks.base import Plugin


@dataclass(frozen=True)
class FitJob:
    """What a suggester may learn from. It holds no validation or evaluation label."""

    side: SideName
    language: str
    items: Corpus
    queries: Sequence[Record]
    """The training queries."""
    judgments: Judgments
    folder: Path
    """An empty folder for the suggester's state, which is kept in the run."""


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
    count: int
    """How many candidates a prompt shows."""


class Suggester(Plugin):
    """Offers candidates for each input: words, phrases or clauses, with the numbers that support them.

    An input's candidates must not depend on its own judgments. Otherwise training inputs would look easier than
    unseen ones, and the policy would learn to trust evidence that it will not have.
    """

    kind = "suggester"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The languages that its candidates suit, or None for any."""
    sides: ClassVar[tuple[SideName, ...]] = ("query", "item")

    def fit(self, job: FitJob) -> None:
        """Learn from the training data and save the result in `job.folder`. A run calls this once."""

    @abstractmethod
    def open(self, context: SuggesterContext) -> Suggest:
        """Load the saved state. This is called again whenever the items' rewrites change."""
