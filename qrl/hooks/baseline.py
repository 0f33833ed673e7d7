"""Baselines are the systems that a trained rewriter is compared with."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qrl.core.search import Searcher
from qrl.core.types import Corpus, Hits, Judgments, Record, Unscorable
from qrl.hooks.base import Plugin

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class BaselineJob:
    """The evaluation queries to answer, and the labelled queries that a baseline may be tuned on."""

    queries: Sequence[Record]
    train: Sequence[Record]
    """The training and validation queries."""
    judgments: Judgments
    """The judgments of `train` alone."""
    corpus: Corpus
    search: Searcher
    """The recipe's backend, over `corpus`."""
    _built: dict[object, Any] = field(default_factory=dict)

    def shared(self, build: Callable[["BaselineJob"], Shared]) -> Shared:
        """The result of `build(self)`, computed once for all the baselines that pass the same function."""
        if build not in self._built:
            self._built[build] = build(self)
        built: Shared = self._built[build]
        return built


class Baseline(Plugin):
    """Answers the evaluation queries without the trained policy."""

    kind = "baseline"

    @abstractmethod
    def retrieve(self, job: BaselineJob) -> Sequence[Hits | Unscorable] | None:
        """The hits for each of `job.queries`, or None if it cannot run on this data, as when nothing can tune it."""
