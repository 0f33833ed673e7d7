"""Saying a rewrite as the query that was typed plus some terms, so that a search need only gain optional clauses."""

from collections import Counter, defaultdict
from typing import Any

from qrl.api import WeightedTerms
from qrl_plugins.search.phrases import typed_terms
from qrl_plugins.search.stems import stem_key

DROPPED_WEIGHT = 0.05
"""A typed word cannot be taken out of the shop's own clause, so one that the rewrite drops keeps this weight."""


def additions(typed: str, rewrite: WeightedTerms) -> dict[str, Any]:
    """The `query`, which counts `typed_weight` times, and the `added` terms that make up the rest of each weight."""
    times, spellings = Counter(map(stem_key, typed_terms(typed))), {}
    weights: dict[str, float] = defaultdict(float)
    for written, weight in rewrite.terms:
        for term in typed_terms(written):
            weights[key := stem_key(term)] += weight
            spellings[key] = term
    typed_weight = round(min((weights.get(key, DROPPED_WEIGHT) / times[key] for key in times), default=1), 4)
    rests = {spellings[key]: round(weight - times[key] * typed_weight, 4) for key, weight in weights.items()}
    added = [{"term": term, "weight": rest} for term, rest in rests.items() if rest > 0.001]
    return {"query": typed, "typed_weight": typed_weight, "added": added}
