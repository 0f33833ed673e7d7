"""Searching the recipe's backend with the candidates that have been offered so far."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qrl.api import Hits, Outage, Ranking, Record, Request, SuggesterContext, Suggestions, WeightedTerms
from qrl_plugins.search.phrases import typed_terms

SEARCHED_TERMS = 24
EXPANSION_WEIGHT = 0.2
OWN_WORDS = ("words", "spelling")


class FirstHits(NamedTuple):
    """One input's search."""

    terms: dict[str, float]
    ids: Sequence[str]

    def own_terms(self) -> dict[str, float]:
        """The input's own words and their likely corrections."""
        return {term: weight for term, weight in self.terms.items() if weight > EXPANSION_WEIGHT}


def first_hits(context: SuggesterContext, records: Sequence[Record], depth: int) -> Iterator[FirstHits]:
    queries = list(map(_weighted_terms, records, context.earlier()))
    requests = [Request(r, WeightedTerms.of(terms.items())) for r, terms in zip(records, queries, strict=True)]
    ranking = context.search.ability(Ranking)
    for terms, hits in zip(
        queries, ranking.rank(requests, depth) if ranking else context.search(requests), strict=True
    ):
        if not isinstance(hits, Hits):
            raise Outage(f"the first search failed: {hits.reason}")
        yield FirstHits(terms, hits.ids[:depth])


def _weighted_terms(record: Record, earlier: Suggestions) -> dict[str, float]:
    """The input's words and their corrections, and a little of anything else."""
    terms = {} if "words" in earlier else dict.fromkeys(typed_terms(record.text), 1.0)
    for name, candidates in earlier.items():
        for candidate in candidates:
            weight = round(min(candidate.score, 1) * (1 if name in OWN_WORDS else EXPANSION_WEIGHT), 2)
            terms[candidate.text] = max(terms.get(candidate.text, 0), weight)
    return dict(sorted(terms.items(), key=lambda term: -term[1])[:SEARCHED_TERMS])
