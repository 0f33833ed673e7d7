"""The words of a query that say what the searcher does not want."""

import regex

from qrl.api import normalize
from qrl_plugins.search.phrases import typed_terms

_NEGATED = regex.compile(
    r"(?<=\b(?:not|no|non|without|except|excluding|w/o)[ -](?:(?:an?|the|any|in) )?)\w+(?: n?or \w+)*|\w+(?=[ -]free\b)"
)


def negated_terms(text: str) -> set[str]:
    """For example `blue` in "rug not blue", and `lead` in "lead free solder"."""
    return {term for words in _NEGATED.findall(normalize(text)) for term in typed_terms(words)}
