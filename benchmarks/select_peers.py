"""The engines that `select_speed.py` compares with. Each scores a sample as one query, from its weights to nDCG@10."""

from math import log2

import bm25s
import numpy as np
import tantivy
from tantivy import Occur, Query

from qrl.api import Group
from qrl_plugins.search.boolean.schema import STEMS

DEPTH = 10


class Peer:
    """Gives a peer qrl's stems, and does the work that a group's samples share only once."""

    def __init__(self, ids: list[str], judgments: dict) -> None:
        self._ids, self._judgments = ids, judgments

    def __call__(self, groups: list[Group]) -> list[float]:
        rewards = []
        for key, parts, weights in groups:
            grades = self._judgments[key]
            ideal = discounted(sorted(grades.values(), reverse=True)[:DEPTH])
            terms = [[self.prepare(stem) for stem in STEMS.analyze(part)] for part in parts]
            for row in weights.tolist():
                query = [(term, weight) for stems, weight in zip(terms, row, strict=True) if weight for term in stems]
                rewards.append(discounted([grades.get(self._ids[hit], 0) for hit in self.search(query)]) / ideal)
        return rewards


def discounted(gains: list[float]) -> float:
    return sum(gain / log2(rank + 2) for rank, gain in enumerate(gains) if gain)


class DirectBm25s(Peer):
    """bm25s takes no weights for terms, so this is its own scoring loop over its own index, with a weight added.

    That is faster than adding up `get_scores` of each term.
    """

    def __init__(self, ids: list[str], texts: list[str], judgments: dict) -> None:
        super().__init__(ids, judgments)
        self._model = bm25s.BM25(k1=1.2, b=0.75)
        self._model.index(list(map(STEMS.analyze, texts)), show_progress=False)

    def prepare(self, stem: str) -> tuple[np.ndarray, np.ndarray]:
        index, column = self._model.scores, self._model.vocab_dict.get(stem)
        span = slice(0) if column is None else slice(index["indptr"][column], index["indptr"][column + 1])
        return index["indices"][span], index["data"][span]

    def search(self, query: list) -> list[int]:
        scores = np.zeros(len(self._ids), np.float32)
        for (rows, impacts), weight in query:
            np.add.at(scores, rows, impacts * weight)
        matches = np.flatnonzero(scores > 0)  # Its `topk` is several times slower on an array of mostly zeros.
        if not len(matches):
            return []
        return matches[bm25s.selection.topk(scores[matches], min(DEPTH, len(matches)), backend="numpy")[1]].tolist()


class DirectTantivy(Peer):
    """tantivy with one segment in memory and a boosted query for each term. It does not have to count the matches."""

    def __init__(self, ids: list[str], texts: list[str], judgments: dict) -> None:
        super().__init__(ids, judgments)
        builder = tantivy.SchemaBuilder().add_text_field("stems", tokenizer_name="stems", index_option="freq")
        self._schema = builder.build()
        index = tantivy.Index(self._schema)
        index.register_tokenizer("stems", STEMS)
        with index.writer(1_000_000_000, 1) as writer:
            for text in texts:
                writer.add_document(tantivy.Document(stems=text))
        index.reload()
        self._searcher = index.searcher()
        assert self._searcher.num_segments == 1

    def prepare(self, stem: str) -> Query:
        return Query.term_query(self._schema, "stems", stem, "freq")

    def search(self, query: list) -> list[int]:
        boosted = Query.boolean_query([(Occur.Should, Query.boost_query(term, weight)) for term, weight in query])
        return [address.doc for _, address in self._searcher.search(boosted, DEPTH, count=False).hits]
