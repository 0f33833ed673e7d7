"""Weighted terms: the rewrite that tells a ranking backend how much each word counts."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import ClassVar, Self

_WEIGHTED = re.compile(r"(.+)\^([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)")


class WeightedTerms(str):
    """A rewrite such as `cinnamon^1 diabetes^0.3`. Only a string of this type has weights; any other is plain text.

    A term is any token without white space. Its weight follows its last `^`, and is 1 if no number does.
    """

    LANGUAGE: ClassVar[str] = "terms"
    """A backend that lists this among its languages is sent such rewrites. Any other is sent their `words`."""
    STEPS: ClassVar[int] = 10_000
    """A weight is rounded to a whole number of steps, of which this many make 1."""

    @classmethod
    def of(cls, terms: Iterable[tuple[str, float]]) -> Self:
        """Write (text, weight) pairs, heaviest first. Each word of a text gets its weight."""
        rounded = [(text, steps) for text, weight in terms if weight and (steps := round(weight * cls.STEPS)) > 0]
        rounded.sort(key=lambda term: -term[1])
        return cls(" ".join(word + _suffix(steps) for text, steps in rounded for word in text.split()))

    @cached_property
    def terms(self) -> list[tuple[str, float]]:
        """Each term with its weight, heaviest first and without those of weight 0. A repeated term counts twice."""
        return sorted((term for term in map(_read, self.split()) if term[1]), key=lambda term: -term[1])

    @property
    def words(self) -> str:
        """The terms without their weights, heaviest first."""
        return " ".join(word for word, _ in self.terms)


@lru_cache(20_000)
def _suffix(steps: int) -> str:
    return f"^{steps / WeightedTerms.STEPS:.4f}".rstrip("0").rstrip(".")


def _read(token: str) -> tuple[str, float]:
    if match := _WEIGHTED.fullmatch(token):
        return match[1], round(float(match[2]) * WeightedTerms.STEPS) / WeightedTerms.STEPS
    return token, 1.0
