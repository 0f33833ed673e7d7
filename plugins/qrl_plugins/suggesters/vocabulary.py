"""Suggesting words from a table that maps a query's embedding to the corpus's vocabulary."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveInt

from qrl.api import FitJob, Record, Suggest, Suggester, SuggesterContext, Vectors, load_state, save_state
from qrl_plugins.search.lexicon import Lexicon, analysed_items, item_embeddings
from qrl_plugins.search.sparse_rows import share_of_best
from qrl_plugins.search.word_meanings import WordMeanings
from qrl_plugins.suggesters.expansion import Evidence, Expansions

RIDGE = 10
BLOCK = 16_384


class Vocabulary(Suggester):
    """Words that items like the query tend to have, and words that mean what it does. It needs no labels or search."""

    name = "vocabulary"
    label = "related in meaning"
    languages = ("terms",)
    sides = ("query",)
    searches = False

    count: PositiveInt = 16
    """How many words to offer."""

    def fit(self, job: FitJob) -> None:
        """A ridge regression from the items' centred embeddings to their BM25 weights gives each stem a vector."""
        corpus, items = job.shared(analysed_items), job.shared(item_embeddings)
        words = job.shared(WordMeanings.build)
        weights = corpus.bm25.weights[:, words.columns].tocsr()
        blocks = [slice(start, start + BLOCK) for start in range(0, len(items), BLOCK)]
        centre = np.sum([items[block].floats().sum(axis=0, dtype=float) for block in blocks], axis=0) / len(items)
        gram, moments = RIDGE * np.eye(items.codes.shape[1]), np.zeros((len(words.columns), items.codes.shape[1]))
        for block in blocks:
            centred = items[block].floats() - centre
            gram += centred.T @ centred
            moments += weights[block].T @ centred
        table = np.linalg.solve(gram, moments.T).T
        state = Vectors.quantise(table).state("table") | words.state() | corpus.lexicon.state()
        save_state(job.folder / "vocabulary.npz", state | {"offsets": table @ centre})

    def open(self, context: SuggesterContext) -> Suggest:
        return _Table(context, self.count)


class _Table(Expansions):
    def __init__(self, context: SuggesterContext, count: int) -> None:
        state = load_state(context.folder / "vocabulary.npz")
        super().__init__(Lexicon.from_state(state), count)
        self._table, self._words = Vectors.from_state(state, "table"), WordMeanings.from_state(state)
        self._offsets = state["offsets"].astype(np.float32)
        self._encoder = context.encoder

    def gather(self, records: Sequence[Record]) -> Iterator[Evidence]:
        queries = self._encoder.queries(records)
        predictions, cosines = queries.scan(self._table) - self._offsets, queries.scan(self._words.vectors)
        for predicted, likeness in zip(predictions, cosines, strict=True):
            relative, alike = share_of_best(predicted), np.square(np.square(share_of_best(likeness).clip(0)))
            numbers = {"predicted": predicted, "relative": relative, "likeness": likeness, "alike": alike}
            yield Evidence(self._words.columns, np.maximum(relative, 0.6 * alike), numbers, {})
