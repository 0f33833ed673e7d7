"""Splitting text into words."""

import regex
from bm25s.stopwords import STOPWORDS_EN, STOPWORDS_EN_PLUS

from qrl.api import normalize

STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
FEW_STOPWORDS = frozenset(STOPWORDS_EN)
WORD = regex.compile(r"\p{Han}|[\p{L}\p{N}\p{M}--\p{Han}]+", regex.VERSION1)
"""Chinese has no spaces, so each of its characters is a word."""


def content_words(text: str) -> list[str]:
    """The distinct words that are not stopwords, in order. AND, OR and NOT are stopwords."""
    return [word for word in dict.fromkeys(WORD.findall(normalize(text))) if word not in STOPWORDS]
