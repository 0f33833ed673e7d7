"""Suggesting words from the results of a first search, as pseudo-relevance feedback does."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveInt

from qrl.api import FitJob, Record, Suggest, Suggester, SuggesterContext, Vectors, load_state, save_state
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.item_table import ItemTable, hybrid_scores
from qrl_plugins.search.sparse_rows import share_of_best, softmax
from qrl_plugins.search.word_meanings import ON_TOPIC, WordMeanings
from qrl_plugins.suggesters.expansion import CONSIDERED, Evidence, Expansions
from qrl_plugins.suggesters.first_hits import FirstHits, first_hits


class FirstSearch(Suggester):
    """Words of the best hits for the candidates offered so far, once the encoder has reordered those hits."""

    name = "first_search"
    label = "best hits"
    languages = ("terms",)
    sides = ("query",)

    count: PositiveInt = 16
    """How many words to offer."""
    depth: PositiveInt = 100
    """How many hits to read."""

    def fit(self, job: FitJob) -> None:
        save_state(
            job.folder / "items.npz", job.shared(ItemTable.build).state() | job.shared(WordMeanings.build).state()
        )

    def open(self, context: SuggesterContext) -> Suggest:
        return _Feedback(context, self)


class _Feedback(Expansions):
    def __init__(self, context: SuggesterContext, options: FirstSearch) -> None:
        state = load_state(context.folder / "items.npz")
        self._items, self._words = ItemTable.from_state(state), WordMeanings.from_state(state)
        super().__init__(self._items.lexicon, options.count)
        self._context, self._depth = context, options.depth

    def gather(self, records: Sequence[Record]) -> Iterator[Evidence]:
        embeddings = self._context.encoder.queries(records)
        for number, found in enumerate(first_hits(self._context, records, self._depth)):
            yield self._evidence(found, embeddings[number : number + 1])

    def _evidence(self, found: FirstHits, embedding: Vectors) -> Evidence:
        """Weigh the hits in several ways, and see how much of each weighting has each stem."""
        rows = self._items.rows(found.ids)
        hits, vectors = self._items.words(rows), self._items.embeddings[rows]
        cosines = embedding.dot(vectors)[0]
        own = hits.scores(self.lexicon.weigh(found.own_terms()))
        expanded = share_of_best(hits.scores(self.lexicon.weigh(found.terms)))
        views = {
            "all": np.full(len(rows), 1 / max(1, len(rows))),
            "own": softmax(8 * share_of_best(own)),
            "expanded": softmax(8 * expanded),
            "dense": softmax(25 * cosines),
            "hybrid": softmax(hybrid_scores(expanded, cosines)),
        }
        numbers = {name: hits.mix(shares, binary=True) for name, shares in views.items()}
        numbers |= {f"{name}_weight": share_of_best(hits.mix(views[name])) for name in ("own", "dense", "hybrid")}
        numbers["lift"] = numbers["dense"] - numbers["own"]
        # A word that only the best hit has would find that hit and no other.
        numbers["spread"] = numbers["hybrid"] ** 2 / hits.mix(views["hybrid"] ** 2, binary=True).clip(1e-12)
        overall = {
            "best_score": own.max(initial=0),
            "best_cosine": cosines.max(initial=0),
            "own_cosine": float(views["own"] @ cosines),
            "own_hits": np.count_nonzero(own),
        }
        scores = numbers["hybrid_weight"] * np.minimum(numbers["spread"], 3)
        best, on_topic = ranking(scores, CONSIDERED), np.zeros(len(scores), bool)
        on_topic[best] = self._words.likeness(hits.columns[best], embedding, vectors, views["hybrid"]) >= ON_TOPIC
        return Evidence(hits.columns, scores * on_topic, numbers, overall)
