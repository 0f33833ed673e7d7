"""Baselines are the systems that a trained rewriter is compared with."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from qrl.core.types import Corpus, Hits, Judgments, Record, Unscorable
from qrl.encoding.encoder import Encoder
from qrl.hooks.base import Plugin, Sharing
from qrl.hooks.searcher import Searcher


@dataclass(frozen=True)
class BaselineJob(Sharing):
    """The evaluation queries to answer, and the labelled queries that a baseline may be tuned on."""

    queries: Sequence[Record]
    train: Sequence[Record]
    """The training and validation queries."""
    judgments: Judgments
    """The judgments of `train` alone."""
    corpus: Corpus
    search: Searcher
    """The recipe's backend, over `corpus`."""
    encoder: Encoder
    """The query side's sentence encoder."""


class Baseline(Plugin):
    """Answers the evaluation queries without the trained policy."""

    kind = "baseline"

    @abstractmethod
    def retrieve(self, job: BaselineJob) -> Sequence[Hits | Unscorable] | None:
        """The hits for each of `job.queries`, or None if it cannot run on this data, as when nothing can tune it."""
