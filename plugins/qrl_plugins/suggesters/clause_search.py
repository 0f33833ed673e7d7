"""Finding the clauses of ANDed terms whose hits cover most of a question's ranking."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log

import numpy as np
from pyroaring import AbstractBitMap, FrozenBitMap

from qrl.api import Candidate, Hits, Outage, Ranking, Record, Request, Searcher, Unscorable
from qrl_plugins.search.abilities import TermSets
from qrl_plugins.search.bitmaps import as_bitmap
from qrl_plugins.search.boolean.tree import Term
from qrl_plugins.search.rare_words import FIELDS
from qrl_plugins.search.stems import stems
from qrl_plugins.search.words import content_words
from qrl_plugins.suggesters.cover import cover

WORDS = 7
SEARCHED_WORDS = 4
"""Fewer words are tried where each clause costs a search."""
LONGEST_CLAUSE = 3
UNUSUAL_WORTH = 0.35
"""What a record without the usual word is worth, against one with it."""


@dataclass(frozen=True)
class _Evidence:
    """Records are numbered so that the first of any set are those that a search would fetch first."""

    ranking: np.ndarray
    clauses: dict[str, FrozenBitMap]
    totals: dict[str, int]
    usual: FrozenBitMap | None = None


def suggest_clauses(search: Searcher, question: Record, count: int, k: int, usual: str | None) -> list[Candidate]:
    """Choose greedily the clauses that add most to the first `k` hits of those before them.

    `usual` is a word that most wanted records have. Records without it are worth less, and a clause may require it.
    """
    # The population and the intervention count twice.
    text = " ".join([question.text, *(question.fields.get(name, "") for name in FIELDS)])
    sets = search.ability(TermSets)
    found = _from_sets(sets, question, text, k, usual) if sets else _from_searches(search, question, text, k, usual)
    order = np.argsort(found.ranking)
    places, worth, ranked = found.ranking[order], 1 / (order + 0.03 * k), as_bitmap(found.ranking)
    if found.usual:
        worth *= [1 if place in found.usual else UNUSUAL_WORTH for place in places.tolist()]

    def value(hits: AbstractBitMap) -> float:
        return float(worth[places.searchsorted(np.asarray((hits[:k] & ranked).to_array()))].sum())

    offered = {clause: hits for clause, hits in found.clauses.items() if 0 < found.totals[clause] <= 3 * k}
    chosen = cover(offered, value, count)
    return [Candidate(clause, share, {"hits": found.totals[clause]}) for clause, share in chosen.items()]


def _from_sets(sets: TermSets, question: Record, text: str, k: int, usual: str | None) -> _Evidence:
    """Intersect the terms' sets. The terms are the words that best mark the top of the ranking."""
    ranking = sets.ranked_places(question, text, 3 * k)
    top, size, marks = as_bitmap(ranking[: k // 3 + 1]), len(sets.visible_places(question)), {}
    for word in _truncated_words(question):
        places = sets.term_places(question, Term(word))
        if shared := places.intersection_cardinality(top):
            marks[word] = shared * log(size / len(places))
    terms = {
        word + suffix: sets.term_places(question, Term(word, tag))
        for word in sorted(marks, key=lambda word: -marks[word])[:WORDS]
        for tag, suffix in (("all", ""), ("ti", "[ti]"))
    }
    if usual and (having := sets.term_places(question, Term(usual))):
        terms[usual] = having
    clauses = {
        " AND ".join(chosen): FrozenBitMap.intersection(terms[chosen[0]], *map(terms.__getitem__, chosen))
        for chosen in _combinations(terms)
    }
    return _Evidence(ranking, clauses, {clause: len(hits) for clause, hits in clauses.items()}, terms.get(usual or ""))


def _from_searches(search: Searcher, question: Record, text: str, k: int, usual: str | None) -> _Evidence:
    """Search for each clause of the rarest words. Without a ranking, a record ranks by how many clauses find it."""

    def run(queries: Sequence[str]) -> dict[str, Hits]:
        return dict(zip(queries, map(_answered, search([Request(question, query) for query in queries])), strict=True))

    singles = {word: hits.total for word, hits in run(_truncated_words(question)).items() if hits.total}
    terms = sorted(singles, key=singles.__getitem__)[:SEARCHED_WORDS] + ([usual] if usual else [])
    found = run([" AND ".join(chosen) for chosen in _combinations(dict.fromkeys(terms))])
    if ranker := search.ability(Ranking):
        ranked = list(ranker.rank([Request(question, text)], 3 * k)[0].ids)
    else:
        votes: dict[str, float] = {}
        for hits in found.values():
            votes |= {key: votes.get(key, 0) + 1 / log(2 + hits.total) for key in hits.ids}
        ranked = sorted(votes, key=lambda key: -votes[key])[: 3 * k]
    numbers = {key: number for number, key in enumerate(ranked)}
    clauses = {
        clause: FrozenBitMap([numbers.setdefault(key, len(numbers)) for key in hits.ids[:k]])
        for clause, hits in found.items()
    }
    return _Evidence(np.arange(len(ranked)), clauses, {clause: hits.total for clause, hits in found.items()})


def _answered(hits: Hits | Unscorable) -> Hits:
    if isinstance(hits, Unscorable):
        raise Outage(f"cannot search for suggestions: {hits.reason}")
    return hits


def _truncated_words(question: Record) -> list[str]:
    """The question's words, each truncated to its stem if that has the four letters that PubMed requires."""
    words = content_words(question.text)
    prefixes = map(_shared_start, words, stems(words))
    return list(
        dict.fromkeys(f"{stem}*" if len(stem) >= 4 else word for word, stem in zip(words, prefixes, strict=True))
    )


def _shared_start(word: str, stem: str) -> str:
    """A stem can end differently from its word, as "therapi" does."""
    while not word.startswith(stem):
        stem = stem[:-1]
    return stem


def _combinations(terms: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Each choice of a few terms that does not hold the same word twice."""
    for size in range(1, LONGEST_CLAUSE + 1):
        for chosen in combinations(terms, size):
            if len({term.removesuffix("[ti]") for term in chosen}) == size:
                yield chosen
