"""Estimating which items a query wants, from a first search and from the judgments of similar training queries."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from qrl.api import FitJob, Record, Vectors
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.classifier import Examples, FoldClassifiers, fitted_queries
from qrl_plugins.search.clusters import Nearest
from qrl_plugins.search.item_table import ItemTable, hybrid_scores
from qrl_plugins.search.lexicon import analysed_items
from qrl_plugins.search.neighbours import TrainingQueries
from qrl_plugins.search.sparse_rows import Rows, share_of_best, softmax, values_at

HITS = 100
BEST_HITS = 20
VOTED_ITEMS = 60
"""How many items the neighbours may add to the hits."""
FAMILIAR = 0.5
"""A query that has no hits, and no training query at this cosine, is taken for nonsense and wants no item."""


class Searched(NamedTuple):
    """A query after its first search."""

    record: Record
    embedding: Vectors
    weights: Mapping[int, float]
    """Its own words, by the lexicon's column."""
    hits: np.ndarray
    nearest: Nearest
    """What `TrainingQueries.nearest` found for it."""


@dataclass(frozen=True)
class LikelyItems:
    """Classifiers learn how far to trust the neighbours, who help on some data and mislead on other data."""

    items: ItemTable
    queries: TrainingQueries
    classifiers: FoldClassifiers = field(default_factory=FoldClassifiers)

    @classmethod
    def fit(cls, job: FitJob, embeddings: Vectors) -> Self:
        """`embeddings` are those of the training queries."""
        items, bm25 = job.shared(ItemTable.build), job.shared(analysed_items).bm25
        model, sample = cls(items, TrainingQueries.build(job, items, embeddings)), fitted_queries(len(job.queries))
        searched = {}
        for row, nearest in zip(sample, model.queries.nearest(embeddings[sample]), strict=True):
            weights = items.lexicon.weigh_typed(job.queries[row].text)
            scores = bm25.scores(items.lexicon.stems[column] for column in weights)
            scores[items.rows(job.queries[row].excluded)] = 0
            searched[row] = Searched(
                job.queries[row], embeddings[row : row + 1], weights, ranking(scores, HITS), nearest
            )

        def examples(row: int, hidden: np.ndarray) -> Examples:
            unseen = np.union1d(hidden, model.queries.twins(job.queries[row]))
            rows, _, features = model._features(searched[row], unseen)
            relevant = np.isin(rows, items.rows(list(job.judgments[job.queries[row].id])))
            # Only the top of a ranking counts, so a query with many relevant items must not outweigh the others.
            return features, relevant, np.full(len(rows), (relevant.sum() + 5) ** -0.5)

        return replace(model, classifiers=FoldClassifiers.fit(job.queries, examples))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        items = ItemTable.from_state(state)
        return cls(items, TrainingQueries(state, items.lexicon), FoldClassifiers.from_state(state))

    def state(self) -> dict[str, Any]:
        return self.items.state() | self.queries.state() | self.classifiers.state()

    def probabilities(self, query: Searched) -> tuple[np.ndarray, Rows, np.ndarray]:
        """The rows of some items, their words, and the probability that each is relevant."""
        twins = self.queries.twins(query.record)
        rows, words, features = self._features(query, twins)
        chances = self.classifiers.probabilities(query.record, features, in_training=bool(len(twins)))
        return rows, words, chances * bool(len(query.hits) or query.nearest[1].max() >= FAMILIAR)

    def _features(self, query: Searched, unseen: np.ndarray) -> tuple[np.ndarray, Rows, np.ndarray]:
        own = np.array(sorted(query.weights), int)
        excluded = self.items.rows(query.record.excluded)
        chances = softmax(_hybrid(query, self.items.words(query.hits), self.items.embeddings[query.hits])[0])
        best = ranking(chances, BEST_HITS)
        votes = [
            self.queries.by_meaning(query.nearest, unseen),
            self.queries.by_wording(own, unseen),
            self.queries.by_results(query.hits[best], chances[best], unseen),
        ]
        voted = np.setdiff1d(np.concatenate([kind.rows for kind in votes]), np.union1d(query.hits, excluded))
        total = sum(values_at(voted, kind.rows, kind.shares) for kind in votes)
        rows = np.concatenate([query.hits, voted[ranking(np.asarray(total), VOTED_ITEMS)]])

        words, embeddings = self.items.words(rows), self.items.embeddings[rows]
        hybrid, bm25, cosines = _hybrid(query, words, embeddings)
        vectors, rarity = embeddings.floats().astype(float), self.items.lexicon.rarity
        like_best = vectors @ (softmax(hybrid) @ vectors)
        importance = {column: weight * rarity[column] for column, weight in query.weights.items()}
        coverage = words.scores(importance, binary=True) / (sum(importance.values()) or 1)
        columns = [share_of_best(bm25), bm25 > 0, np.log1p(self.queries.popularity(rows, unseen))]
        for values in (cosines, like_best, coverage, hybrid):
            columns += [values, values - values.max(initial=0)]
        overall = [np.log1p(bm25.max(initial=0)), np.log1p(len(own)), np.log1p(np.count_nonzero(bm25))]
        for kind in votes:
            shares = values_at(rows, kind.rows, kind.shares)
            columns += [shares, share_of_best(shares), np.log(shares + 0.02), shares * kind.closest**2]
            overall.append(kind.closest)
        return rows, words, np.hstack([np.stack(columns, axis=1), np.tile(overall, (len(rows), 1))])


def _hybrid(query: Searched, words: Rows, embeddings: Vectors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A score for some items that needs no judgments, and the BM25 scores and cosines that it is made of."""
    bm25, cosines = words.scores(query.weights), query.embedding.dot(embeddings)[0].astype(float)
    return hybrid_scores(bm25, cosines), bm25, cosines
