"""Backends run searches."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from qrl.core.types import (
    Corpus,
    Hits,
    Judgments,
    Record,
    Rewrite,
    Search,
    SideName,
)
from qrl.hooks.base import Plugin


class Backend(Plugin):
    """Searches one side with the other's rewrites."""

    kind = "backend"
    languages: ClassVar[tuple[str, ...]]
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    """The sides whose rewrites it uses. With `item`, it is also opened over the queries."""

    @abstractmethod
    def open(self, corpus: Corpus) -> Search: ...

    def metrics(self) -> Sequence[str]:
        """What evaluation reports. The first chooses the best checkpoint."""
        return ("f1", "precision", "recall", "ndcg@10")

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        """Other systems' hits for `queries`. They may be tuned on `train`, which is all that `judgments` covers."""
        return {}

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        """The relevant ids that no rewrite could find, once for each query that wants them, by reason."""
        known = {item.id for item in corpus.read()}
        return {"are missing from the corpus": [key for q in queries for key in judgments[q.id] if key not in known]}

    def open_terms(self) -> Callable[[Record, Rewrite], tuple[Rewrite, Sequence[str]]]:
        """Return what gives a rewrite as it may be shown or exported, with the terms that it is matched on."""
        return lambda record, rewrite: (rewrite, ())

    def requests_per_second(self) -> float | None:
        """The limit of the service that it calls, if any."""
        return None
