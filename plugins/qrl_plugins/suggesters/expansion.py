"""What the suggesters that score a corpus's stems have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qrl.api import Candidate, Record
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.lexicon import Lexicon
from qrl_plugins.search.sparse_rows import share_of_best, values_at

CONSIDERED = 200
"""How many of the words of a query's results are compared with its topic."""


@dataclass(frozen=True)
class Evidence:
    """What a suggester has found out for one input."""

    columns: np.ndarray
    """The lexicon's columns that it has anything to say of, in ascending order."""
    scores: np.ndarray
    numbers: Mapping[str, np.ndarray]
    """Each has a value for each of `columns`. Any other stem counts as 0."""
    overall: Mapping[str, float]
    """Numbers that are the same for all of the input's candidates."""
    typed: Sequence[str] = ()
    """Terms of the input that are offered with their stems' scores, whether or not they could be added to a query."""


class Expansions(ABC):
    """An opened suggester that offers its `count` best stems, and annotates every candidate with the same evidence."""

    def __init__(self, lexicon: Lexicon, count: int) -> None:
        self.lexicon, self._count = lexicon, count
        self._batch: list[Evidence] = []

    @abstractmethod
    def gather(self, records: Sequence[Record]) -> Iterable[Evidence]: ...

    def __call__(self, records: Sequence[Record]) -> list[list[Candidate]]:
        self._batch = list(self.gather(records))
        return list(map(self._offer, self._batch))

    def annotate(self, records: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        return list(map(self._annotate, self._batch, texts))

    def _offer(self, evidence: Evidence) -> list[Candidate]:
        best = ranking(evidence.scores * self.lexicon.addable[evidence.columns], self._count)
        texts = [*evidence.typed, *map(self.lexicon.spellings.__getitem__, evidence.columns[best].tolist())]
        typed = values_at(self.lexicon.columns_of(evidence.typed), evidence.columns, evidence.scores)
        return list(map(Candidate, texts, share_of_best(np.concatenate([typed, evidence.scores[best]])).tolist()))

    def _annotate(self, evidence: Evidence, texts: Sequence[str]) -> Mapping[str, np.ndarray]:
        wanted = self.lexicon.columns_of(texts)
        numbers = {name: values_at(wanted, evidence.columns, values) for name, values in evidence.numbers.items()}
        return numbers | {name: np.full(len(texts), value) for name, value in evidence.overall.items()}
