"""Suggesting, as an item's expansion terms, the words of the queries that want it or items like it."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from pydantic import PositiveInt

from qrl.api import (
    Candidate,
    FitJob,
    Record,
    Rewrite,
    Suggest,
    Suggester,
    SuggesterContext,
    Vectors,
    WeightedTerms,
    derive_seed,
    load_state,
    save_state,
)
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.demand import Demand, demand_state, item_key
from qrl_plugins.search.item_terms import LEVELS, item_term_options
from qrl_plugins.search.lexicon import ranked_text
from qrl_plugins.search.sparse_rows import Rows, softmax, values_at
from qrl_plugins.search.stems import text_stems
from qrl_plugins.search.word_meanings import ON_TOPIC, REFERENCE_WORDS

NEIGHBOURS = 24
SHARED = 0.25
"""A neighbour's word must be on the item's topic, unless this share of the neighbours is wanted with it."""
LEAST_USES = 2
NEW_EVERY = 4
"""In training, one item in this many has its own queries hidden, so that the policy learns what to give new ones."""
BINDING = 0.5
"""If the items that are wanted with a word state it this often, as with a brand or a colour, no other item gets it."""


class QueryWords(Suggester):
    """Words of the training queries that want an item or similar items, and its title's words that people type."""

    name = "query_words"
    label = "training queries"
    languages = ("terms",)
    sides = ("item",)
    cross_fitted = True
    searches = False

    count: PositiveInt = 24
    """The most words to offer of each kind."""

    def fit(self, job: FitJob) -> None:
        state = demand_state(job)
        words = job.encoder.texts(state["spellings"], "query", "Encoding words", len(state["spellings"]))
        save_state(job.folder / "demand.npz", state | words.state("words"))

    def open(self, context: SuggesterContext) -> Suggest:
        return _Expansions(context, self.count)


