"""The words of a query that say what the searcher does not want."""

import regex

from qrl.api import normalize
from qrl_plugins.search.phrases import typed_terms
from qrl_plugins.search.stems import stem_key

EXCLUDING = ("not", "without", "except", "excluding")
NEGATING = (*EXCLUDING, "no", "non")
"""The last two are often part of a product's own name, as in "no dig edging" and "non slip mat"."""
_SHADES = ("dark", "light", "pale", "bright", "too")
_EXCLUSION = regex.compile(rf"(?<![\w-]|\bdo )({'|'.join(EXCLUDING)}) (?!(?:to|only|just)\b)")
_PART_OF_NAME = regex.compile(r"(?<=\b(?:no|non)[ -])\w+|\w+(?=[ -]free\b)")


def exclusions(text: str) -> dict[str, str]:
    """Each excluded term with the word that excludes it, such as `blue` and `not` for "rug not blue".

    To drop a wanted word is worse than to keep an unwanted one, so only the next word is excluded, with its shade and
    its alternatives. A word that was asked for before, as in "desk without desk lamp", is passed over.
    """
    text = normalize(text)
    found: dict[str, str] = {}
    for match in _EXCLUSION.finditer(text):
        wanted = set(map(stem_key, typed_terms(text[: match.start()])))
        for alternative in regex.split(r" n?or ", text[match.end() :].partition(",")[0]):
            terms = typed_terms(regex.sub(r"^(?:an?|the|any|in) ", "", alternative))
            terms = [term for term in terms if stem_key(term) not in wanted]
            size = 2 if terms[:1] and terms[0] in _SHADES else 1
            found |= dict.fromkeys(terms[:size], match[1])
            if len(terms) > size:
                break
    return found


def negated_terms(text: str) -> set[str]:
    """The excluded terms, and also `slip` in "non slip mat" and `lead` in "lead free solder"."""
    return {*exclusions(text), *_PART_OF_NAME.findall(normalize(text))}
