"""Saying a rewrite as the query that was typed plus some terms, so that a search need only gain optional clauses."""

from collections import Counter
from typing import Any

from qrl.api import WeightedTerms
from qrl_plugins.search.stems import query_stems, text_stems

DROPPED_WEIGHT = 0.05
"""A typed word cannot be taken out of the shop's own clause, so one that the rewrite drops keeps this weight."""


def additions(typed: str, rewrite: WeightedTerms) -> dict[str, Any]:
    """The `query`, which counts `typed_weight` times, and the `added` terms that make up the rest of each weight."""
    times: Counter[str] = Counter(query_stems(typed))
    weights: dict[tuple[str, ...], tuple[str, float]] = {}
    for term, weight in rewrite.terms:
        spelling, total = weights.get(key := tuple(text_stems(term)), (term, 0))
        weights[key] = spelling, total + weight
    by_stem = {stem: sum(weight * key.count(stem) for key, (_, weight) in weights.items()) for stem in times}
    typed_weight = min((by_stem[stem] / times[stem] or DROPPED_WEIGHT for stem in times), default=1)

    added = []
    for key, (term, weight) in weights.items():
        covered = min((times[stem] * typed_weight / by_stem[stem] if stem in times else 0 for stem in key), default=1)
        if (rest := round(weight * (1 - covered), 4)) > 0:
            added.append({"term": term, "weight": rest})
    return {"query": typed, "typed_weight": round(typed_weight, 4), "added": added}
