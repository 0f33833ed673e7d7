"""Backends run searches."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from qrl.core.types import (
    Corpus,
    Judgments,
    Record,
    Rewrite,
    Search,
    SideName,
)
from qrl.hooks.base import Plugin


class Backend(Plugin):
    """A search engine. It searches one side's records with the other side's rewrites."""

    kind = "backend"
    languages: ClassVar[tuple[str, ...]]
    """The languages of the rewrites that it can search with."""
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    """The sides whose rewrites it uses. With `item`, it is also opened over the training queries."""
    item_languages: ClassVar[tuple[str, ...] | None] = None
    """If only some of `languages` suit items, those. Both sides must then write the same one."""
    ranks_item_text: ClassVar[bool] = False
    """Whether an item's rewrite only adds to the score of its text. A query's suggesters then search the text alone."""
    existing_search: ClassVar[str] = "original"
    """The system that stands for the search which an export would change."""

    @abstractmethod
    def open(self, corpus: Corpus) -> Search:
        """Build or load an index. The engine opens each corpus and set of rewrites once, and shares the result."""

    def save_index(self, corpus: Corpus, folder: Path) -> None:
        """For a bundle, write to the new `folder` what `open` would otherwise build. It is then `corpus.indexes`."""

    def for_language(self, language: str) -> Self:
        """The backend with any defaults that depend on the language of the queries."""
        return self

    def for_suggesters(self, language: str) -> "Backend":
        """The backend that suggesters search, in training and whenever a query is rewritten."""
        return self

    def metrics(self) -> Sequence[str]:
        """The metrics that evaluation reports unless the recipe names others."""
        return ("f1", "precision", "recall", "ndcg@10")

    def primary_metric(self) -> str | None:
        """The metric that chooses checkpoints, if the backend's options name one."""
        return None

    def default_baselines(self, language: str) -> Sequence[Any]:
        """What rewrites in `language` are compared with by default, each as a recipe would write it."""
        return ()

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        """The relevant ids that no rewrite could find, by reason. An id is listed once for each query that wants it."""
        known = {item.id for item in corpus.read()}
        return {"are missing from the corpus": [key for q in queries for key in judgments[q.id] if key not in known]}

    def open_terms(self) -> Callable[[Record, Rewrite], tuple[Rewrite, Sequence[str]]]:
        """Return a function that removes anything blocked from a rewrite, and lists the rewrite's index terms."""
        return lambda record, rewrite: (rewrite, ())

    def requests_per_second(self) -> float | None:
        """The rate limit of the service that it calls, if it calls one."""
        return None

    def calls_service(self) -> bool:
        """Whether a search may leave this machine.

        If not, the server's page searches without asking, and a run searches again to say why an item is missed.
        """
        return True
