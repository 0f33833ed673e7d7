"""The terms and keywords that a text offers in its own words."""

from functools import lru_cache
from itertools import pairwise

import regex

from qrl.api import normalize
from qrl_plugins.search.stems import stems
from qrl_plugins.search.words import meaningful_words, without_function_words

_CHARACTERS = r"[\p{L}\p{N}\p{M}--\p{Han}]+"
_TERM = regex.compile(
    rf"\p{{Han}}|{_CHARACTERS}(?:(?:(?<=\d)[./-]|[./-](?=\d)|(?<=\b\w)-){_CHARACTERS})*", regex.VERSION1
)
UNITS = frozenset(
    """a ah amp amps btu c cc cfm cm cu f feet fl foot ft g gal gallon gallons gauge gb ghz gpm hp hz in inch inches iu
    k kg kw l lb lbs liter litre lumen lumens m mah mcg mg mil ml mm oz pack pc piece psi qt quart sq tb ton v volt
    volts w watt watts yd""".split()  # noqa: SIM905
)


def typed_terms(text: str) -> list[str]:
    """The meaningful words of `text` in order. A number or a code, such as 1/2, 3.5, sc-141 or t-cell, stays whole."""
    return list(_typed_terms(text))


@lru_cache(256)
def _typed_terms(text: str) -> tuple[str, ...]:
    """Each step of a rewrite reads the same query."""
    return tuple(term for term in _TERM.findall(normalize(without_function_words(text))) if any(map(str.isalnum, term)))


def words_and_pairs(text: str) -> list[str]:
    """Each meaningful word and each pair of neighbours, in the order in which they are read."""
    found = []
    for before, word in pairwise(["", *meaningful_words(text)]):
        # A number or a letter means little alone, but matters in a pair such as "3 drawer" or "vitamin d".
        if before and not word.isdigit():
            found.append(f"{before} {word}")
        if not (word.isdigit() or (len(word) == 1 and word.isascii())):
            found.append(word)
    return list(dict.fromkeys(found))


def qualified_kinds(title: str, category: str) -> list[str]:
    """Each word of a title before the last of its category, since people type "wool rugs" for a "wool handmade rug"."""
    words, kind = meaningful_words(title), meaningful_words(category)[-1:]
    # A category whose last word the title lacks, such as "living room", is not a kind of thing.
    if not kind or stems(kind)[0] not in stems(words):
        return []
    return [f"{word} {kind[0]}" for word in words if word.isalpha() and len(word) > 2 and stems([word]) != stems(kind)]
