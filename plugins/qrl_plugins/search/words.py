"""Splitting and normalising text."""

import re
from unicodedata import normalize as unicode_normalize

from bm25s.stopwords import STOPWORDS_EN_PLUS

STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
WORD = re.compile(r"[^\W_]+")


def normalize(text: str) -> str:
    """NFKC, case folding and collapsed white space."""
    return " ".join(unicode_normalize("NFKC", unicode_normalize("NFKC", text).casefold()).split())


def content_words(text: str) -> list[str]:
    """The distinct words that are not stopwords, in order. AND, OR and NOT are stopwords."""
    return [word for word in dict.fromkeys(WORD.findall(normalize(text))) if word not in STOPWORDS]
