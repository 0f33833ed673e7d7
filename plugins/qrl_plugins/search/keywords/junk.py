"""Telling a keyword that describes a record from one that a language model made up or garbled."""

from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import pairwise

import regex

from qrl.api import Record, normalize
from qrl_plugins.search.stems import text_stems
from qrl_plugins.search.words import without_function_words

# Punctuation may join words, as in 5x7.5, men's or t-shirt, or be part of one, as in c++, #2, 12" or 100%.
_WORD = r"[#$]?[\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:[-./&'\u2019][\p{L}\p{N}\p{M}]++)*+[+#%\"'\u00b0]*+"
_PHRASE = regex.compile(rf"{_WORD}(?: (?:& )?{_WORD})*+")


def record_stems(record: Record) -> set[str]:
    """The stems of all the words in a record's text and fields."""
    return set(text_stems(" ".join([record.text, *record.fields.values()])))


def searched_stems(queries: Iterable[Record]) -> set[str]:
    """The stems that any of these queries has."""
    return set().union(*map(record_stems, queries))


def searchable_stems(item: Record, searched: Set[str]) -> set[str]:
    """An item's stems, without those that only its description has and no query does.

    A description is prose, and nobody would search for a piece of it such as "takes one bulb".
    """
    return record_stems(replace(item, fields={**item.fields, "description": ""})) | (record_stems(item) & searched)


def is_junk(keyword: str, known: Set[str], records: Iterable[Record] = ()) -> bool:
    """Whether `keyword` is garbled, is a piece of a sentence, or has a word whose stem is not `known`.

    What begins the text of one of `records`, as "to do list" may, is a name and no such piece.
    """
    if _dangles(keyword) and not any(normalize(record.text).startswith(keyword) for record in records):
        return True
    stems = text_stems(keyword)
    stutters = any(first == second and len(first) > 1 and first.isalpha() for first, second in pairwise(stems))
    return stutters or not _PHRASE.fullmatch(keyword) or not known >= set(stems)


def _dangles(keyword: str) -> bool:
    """Whether it begins or ends with a function word, as "the lid lifts off" and "ideal for" do."""
    words, kept = keyword.split(), without_function_words(keyword).split()
    return not (kept and words[0].startswith(kept[0]) and words[-1].startswith(kept[-1]))
