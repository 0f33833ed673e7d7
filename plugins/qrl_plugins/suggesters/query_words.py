"""Suggesting, as an item's expansion terms, the words of the queries that want it or items like it."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from pydantic import PositiveInt

from qrl.api import (
    Candidate,
    FitJob,
    Record,
    Suggest,
    Suggester,
    SuggesterContext,
    Vectors,
    derive_seed,
    load_state,
    positions_in,
    save_state,
)
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.demand import Demand, demand_state, item_key
from qrl_plugins.search.lexicon import ranked_text
from qrl_plugins.search.sparse_rows import Rows, softmax, values_at
from qrl_plugins.search.stems import text_stems
from qrl_plugins.search.word_meanings import ON_TOPIC, as_likeness, reference_words

NEIGHBOURS = 24
SHARED = 0.25
"""A neighbour's word must be on the item's topic, unless this share of the neighbours is wanted with it."""
LEAST_USES = 2
NEW_EVERY = 4
"""In training, one item in this many has its own queries hidden, so that the policy learns what to give new ones."""
BINDING = 0.5
"""If the items that are wanted with a word state it this often, as with a brand or a colour, no other item gets it."""

Numbers = dict[str, np.ndarray]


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
        self._is_choice = state["is_choice"]
        self._rows, self._columns = positions_in(state["keys"]), positions_in(state["stems"])
        self._demand = cache(lambda in_training: Demand(state, np.flatnonzero(~(state["rewarding"] & in_training))))
        self._batch: list[tuple[list[str], Numbers]] = []

    def __call__(self, items: Sequence[Record]) -> list[list[Candidate]]:
        embeddings, offers, self._batch = self._encoder.documents(items), [], []
        nearest = {
            in_training: self._demand(in_training).nearest(embeddings, NEIGHBOURS + 1)
            for in_training in {item.in_training for item in items}
        }
        for n, (item, cosines) in enumerate(zip(items, embeddings.dot(self._words), strict=True)):
            columns, numbers = self._evidence(item, *(found[n] for found in nearest[item.in_training]))
            numbers["likeness"] = as_likeness(cosines[columns], cosines[reference_words(len(cosines))])
            scores = _scores(numbers, self._is_choice[columns])
            best = {kind: ranking(values, self._count) for kind, values in scores.items()}
            offers.append(
                [
                    Candidate(self._spellings[column], score, kind=kind)
                    for kind, rows in best.items()
                    for column, score in zip(columns[rows].tolist(), scores[kind][rows].tolist(), strict=True)
                ]
            )
            kept = np.unique(np.concatenate(list(best.values())))
            words = [self._spellings[column] for column in columns[kept].tolist()]
            self._batch.append((words, {name: values[kept] for name, values in numbers.items()}))
        return offers

    def annotate(self, items: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        annotations: list[Mapping[str, np.ndarray]] = []
        for (words, numbers), own in zip(self._batch, texts, strict=True):
            rows = positions_in(words)
            # Another suggester's word takes the last column, which is of zeros.
            table = np.pad(np.array(list(numbers.values()), float), ((0, 0), (0, 1)))
            annotations.append(dict(zip(numbers, table[:, [rows.get(text, -1) for text in own]], strict=True)))
        return annotations

    def _evidence(self, item: Record, neighbours: np.ndarray, cosines: np.ndarray) -> tuple[np.ndarray, Numbers]:
        """The words that anything is known of, and named numbers for each."""
        demand, key = self._demand(item.in_training), item_key(item)
        row = self._rows.get(key, -1)
        others = np.flatnonzero(neighbours != row)[:NEIGHBOURS]
        around, cosines = Rows(demand.precision, neighbours[others]), cosines[others]
        is_new = row < 0 or (item.in_training and not derive_seed(key) % NEW_EVERY)
        own = np.array([] if is_new else [row], int)
        by_own = {name: Rows(getattr(demand, name), own) for name in ("precision", "focus", "sure")}
        title, text = self._known(item.text), np.sort(self._known(ranked_text(item)))
        known = np.flatnonzero(title >= 0)
        offered: list[np.ndarray] = [around.columns, by_own["precision"].columns, title[known]]
        columns: np.ndarray = np.unique(np.concatenate(offered))

        from_end = np.zeros(len(columns))
        from_end[columns.searchsorted(title[known])] = 1 / (len(title) - known)
        by_word = {"uses": demand.uses, "stated": demand.stated, "importance": demand.importance}
        by_word |= {"breadth": demand.breadth, "items": self._item_counts}
        overall = {"popularity": demand.popularity[own].sum(), "nearest": cosines.max(initial=0), "length": len(text)}
        numbers = {
            **{name: values_at(columns, line.columns, line.mix(np.ones(len(own)))) for name, line in by_own.items()},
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


def _scores(numbers: Numbers, is_choice: np.ndarray) -> Numbers:
    """Each word's score as each kind of candidate. It is 0 if the item may not have the word."""
    is_on_topic = numbers["likeness"] >= ON_TOPIC
    is_shared = is_on_topic | (numbers["neighbours"] >= SHARED)
    is_binding = (numbers["stated"] >= BINDING) | is_choice
    # One query's word for a partial match is more likely another product's name than a word for this one.
    is_stray = (numbers["uses"] < LEAST_USES) & ~is_on_topic & (numbers["sure"] == 0)
    allowed = (numbers["in_text"] > 0) | ~(is_binding | is_stray)
    scores = {
        "wanted": np.sqrt(numbers["precision"] * np.tanh(numbers["focus"])),
        "similar": is_shared * np.sqrt(numbers["near"] * numbers["importance"]),
        "title": (numbers["from_end"] > 0) * numbers["stated"] * numbers["importance"],
    }
    return {kind: values * allowed for kind, values in scores.items()}
