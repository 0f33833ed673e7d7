"""The words of a query that say what the searcher does not want."""

import regex

from qrl.api import normalize
from qrl_plugins.search.phrases import typed_terms

EXCLUDING = ("not", "without", "except", "excluding")
NEGATING = (*EXCLUDING, "no", "non")
"""The last two are often part of a product's own name, as in "no dig edging" and "non slip mat"."""
_AFTER = r"(?<=\b(?:{})[ -](?:(?:an?|the|any|in) )?)(?!(?:an?|the|any|in|to|only|just)\b)\w+(?: n?or \w+)*"
_EXCLUDED = regex.compile(_AFTER.format("|".join(EXCLUDING)))
_NEGATED = regex.compile(_AFTER.format("|".join(NEGATING)) + r"|\w+(?=[ -]free\b)")


def excluded_terms(text: str) -> set[str]:
    """For example `blue` in "rug not blue"."""
    return _terms(_EXCLUDED, text)


def negated_terms(text: str) -> set[str]:
    """Those, and also `slip` in "non slip mat" and `lead` in "lead free solder"."""
    return _terms(_NEGATED, text)


def _terms(pattern: regex.Pattern[str], text: str) -> set[str]:
    return {term for words in pattern.findall(normalize(text)) for term in typed_terms(words)}