class _Expansions:
    def __init__(self, context: SuggesterContext, count: int) -> None:
        state = load_state(context.folder / "demand.npz")
        self._encoder, self._count, self._spellings = context.encoder, count, state["spellings"]
        self._words, self._item_counts = Vectors.from_state(state, "words"), state["item_counts"]
        options = item_term_options(context.search.backend)
        self._is_choice = state["is_choice"]
        self._most_weight = np.floor(state["most_points"] / options.item_boost * LEVELS).clip(1) / LEVELS
        self._rows = {key: row for row, key in enumerate(state["keys"])}
        self._columns = {stem: column for column, stem in enumerate(state["stems"])}
        self._column_of = {word: column for column, word in enumerate(self._spellings)}
        self._demand = cache(lambda in_training: Demand(state, np.flatnonzero(~(state["rewarding"] & in_training))))
        self._batch: list[tuple[np.ndarray, dict[str, np.ndarray]]] = []

    def __call__(self, items: Sequence[Record]) -> list[list[Candidate]]:
        embeddings, offers, nearest = self._encoder.documents(items), [], {}
        for in_training in {item.in_training for item in items}:
            nearest[in_training] = self._demand(in_training).nearest(embeddings, NEIGHBOURS + 1)
        likeness, self._batch = embeddings.dot(self._words), []
        for n, item in enumerate(items):
            columns, numbers = self._evidence(item, *(found[n] for found in nearest[item.in_training]))
            # As for queries, the unit is standard deviations above the average word.
            usual = likeness[n, :: len(self._words) // REFERENCE_WORDS + 1]
            numbers["likeness"] = (likeness[n, columns] - usual.mean()) / (usual.std() + 1e-6) if len(usual) else usual
            is_shared = (numbers["likeness"] >= ON_TOPIC) | (numbers["neighbours"] >= SHARED)
            is_binding = (numbers["stated"] >= BINDING) | self._is_choice[columns]
            # One query's word for a partial match is more likely another product's name than a word for this one.
            is_stray = (numbers["uses"] < LEAST_USES) & (numbers["likeness"] < ON_TOPIC) & (numbers["sure"] == 0)
            allowed = (numbers["in_text"] > 0) | ~(is_binding | is_stray)
            scores = {
                "wanted": np.sqrt(numbers["precision"] * np.tanh(numbers["focus"])),
                "similar": is_shared * np.sqrt(numbers["near"] * numbers["importance"]),
                "title": (numbers["from_end"] > 0) * numbers["stated"] * numbers["importance"],
            }
            best = {kind: ranking(values * allowed, self._count) for kind, values in scores.items()}
            offers.append(
                [
                    Candidate(self._spellings[column], score, kind=kind)
                    for kind, rows in best.items()
                    for column, score in zip(columns[rows].tolist(), scores[kind][rows].tolist(), strict=True)
                ]
            )
            kept = np.unique(np.concatenate(list(best.values())))
            self._batch.append((columns[kept], {name: values[kept] for name, values in numbers.items()}))
        return offers

    def annotate(self, items: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        annotations: list[Mapping[str, np.ndarray]] = []
        for (columns, numbers), own in zip(self._batch, texts, strict=True):
            rows = dict(zip(columns.tolist(), range(len(columns)), strict=True))
            found = [rows.get(self._column_of.get(text, -1), -1) for text in own]
            table = np.pad(np.array(list(numbers.values()), float), ((0, 0), (0, 1)))[:, found]
            annotations.append(dict(zip(numbers, table, strict=True)))
        return annotations

    def revise(self, item: Record, rewrite: Rewrite) -> Rewrite:
        """No term may outweigh the constraints that it is typed with, since nothing can check those at query time."""
        return WeightedTerms.of(
            (term, min(weight, self._most_weight[self._column_of[term]]) if term in self._column_of else weight)
            for term, weight in WeightedTerms(rewrite).terms
        )

    def _evidence(
        self, item: Record, neighbours: np.ndarray, cosines: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The words that anything is known of, and named numbers for each."""
        demand, row = self._demand(item.in_training), self._rows.get(item_key(item), -1)
        neighbours, cosines = neighbours[neighbours != row][:NEIGHBOURS], cosines[neighbours != row][:NEIGHBOURS]
        is_new = row < 0 or (item.in_training and not derive_seed(item_key(item)) % NEW_EVERY)
        around, own = Rows(demand.precision, neighbours), np.array([] if is_new else [row], int)
        by_own = {name: Rows(getattr(demand, name), own) for name in ("precision", "focus", "sure")}
        title, text = self._known(item.text), self._known(ranked_text(item))
        in_title: np.ndarray = title[title >= 0]
        offered: list[np.ndarray] = [around.columns, by_own["precision"].columns, in_title]
        columns: np.ndarray = np.unique(np.concatenate(offered))

        from_end = np.zeros(len(columns))
        from_end[columns.searchsorted(in_title)] = 1 / np.arange(len(title), 0, -1)[title >= 0]
        text.sort()
        by_word = {"uses": demand.uses, "stated": demand.stated, "importance": demand.importance}
        by_word |= {"breadth": demand.breadth, "items": self._item_counts}
        overall = {"popularity": demand.popularity[own].sum(), "nearest": cosines.max(initial=0), "length": len(text)}
        numbers = {
            **{name: values_at(columns, row.columns, row.mix(np.ones(len(own)))) for name, row in by_own.items()},
            "near": values_at(columns, around.columns, around.mix(softmax(20 * cosines))),
            "around": values_at(columns, around.columns, around.mix(softmax(2 * cosines))),
            "neighbours": values_at(columns, around.columns, around.mix(softmax(8 * cosines), binary=True)),
            "in_text": text.searchsorted(columns, "right") - text.searchsorted(columns),
            "from_end": from_end,
        }
        numbers |= {name: values[columns] for name, values in by_word.items()}
        return columns, numbers | {name: np.full(len(columns), value) for name, value in overall.items()}

    def _known(self, text: str) -> np.ndarray:
        """The column of each word of a text, or -1 if no training query has it."""
        return np.array([self._columns.get(stem, -1) for stem in text_stems(text)], int)
