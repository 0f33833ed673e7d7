"""Counting the terms of thousands of records at once, as an analyzer would find them one record at a time.

An analyzer makes a Python string of every word that it finds. Here Arrow splits the texts at ASCII's spaces and
punctuation, and the analyzer sees each distinct piece once.

Arrays pass to and from Arrow as buffers, because `pa.array` and `to_numpy` import pandas where it is installed, which
takes longer than indexing a small corpus.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from tantivy import TextAnalyzer

from qrl_plugins.search.boolean.schema import STEMS, WORDS

_ASCII_WORDS = bytes(ord(chr(n).lower() if chr(n).isalnum() else " ") if n < 128 else n for n in range(256))


class Counts(NamedTuple):
    """How often each record has each term. The matrix has a row for each record and a column for each term."""

    terms: pa.Array
    matrix: sparse.csr_array

    @classmethod
    def of_lines(cls, texts: Sequence[str]) -> Self:
        """Each line of a record's text is one term."""
        return cls._of_lists(pc.split_pattern(_strings(texts), "\n"))

    @classmethod
    def of_pieces(cls, texts: Sequence[str]) -> Self:
        """The terms are the pieces of each record's text, from which come its `words` and `stems`."""
        return cls._of_lists(pc.ascii_split_whitespace(_strings(texts, _ASCII_WORDS)))

    def beside(self, other: "Counts") -> "Counts":
        """The terms of both, which may repeat until they are made words or stems."""
        return Counts(pa.concat_arrays([self.terms, other.terms]), sparse.hstack([self.matrix, other.matrix], "csr"))

    def words(self) -> "Counts":
        return self._analyzed(WORDS)

    def stems(self) -> "Counts":
        return self._analyzed(STEMS)

    def _analyzed(self, analyzer: TextAnalyzer) -> "Counts":
        # A piece in ASCII is already a word, with one stem. Any other may be several words, or none.
        is_word = pc.ascii_is_alnum(self.terms)
        words = self.terms.filter(is_word)
        if analyzer is not WORDS:
            words = _strings(analyzer.analyze(" ".join(words.to_pylist())))
        others = [analyzer.analyze(piece) for piece in self.terms.filter(pc.invert(is_word)).to_pylist()]
        found = pa.concat_arrays([words, _strings(chain.from_iterable(others))]).dictionary_encode()
        mask = np.from_dlpack(is_word.cast(pa.uint8())) > 0
        pieces = np.concatenate([np.flatnonzero(mask), np.flatnonzero(~mask).repeat(list(map(len, others)) or 0)])
        entries = np.ones(len(pieces), np.int32), (pieces.astype(np.int32), _numbers(found.indices))
        terms_of_pieces = sparse.csr_array(entries, (len(self.terms), len(found.dictionary)))
        return Counts(found.dictionary, self.matrix @ terms_of_pieces)

    @classmethod
    def _of_lists(cls, lists: pa.Array) -> Self:
        found = lists.flatten().dictionary_encode()
        parts = np.ones(len(found), np.int32), _numbers(found.indices), _numbers(lists.offsets)
        return cls(found.dictionary, sparse.csr_array(parts, (len(lists), len(found.dictionary))))


def _strings(texts: Iterable[str], table: bytes | None = None) -> pa.Array:
    """Return the texts as an Arrow array, with their bytes translated by `table`."""
    encoded = list(map(str.encode, texts))
    offsets, letters = np.cumsum([0, *map(len, encoded)]), b"".join(encoded)
    buffers = map(pa.py_buffer, (offsets, letters.translate(table) if table else letters))
    return pa.LargeStringArray.from_buffers(len(encoded), *buffers)


def _numbers(values: pa.Array) -> np.ndarray:
    return np.from_dlpack(values).astype(np.int32)
