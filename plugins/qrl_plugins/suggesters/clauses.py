"""Finding, without labels, the few ANDed terms whose hits cover most of a question's BM25 ranking."""

from itertools import combinations
from math import log
from os.path import commonprefix

import numpy as np
import Stemmer
from pyroaring import AbstractBitMap, FrozenBitMap

from qrl.api import Record
from qrl_plugins.baselines.rare_words import FIELDS
from qrl_plugins.search.boolean.index import Index, as_bitmap
from qrl_plugins.search.boolean.tree import Term
from qrl_plugins.search.words import content_words
from qrl_plugins.suggesters.cover import Suggestion, cover

WORDS = 7
LONGEST = 3
UNUSUAL_WORTH = 0.35


def suggest_clauses(index: Index, record: Record, count: int, k: int, usual: str | None = None) -> list[Suggestion]:
    """Greedily, the clauses that add most to the newest `k` hits of those before them.

    `usual` is a word that most wanted records have. Records without it are worth less, and a clause may require it.
    """
    # Population and intervention count twice.
    text = " ".join([record.text, *(record.fields.get(name, "") for name in FIELDS)])
    ranking = index.ranked_places(text, record.date, 3 * k)
    if not len(ranking):
        return []
    terms = _terms(index, record, as_bitmap(ranking[: k // 3 + 1]))
    order = np.argsort(ranking)
    places, worth = ranking[order], 1 / (order + 0.03 * k)
    if usual and (having := index.places(Term(usual))):
        terms[usual] = having & index.visible(record.date)
        worth *= [1 if place in having else UNUSUAL_WORTH for place in places.tolist()]
    clauses = {
        " AND ".join(chosen): found
        for size in range(1, LONGEST + 1)
        for chosen in combinations(terms, size)
        if len({term.removesuffix("[ti]") for term in chosen}) == size
        and 0 < len(found := FrozenBitMap.intersection(*(terms[term] for term in (chosen[0], *chosen)))) <= 3 * k
    }

    def value(found: AbstractBitMap) -> float:
        kept = np.asarray((found[:k] & ranked).to_array())
        return float(worth[places.searchsorted(kept)].sum())

    ranked = as_bitmap(ranking)
    return cover(clauses, value, count)


def _terms(index: Index, record: Record, top: FrozenBitMap) -> dict[str, FrozenBitMap]:
    """The words that best mark the top records, truncated to their stems, in any field and in the title."""
    stemmer, visible = Stemmer.Stemmer("english"), index.visible(record.date)
    marks = {}
    for word in content_words(record.text):
        stem = commonprefix([word, stemmer.stemWord(word)])
        term = f"{stem}*" if len(stem) >= 4 else word
        if (found := index.places(Term(term))) and (shared := found.intersection_cardinality(top)):
            marks[term] = shared * log(len(visible) / found.intersection_cardinality(visible))
    return {
        term + suffix: (index.places(Term(term, tag)) or FrozenBitMap()) & visible
        for term in sorted(marks, key=lambda term: -marks[term])[:WORDS]
        for tag, suffix in (("all", ""), ("ti", "[ti]"))
    }
