"""The learned ranker, with a sentence encoder's similarities and a query's coverage among its features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from qrl.api import FitJob, Record, Vectors
from qrl_plugins.search.classifier import Examples, FoldClassifiers, fitted_queries
from qrl_plugins.search.clusters import Clusters, Nearest
from qrl_plugins.search.item_table import hybrid_scores
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.keywords.ranker import BM25_COLUMN, NO_ROWS, PRIOR, Ranker
from qrl_plugins.search.lexicon import item_embeddings, query_embeddings
from qrl_plugins.search.sparse_rows import softmax
from qrl_plugins.search.stems import query_stems

NEAREST_ITEMS = 60
NEAREST_QUERIES = 400


@dataclass(frozen=True)
class SemanticRanker:
    """Estimates which items are relevant to a query. A training query's own judgments play no part."""

    lexical: Ranker
    items: Clusters
    queries: Clusters
    categories: Vectors
    classifiers: FoldClassifiers = field(default_factory=FoldClassifiers)

    @classmethod
    def fit(cls, job: FitJob) -> Self:
        train, judgments = job.queries, job.judgments
        lexical = Ranker.unfitted(Catalogue.build(list(job.items.read())), train, judgments)
        items, queries = job.shared(item_embeddings), job.shared(query_embeddings)
        categories = job.encoder.texts(lexical.catalogue.category_names, "query")
        ranker = cls(lexical, Clusters.build(items), Clusters.build(queries), categories)
        sample = fitted_queries(len(train))
        nearest = dict(zip(sample, ranker._nearest(queries[sample]), strict=True))

        def examples(row: int, hidden: np.ndarray) -> Examples:
            rows, features = ranker._features(train[row], queries[row : row + 1], nearest[row], hidden)
            relevant = lexical.catalogue.rows(judgments[train[row].id])
            # F1 is a mean over queries, so those with many relevant items must not outweigh the others.
            return features, np.isin(rows, relevant), np.full(len(rows), (len(relevant) + 2) ** -0.7)

        return replace(ranker, classifiers=FoldClassifiers.fit(train, examples))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        items, queries = Clusters.from_state(state, "items"), Clusters.from_state(state, "queries")
        categories = Vectors.from_state(state, "categories")
        return cls(Ranker.from_state(state), items, queries, categories, FoldClassifiers.from_state(state))

    def state(self) -> dict[str, Any]:
        vectors = self.items.state("items") | self.queries.state("queries") | self.categories.state("categories")
        return self.lexical.state() | self.classifiers.state() | vectors

    def probabilities(self, queries: Sequence[Record], embeddings: Vectors) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query, the rows of some items in ascending order, and the probability that each is relevant."""
        nearest = self._nearest(embeddings)
        for number, query in enumerate(queries):
            rows, features = self._features(query, embeddings[number : number + 1], nearest[number])
            order, twins = np.argsort(rows), self.lexical.unseen_by(query_stems(query.text))
            yield rows[order], self.classifiers.probabilities(query, features, in_training=bool(len(twins)))[order]

    def _nearest(self, embeddings: Vectors) -> list[tuple[Nearest, Nearest]]:
        """For each embedding, the nearest items and the nearest training queries."""
        items = self.items.nearest(embeddings, NEAREST_ITEMS)
        return list(zip(items, self.queries.nearest(embeddings, NEAREST_QUERIES), strict=True))

    def _features(
        self, query: Record, embedding: Vectors, nearest: tuple[Nearest, Nearest], hidden: np.ndarray = NO_ROWS
    ) -> tuple[np.ndarray, np.ndarray]:
        stems, ((also, _), (similar, likeness)) = query_stems(query.text), nearest
        rows, lexical = self.lexical.features(stems, also, hidden)
        if query.excluded and (allowed := ~np.isin(rows, self.lexical.catalogue.rows(query.excluded))).any():
            rows, lexical = rows[allowed], lexical[allowed]
        items, bm25 = self.items.vectors[rows], lexical[:, BM25_COLUMN]
        cosines = embedding.dot(items)[0].astype(float)
        gap = cosines - cosines.max()
        top = softmax(hybrid_scores(bm25, cosines))
        # An item that is like the best hits is likely to be relevant too.
        vectors = items.floats().astype(float)
        like_top = vectors @ (top @ vectors)
        similarity = np.zeros(len(self.queries.vectors))
        similarity[similar] = likeness.astype(float).clip(0) ** 8
        similarity[self.lexical.unseen_by(stems, hidden)] = 0
        votes = self.lexical.relevant[:, rows].T @ similarity / (similarity.sum() + PRIOR)
        columns = [cosines, gap, np.exp(10 * gap), like_top - like_top.max(), votes, np.log1p(np.arange(len(rows)))]
        if len(self.categories):
            own = self.lexical.catalogue.categories[rows]
            share, named = np.bincount(own, top)[own], embedding.dot(self.categories)[0][own]
            category_votes = np.bincount(own, votes)[own] / (votes.sum() + 0.5)
            columns += [share, np.log(share + 0.01), named, named - named.max(), category_votes]
        return rows, np.hstack([lexical, np.stack([*columns, *self._coverage(stems, rows)], axis=1)])

    def _coverage(self, stems: Sequence[str], rows: np.ndarray) -> list[np.ndarray]:
        """How much of the query each item has in its title or category, and anywhere. Rare words count for more."""
        catalogue = self.lexical.catalogue
        has = catalogue.having(stems, rows)
        counts = np.array([sum(len(text.postings(stem)[0]) for text in catalogue.fields) for stem in stems or [""]])
        rarity = np.log1p(len(catalogue.ids) / (counts + 1)) * (counts > 0)
        columns = [np.full(len(rows), np.log1p(len(stems))), *has[-1, : self.lexical.named_fields]]
        for fields in (has[:, : self.lexical.named_fields], has):
            present = np.asarray(fields.any(axis=1))
            covered, whole = rarity @ present / (rarity.sum() or 1), present[counts > 0].all(axis=0)
            columns += [covered, covered - covered.max(), whole, present[0], present[rarity.argmax()]]
            columns.append(np.full(len(rows), np.log1p(whole.sum())))
        return columns
