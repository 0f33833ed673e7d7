"""Weighted terms."""

from collections.abc import Mapping, Sequence
from typing import Any

from qrl.api import Language, Record, Rewrite, WeightedTerms
from qrl_plugins.search.additions import additions
from qrl_plugins.search.stems import stem_key


class TermsLanguage(Language):
    """Words with weights, as in `cinnamon^1 diabetes^0.3`. A hit scores the sum of their BM25 scores by weight."""

    name = "terms"
    weighted = True
    selector_suggesters = {"query": ("words", "spelling", "similar_queries"), "item": ("query_words",)}
    unjudged_suggesters = {"query": ("words", "spelling", "vocabulary", "first_search", "similar_queries")}

    def compose(self, parts: Sequence[str], weights: Sequence[float]) -> Rewrite:
        return WeightedTerms.of(zip(parts, weights, strict=True))

    def join(self, parts: Sequence[str]) -> Rewrite:
        return self.compose(parts, [1.0] * len(parts))

    def search_params(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any]:
        return additions(record.text, WeightedTerms(rewrite))

    def part_key(self, part: str) -> str:
        return stem_key(part)
