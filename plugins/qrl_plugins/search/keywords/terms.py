"""Turning a record's keywords into the terms that an index holds."""

from collections.abc import Iterable
from functools import lru_cache

import Stemmer

from qrl.api import Record, Rewrite, normalize
from qrl_plugins.search.words import WORD

CACHED = 200_000


class Terms:
    """Stems keywords if asked to, and drops those that hold a blocked phrase."""

    def __init__(self, stem: bool, blocked: Iterable[str] = ()) -> None:
        self._stem, self._stemmer = stem, Stemmer.Stemmer("english")
        self._blocked = {words for phrase in blocked if (words := self._words(normalize(phrase)))}
        self._lengths = {len(words) for words in self._blocked}
        self.term = lru_cache(CACHED)(self.make)

    def __call__(self, record: Record, rewrite: Rewrite) -> list[str]:
        """The distinct terms of a record. Its own text counts as one more keyword."""
        return list(dict.fromkeys(filter(None, map(self.term, (*rewrite, normalize(record.text))))))

    def allowed(self, keywords: Iterable[str]) -> tuple[str, ...]:
        return tuple(keyword for keyword in keywords if self.term(keyword))

    def make(self, keyword: str) -> str:
        """The keyword's term, which is empty if a blocked phrase is among its words."""
        if self._blocked:
            words = self._words(keyword)
            if any(words[at : at + size] in self._blocked for size in self._lengths for at in range(len(words))):
                return ""
        return " ".join(self._stemmer.stemWords(keyword.split())) if self._stem else keyword

    def _words(self, text: str) -> tuple[str, ...]:
        """Stems, so that a plural is blocked too. In a script without spaces each character is a word."""
        return tuple(self._stemmer.stemWords(WORD.findall(text) or text.split()))
