"""Other ways to write a size or a unit: "4 x 8" for "4x8", "18 volt" for "18v", and "in" for "inch".

No unit is listed here. A unit is a word that often follows a number, in the corpus or in its searches.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import regex

from qrl.api import normalize
from qrl_plugins.search.stems import stems
from qrl_plugins.search.word_usage import WordUsage

UNIT_SHARE = 0.25
"""A word counts as a unit of the corpus if more than this share of its occurrences follow a number."""
_RUNS = regex.compile(r"\d+|\D+?(?=x\d)|\D+")
_ORDINAL = regex.compile(r"\d+(?:st|nd|rd|th|s)")
_WORD_AFTER_DIGIT = regex.compile(r"(\d[ -]?)?(\p{L}+)")


def searchers_units(queries: Iterable[str]) -> list[str]:
    """The words that follow a number in at least two of the queries, and in most of those that have them."""
    found = [match for query in queries for match in _WORD_AFTER_DIGIT.findall(normalize(query))]
    anywhere, following = Counter(word for _, word in found), Counter(word for digit, word in found if digit)
    return sorted(word for word, count in following.items() if count > max(1, anywhere[word] / 2))


class Measures:
    """Rewrites measures as the corpus has them. It never changes a digit."""

    def __init__(self, usage: WordUsage, typed_units: Sequence[str]) -> None:
        self._usage, self._typed_units = usage, frozenset(typed_units)

    def splits(self, word: str) -> list[tuple[str, ...]]:
        """`word` cut between its digits and letters. A model code is cut only if the corpus cuts it too."""
        runs = _runs(word)
        if len(runs) < 2:
            return []
        size = all(run.isdecimal() or run == "x" or (len(run) > 1 and self._is_unit(run)) for run in runs[1:])
        is_measure = size and (runs[0].isdecimal() or runs[0] == "x")
        return [runs] if is_measure or all(map(self._usage.pair_count, runs, runs[1:])) else []

    def other_units(self, word: str, before: str) -> list[tuple[str, ...]]:
        """`word` with the corpus's usual form of its unit, if it is a number with a unit or follows a number."""
        *kept, typed = _runs(word)
        number = "".join(kept) or before
        if not number.isdecimal() or not (len(typed) < 3 or self._is_unit(typed)):
            return []
        return [
            (*kept, unit)
            for unit in self._units_by_initial.get(typed[0], ())
            if _shortens(unit, typed) or (_shortens(typed, unit) and self._usage.pair_count(number, unit))
            if self._usage.count(unit) > self._usage.count(typed) and len(set(stems([unit, typed]))) == 2
        ]

    def _is_unit(self, word: str) -> bool:
        return word in self._typed_units or self._usage.after_numbers.get(word, 0) > UNIT_SHARE

    @cached_property
    def _units_by_initial(self) -> dict[str, list[str]]:
        units: dict[str, list[str]] = {}
        for word, share in self._usage.after_numbers.items():
            if share > UNIT_SHARE and len(word) > 1 and word.isalpha() and self._usage.count(word) >= 5:
                units.setdefault(word[0], []).append(word)
        return units


def _runs(word: str) -> tuple[str, ...]:
    return (word,) if _ORDINAL.fullmatch(word) else tuple(_RUNS.findall(word)) or ("",)


def _shortens(short: str, long: str) -> bool:
    """An abbreviation is a word's first few letters, or its first and last."""
    ends = long[0] + long.removesuffix("s")[-1:]
    return len(short) <= 3 and len(short) < len(long) and (long.startswith(short) or short == ends)
