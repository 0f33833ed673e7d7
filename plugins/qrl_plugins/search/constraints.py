"""Keeping a rewrite true to the sizes, codes, brands, colours and negations of the query that was typed.

Weights alone cannot promise that, since enough added words outweigh any typed one. So the rewrite is searched, and if
the typed query's first hits all meet a constraint, as many of the rewrite's first hits must meet it too.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from qrl.api import Record, Request, WeightedTerms
from qrl_plugins.search.abilities import HitTerms
from qrl_plugins.search.kinds import Kinds
from qrl_plugins.search.negation import EXCLUDING, NEGATING, exclusions
from qrl_plugins.search.phrases import UNITS, typed_terms
from qrl_plugins.search.stems import stem_key

CHECKED_HITS = 10
REPAIRS = 4
EASING = 0.6
"""Each repair gives the broken constraints the weight 1, and multiplies the other weights by this."""
LEAST_TYPED, LEAST_ADDED = 0.2, 0.1
_MEASURE = re.compile(r"([\d./]+)-?([a-z]+)")
_DIMENSIONS = re.compile(r"[\d./]+(?:x[\d./]+)+")


class Constraint(NamedTuple):
    """An item meets it by having the term as it was typed, or all of `numbers`. If it is `excluded`, by lacking it."""

    term: str
    numbers: Sequence[str]
    """`12v` is met by "12-Volt" too, and `36x80` by "36 in. x 80 in."."""
    excluded: bool


class Guard:
    """Revises weighted terms. Without `search`, it cannot check what they find."""

    def __init__(self, brands: Collection[str], search: HitTerms | None) -> None:
        self._kinds, self._search = Kinds(brands), search

    def __call__(self, query: Record, rewrite: WeightedTerms) -> WeightedTerms:
        if not (words := typed_terms(query.text)):
            return WeightedTerms()
        # A long query's rewrite has room for only some of its words.
        kept = {stem_key(term) for term, _ in rewrite.terms}
        typed = [term for term in words if stem_key(term) in kept]
        if not any(term in NEGATING or self._kinds.is_constraint(term) for term in typed):
            return rewrite
        as_typed = WeightedTerms.of((term, 1) for term in typed)
        excluded = self._excluded(query, as_typed)
        constraints = [
            Constraint(term, _numbers(term), term in excluded)
            for term in dict.fromkeys(typed)
            if term in excluded or term in NEGATING or self._kinds.is_constraint(term)
        ]
        revised, needed = self._consistent(rewrite, typed, excluded), self._leading_hits(query, as_typed, constraints)
        if self._search and not needed.any() and _guesses_at_codes(revised, words):
            return as_typed
        for _ in range(REPAIRS + 1):
            met = self._leading_hits(query, revised, constraints) if needed.any() else needed
            if not (broken := [one for one, lacks in zip(constraints, met < needed, strict=True) if lacks]):
                return revised
            revised = _stressing(revised, broken, typed)
        return as_typed

    def _excluded(self, query: Record, as_typed: WeightedTerms) -> set[str]:
        """If the first hit itself says "without pump", those are the catalogue's words, and both are wanted."""
        found = exclusions(query.text)
        phrases = [Constraint(f"{negation} {term}", (), False) for term, negation in found.items()]
        stated = self._leading_hits(query, as_typed, phrases) if phrases else ()
        return {term for term, hits in zip(found, stated, strict=True) if not hits}

    def _consistent(self, rewrite: WeightedTerms, typed: Sequence[str], excluded: Collection[str]) -> WeightedTerms:
        """Leave out what the query excludes, and any other brand or colour beside the one that it names."""
        own, unwanted = set(map(stem_key, typed)), set(map(stem_key, excluded))
        named = set(map(self._kinds.of, typed)) - {None}
        kept = [
            (term, LEAST_TYPED if excluded and term in EXCLUDING else weight)
            for term, weight in rewrite.terms
            if (key := stem_key(term)) not in unwanted and (key in own or self._kinds.of(term) not in named)
        ]
        if excluded:  # The heaviest word may have gone.
            heaviest = max((weight for term, weight in kept if stem_key(term) in own), default=1)
            kept = [(term, round(weight / heaviest, 2) if stem_key(term) in own else weight) for term, weight in kept]
        return WeightedTerms.of(kept) or rewrite

    def _leading_hits(self, query: Record, rewrite: WeightedTerms, constraints: Sequence[Constraint]) -> np.ndarray:
        """For each constraint, how many hits meet it before the first that does not."""
        if self._search is None:
            return np.zeros(len(constraints), int)
        terms = list(dict.fromkeys(term for one in constraints for term in (one.term, *one.numbers)))
        has = dict(zip(terms, self._search.hit_terms(Request(query, rewrite), terms, CHECKED_HITS), strict=True))
        met = (
            (has[term] | np.all([has[number] for number in numbers or [term]], axis=0)) != excluded
            for term, numbers, excluded in constraints
        )
        return np.array([row.cumprod().sum() for row in met])


def _numbers(term: str) -> list[str]:
    if _DIMENSIONS.fullmatch(term):
        return term.split("x")
    measure = _MEASURE.fullmatch(term)
    return [measure[1]] if measure and measure[2] in UNITS else []


def _guesses_at_codes(rewrite: WeightedTerms, typed: Sequence[str]) -> bool:
    """Whether the query has only codes, and the rewrite no other way to write one, as `r 30` is for `r30`."""
    codes = "".join(filter(str.isalnum, "".join(typed)))
    others = ("".join(filter(str.isalnum, term)) for term, _ in rewrite.terms if term not in typed)
    return all(any(map(str.isdigit, term)) for term in typed) and not any(term in codes for term in others)


def _stressing(rewrite: WeightedTerms, broken: Sequence[Constraint], typed: Sequence[str]) -> WeightedTerms:
    weights = {term: round(weight * EASING, 2) for term, weight in rewrite.terms}
    weights |= {term: max(weights[term], LEAST_TYPED) for term in typed if term in weights}
    for term, numbers, excluded in broken:
        weights |= {} if excluded else {own: 1 for own in weights if stem_key(own) == stem_key(term) or own in numbers}
    return WeightedTerms.of((term, weight) for term, weight in weights.items() if weight >= LEAST_ADDED)
