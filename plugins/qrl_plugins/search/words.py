"""Splitting text into words."""

import regex

from qrl.api import normalize

FEW_STOPWORDS = frozenset(
    regex.findall(
        r"\w+",
        """a an and are as at be but by for if in into is it no not of on or such that the their then there these
    they this to was will with""",
    )
)
"""Lucene's."""
STOPWORDS = FEW_STOPWORDS | frozenset(
    regex.findall(
        r"\w+",
        """about above after again against ain all am any aren because been before being below between both can
    couldn d did didn do does doesn doing don down during each few from further had hadn has hasn have haven
    having he her here hers herself him himself his how i isn its itself just ll m ma me mightn more most
    mustn my myself needn nor now o off once only other our ours ourselves out over own re s same shan she
    should shouldn so some t than theirs them themselves those through too under until up ve very wasn we were
    weren what when where which while who whom why won wouldn y you your yours yourself yourselves""",
    )
)
"""NLTK's. They are part of the local index's format."""
WORD = regex.compile(r"\p{Han}|[\p{L}\p{N}\p{M}--\p{Han}]+", regex.VERSION1)
"""Chinese has no spaces, so each of its characters is a word."""


def meaningful_words(text: str) -> list[str]:
    """The normalised words of `text` in order, with repeats and without stopwords."""
    return [word for word in WORD.findall(normalize(text)) if word not in STOPWORDS]


def content_words(text: str) -> list[str]:
    """The distinct meaningful words, in order."""
    return list(dict.fromkeys(meaningful_words(text)))
