"""Suggesting the words of the items that similar training queries wanted."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveInt

from qrl.api import (
    FitJob,
    Record,
    StaticEncoder,
    Suggest,
    Suggester,
    SuggesterContext,
    UserError,
    load_state,
    save_state,
)
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.lexicon import analysed_items, query_embeddings
from qrl_plugins.search.likely_items import HITS, LikelyItems, Searched
from qrl_plugins.search.sparse_rows import share_of_best, values_at
from qrl_plugins.search.term_fitting import fit_weights
from qrl_plugins.search.word_meanings import ON_TOPIC, WordMeanings
from qrl_plugins.suggesters.expansion import CONSIDERED, Evidence, Expansions
from qrl_plugins.suggesters.first_hits import first_hits

SHARPNESS = 2
"""The power to which probabilities are raised, since the top of a ranking matters most."""
FITTED_WORDS = 48
SHARING_ITEMS = 3
RARE = 60
"""It is added to each word's squared norm over the corpus, to hold back words that would pick out a single item."""


class SimilarQueries(Suggester):
    """Words that find the items which similar training queries wanted. A query's own judgments are never used."""

    name = "similar_queries"
    label = "similar training queries"
    languages = ("terms",)
    sides = ("query",)
    encodes = False

    count: PositiveInt = 20
    """The most words to offer."""

    def fit(self, job: FitJob) -> None:
        """A static encoder embeds the queries, since a transformer would take as long as all the rest of a rewrite."""
        if not job.queries:
            raise UserError("data: similar_queries is fitted to the training queries, and there are none")
        words, spellings = job.shared(WordMeanings.build), job.shared(analysed_items).lexicon.spellings
        queries = [query.text for query in job.queries]
        texts = [*queries, *(spellings[column] for column in words.columns)]
        encoder = job.encoder.distil(texts, [job.shared(query_embeddings), words.vectors])
        model = LikelyItems.fit(job, encoder.texts(queries))
        save_state(job.folder / "likely_items.npz", model.state() | words.state() | encoder.state())

    def open(self, context: SuggesterContext) -> Suggest:
        return _FittedWords(context, self.count)


class _FittedWords(Expansions):
    def __init__(self, context: SuggesterContext, count: int) -> None:
        state = load_state(context.folder / "likely_items.npz")
        self._context, self._words = context, WordMeanings.from_state(state)
        self._model, self._encoder = LikelyItems.from_state(state), StaticEncoder.from_state(state)
        super().__init__(self._model.items.lexicon, count)
        self._norms = self._model.items.squared_norms + RARE

    def gather(self, records: Sequence[Record]) -> Iterator[Evidence]:
        embeddings = self._encoder.texts([record.text for record in records])
        nearest = self._model.queries.nearest(embeddings)
        for n, found in enumerate(first_hits(self._context, records, HITS)):
            terms = found.own_terms()
            weights, hits = self.lexicon.weigh(terms), self._model.items.rows(found.ids)
            query = Searched(records[n], embeddings[n : n + 1], weights, hits, nearest[n])
            yield self._evidence(query, list(terms))

    def _evidence(self, query: Searched, terms: Sequence[str]) -> Evidence:
        items, (rows, words, chances) = self._model.items, self._model.probabilities(query)
        wanted = chances**SHARPNESS / ((chances**SHARPNESS).sum() or 1)
        telling = words.mix(wanted) / self._norms[words.columns] ** 0.5 * self.lexicon.addable[words.columns]
        best = ranking(telling, CONSIDERED)
        considered, having = words.columns[best], words.mix(wanted, binary=True)[best]
        likeness = self._words.likeness(considered, query.embedding, items.embeddings[rows], wanted)
        # A word that most of the likely items share is on the topic too, even if the encoder does not know it.
        shared = (having >= 0.5) & (having**2 >= SHARING_ITEMS * words.mix(wanted**2, binary=True)[best])
        added = considered[(likeness >= ON_TOPIC) | shared][:FITTED_WORDS]
        columns = np.union1d(added, list(query.weights)).astype(int)

        table = words.table(columns)
        typed = np.array([query.weights.get(column, 0) for column in columns.tolist()], float)
        weights, order = fit_weights(table, wanted, typed, self.lexicon.item_counts[columns]), considered.argsort()
        shares, relative = wanted @ (table > 0), share_of_best(weights)
        queries, needed = self._model.queries.usage(columns, self._model.queries.twins(query.record))
        numbers = {
            "weight": weights,
            "relative": relative,
            "log_relative": np.log(relative.clip(0.02) / 0.02) / 4,
            "share": shares,
            "lift": np.log1p(shares * self.lexicon.items / self.lexicon.item_counts[columns]),
            "likeness": values_at(columns, considered[order], likeness[order]),
            "queries": queries,
            "needed": needed,
        }
        overall = {"best": chances.max(initial=0), "expected": chances.sum(), "focus": float(wanted @ wanted)}
        return Evidence(columns, weights, numbers, overall, terms)
