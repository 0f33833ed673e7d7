"""Writing headings and text words in PubMed's syntax, each with where it came from."""

import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import regex

from qrl_plugins.search.boolean.spelling import heading_key
from qrl_plugins.search.strategy.thesaurus import plain
from qrl_plugins.search.strategy.word_classes import is_abbreviation
from qrl_plugins.search.strategy.word_forms import american, british, endings

_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_HYPHENATED_PREFIX = regex.compile(r"\b(anti|non|post|pre|peri|intra|multi)-(?=\w{4})")
_NEEDS_NO_QUOTES = regex.compile(r"(?!(?:and|or|not)$)[\w*]+", regex.IGNORECASE)


class Term(NamedTuple):
    """One alternative in a block."""

    query: str
    source: str
    words: tuple[str, ...] = ()
    """The patterns of a text word or a phrase, in order."""

    def covers(self, other: "Term") -> bool:
        """Whether it finds every record that `other` does."""
        size = len(self.words)
        stretches = (other.words[start : start + size] for start in range(len(other.words) - size + 1) if size)
        return self.query == other.query or any(all(map(fnmatchcase, own, self.words)) for own in stretches)


def without_redundant(terms: Iterable[Term], earlier: Sequence[Term] = ()) -> list[Term]:
    """Leave out each term that another covers. Of equal terms, the first stays."""
    kept: list[Term] = []
    for term in terms:
        if not any(other.covers(term) for other in (*earlier, *kept)):
            kept = [*(other for other in kept if not term.covers(other)), term]
    return kept


def either(terms: Sequence[Term]) -> str:
    return " OR ".join(term.query for term in terms)


def heading_term(heading: str) -> Term:
    if heading.endswith("[sh]"):
        return Term(f'"{heading.removesuffix("[sh]")}"[sh]', "MeSH subheading")
    return Term(f'"{heading}"[mh]', "MeSH heading")


def text_terms(text: str, source: str, counted: bool = True) -> list[Term]:
    """A word or phrase in the title or abstract, in both spellings, and with its plural if it is `counted`."""
    unaccented = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", plain(text))))
    written, terms = regex.findall(r"[\p{L}\p{M}\p{N}]+|(?<=\w)-(?=\w)", unaccented), []
    for spell in (str, american, british) if written else ():
        *first, last = (word if _keeps_its_case(word) else spell(word.lower()) for word in written)
        for ending in endings(last, alone=not first) if counted else [last]:
            phrase = " ".join([*first, ending]).replace(" - ", "-")
            for form in (phrase, _HYPHENATED_PREFIX.sub(r"\1", phrase)):
                query = f"{form}[tiab]" if _NEEDS_NO_QUOTES.fullmatch(form) else f'"{form}"[tiab]'
                own = source if spell is str else f"{source}, in the other spelling"
                terms.append(Term(query, own, tuple(heading_key(form).split())))
    return without_redundant(terms)


def _keeps_its_case(word: str) -> bool:
    return is_abbreviation(word) or len(word) == 1 or not word.isalpha()
