"""The probability that a searcher wants a word, by the corpus's counts and the query's other words."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

from qrl_plugins.search.typos import LetterModel
from qrl_plugins.search.word_usage import WordUsage

CONTEXT_WORDS = 4
"""How many words on each side of a word help to correct it."""


class Context(NamedTuple):
    """The words just before and after some words of a query, which are empty at its ends, and all those near."""

    before: str
    after: str
    others: Sequence[str]

    @classmethod
    def around(cls, words: Sequence[str], start: int, end: int) -> Self:
        before, after = words[max(0, start - CONTEXT_WORDS) : start], words[end : end + CONTEXT_WORDS]
        return cls(before[-1] if before else "", after[0] if after else "", [*before, *after])


class QueryModel:
    """Gives a word's probability as one that the corpus has and as a new one, and how well it suits its context."""

    def __init__(self, usage: WordUsage) -> None:
        self.usage = usage

    def known(self, word: str) -> float:
        """Other forms of a word count too, as search matches stems. Searchers use rare words more than authors."""
        count = 0.7 * self.usage.count(word) + 0.3 * self.usage.family_count(word)
        return (count + 3 * math.sqrt(count)) / self.usage.total

    def novel(self, word: str) -> float:
        """Trigrams spread their probability over far more strings than a language has, which the power makes up for."""
        return max(float(self._letters(word[:40]) ** 0.9), 1e-60)

    def fit(self, words: Sequence[str], context: Context) -> float:
        """How much likelier the context makes a reading. Its clues overlap, so each counts for only a part."""
        usage = self.usage
        within = math.prod(map(usage.adjacency, words, words[1:]))
        edges = usage.adjacency(context.before, words[0]) * usage.adjacency(words[-1], context.after)
        topic = math.prod(usage.association(word, other) for word in words for other in context.others)
        return float(within * edges**0.5 * topic ** (0.7 / len(words) / math.sqrt(len(context.others) or 1)))

    @cached_property
    def _letters(self) -> LetterModel:
        words = self.usage.dictionary
        return LetterModel(words[:: len(words) // 20_000 + 1])
