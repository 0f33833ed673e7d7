"""Suggesting, for an item, the words that people type when they search for such things."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt

from qrl.api import (
    Candidate,
    FitJob,
    Record,
    Strings,
    Suggest,
    Suggester,
    SuggesterContext,
    Vectors,
    load_state,
    positions_in,
    save_state,
)
from qrl_plugins.search.lexicon import analysed_items, item_embeddings, ranked_text
from qrl_plugins.search.phrases import words_and_pairs
from qrl_plugins.search.sparse_rows import by_row
from qrl_plugins.search.stems import stem_key
from qrl_plugins.suggesters.words import own_keywords

COMPARED_ITEMS = 20_000
"""An item's neighbours are found among at most this many, so that the work grows only with the catalogue."""
LEAST_SEARCHES = 2
DOUBT = 2.5
"""It is added to the number of a phrase's searches, so that three must agree before the phrase scores 0.5."""
TAKEN_SCORE = 0.45
"""The most for a phrase that some items have in their own words. Giving it to others blurs it, so RL must decide."""


class ShopperWords(Suggester):
    """The words and pairs of the training queries that want similar items. An item's own judgments are never used."""

    name = "shopper_words"
    label = "training queries for similar items"
    languages = ("keywords",)
    sides = ("item",)
    searches = False

    count: PositiveInt = 12
    """How many keywords to offer."""
    neighbours: PositiveInt = 4
    """How many similar items to consult."""

    def fit(self, job: FitJob) -> None:
        ids = job.shared(analysed_items).ids
        compared = slice(0, len(ids), len(ids) // COMPARED_ITEMS + 1)
        wanted_by: dict[str, list[int]] = {key: [] for key in ids[compared]}
        spellings: dict[str, str] = {}
        wordings: dict[tuple[str, ...], int] = {}
        for query in job.queries:
            # Leaving out a function word makes false pairs, such as "seating apartment".
            typed = stem_key(query.text)
            phrases = {key: phrase for phrase in words_and_pairs(query.text) if (key := stem_key(phrase)) in typed}
            spellings |= phrases
            wording = wordings.setdefault(tuple(phrases), len(wordings))
            for key in wanted_by.keys() & job.judgments[query.id]:
                wanted_by[key].append(wording)
        taken = {
            key for item in job.items.read() for own in own_keywords(item) if (key := stem_key(own.text)) in spellings
        }
        uses = Counter(phrase for wording in wordings for phrase in wording)
        # A word that is only ever typed in one pair, as in "looking glass", is left to that pair.
        fragments = {word for pair in uses if " " in pair for word in pair.split() if uses[word] == uses[pair]}
        offered = [phrase for phrase, count in uses.items() if count >= LEAST_SEARCHES and phrase not in fragments]
        numbers = positions_in(offered)
        state = {
            "ids": list(wanted_by),
            "wanted_by": _lists(list(wanted_by.values()), len(wordings)),
            "wordings": _lists([[numbers[key] for key in keys if key in numbers] for keys in wordings], len(offered)),
            "phrases": Strings.of(offered),
            "spellings": Strings.of(map(spellings.__getitem__, offered)),
            "uses": np.array([uses[phrase] for phrase in offered], int),
            "taken": np.array([phrase in taken for phrase in offered], bool),
        }
        save_state(job.folder / "items.npz", state | job.shared(item_embeddings)[compared].state("items"))

    def open(self, context: SuggesterContext) -> Suggest:
        return _SimilarItems(context, self)


class _SimilarItems:
    """A phrase is known by its stems, and a *wording* is the phrases of a training query."""

    def __init__(self, context: SuggesterContext, options: ShopperWords) -> None:
        state = load_state(context.folder / "items.npz")
        self._encoder, self._options, self._items = context.encoder, options, Vectors.from_state(state, "items")
        self._ids, self._wanted_by, self._wordings = state["ids"], state["wanted_by"], state["wordings"]
        self._phrases, self._spellings = state["phrases"], state["spellings"]
        self._uses, self._taken = state["uses"], state["taken"]

    def __call__(self, items: Sequence[Record]) -> list[list[Candidate]]:
        nearest = self._encoder.documents(items).nearest(self._items, self._options.neighbours + 1)
        return list(map(self._offer, items, *nearest))

    def _offer(self, item: Record, rows: np.ndarray, cosines: np.ndarray) -> list[Candidate]:
        others = list(zip(rows.tolist(), cosines.tolist(), strict=True))
        others = [(row, cosine) for row, cosine in others if self._ids[row] != item.id][: self._options.neighbours]
        queries: dict[int, set[int]] = defaultdict(set)
        neighbours: dict[int, dict[int, float]] = defaultdict(dict)
        for row, cosine in others:
            for wording in _listed(self._wanted_by, row):
                for phrase in _listed(self._wordings, wording):
                    queries[phrase].add(wording)
                    neighbours[phrase][row] = cosine
        text, candidates = f" {stem_key(ranked_text(item))} ", []
        for phrase in queries:
            uses = self._uses.item(phrase)
            numbers = {
                # The share of the searches with this phrase that want a neighbour, and of the neighbours they want.
                "searches": len(queries[phrase]) / (uses + DOUBT),
                "neighbours": len(neighbours[phrase]) / (len(others) + 1),
                "nearest": max(neighbours[phrase].values()),
                "uses": uses,
                "taken": self._taken.item(phrase),
                "stated": f" {self._phrases[phrase]} " in text,
            }
            score = min(numbers["searches"], numbers["neighbours"]) * (TAKEN_SCORE if numbers["taken"] else 1)
            candidates.append(Candidate(self._spellings[phrase], score, numbers))
        return sorted(candidates, key=lambda candidate: -candidate.score)[: self._options.count]


def _lists(lists: Sequence[Sequence[int]], width: int) -> Any:
    """A sparse matrix whose rows have these columns, in this order."""
    return by_row([(np.array(columns, int), np.ones(len(columns))) for columns in lists], width)


def _listed(lists: Any, row: int) -> list[int]:
    columns: list[int] = lists.indices[lists.indptr[row] : lists.indptr[row + 1]].tolist()
    return columns
