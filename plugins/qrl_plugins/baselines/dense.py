"""Baselines that rank by the sentence encoder's embeddings."""

from collections.abc import Iterator, Sequence

import numpy as np

from qrl.api import Baseline, BaselineJob, Hits, Record, Vectors
from qrl_plugins.baselines.rankings import Ranked, Rankings
from qrl_plugins.baselines.tuning import best_weight, tuning_queries

CELLS = 64_000_000
"""How many cosines are held at once."""
BLOCK = 8192
"""How many items are widened from 8 bits to floats at once."""
DENSE_WEIGHTS = (1, 0.75, 1.5, 0.5, 2, 0.35, 3, 0.2, 5, 0.1, 10, 0)


class Dense(Baseline):
    """The items whose embeddings have the highest cosine with the query's, by exact search."""

    name = "dense"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        rankings = job.shared(Rankings)
        return rankings.hits(job.shared(_nearest_to_queries)) if rankings.k and len(rankings.corpus) else None


class Hybrid(Baseline):
    """BM25's score plus the cosine, each scaled from 0 to 1, in the proportion that is best on the training queries."""

    name = "hybrid"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        rankings = job.shared(Rankings)
        if not rankings.has_scores or not len(rankings.corpus):
            return None

        def pairs(queries: Sequence[Record], nearest: Sequence[Ranked]) -> Iterator[tuple[Ranked, Ranked]]:
            for lexical, dense in zip(rankings.as_typed(queries, rankings.depth), nearest, strict=True):
                yield _scaled(lexical, 0), _scaled(dense, dense.scores.min(initial=1) - 1e-6)

        tuning = tuning_queries(job)
        weight = best_weight(job, tuning, pairs(tuning, list(_nearest(job, tuning))), DENSE_WEIGHTS)
        found = pairs(job.queries, job.shared(_nearest_to_queries))
        return rankings.hits(lexical.mixed(dense, weight, rankings.k) for lexical, dense in found)


def _scaled(ranked: Ranked, floor: float) -> Ranked:
    """The scores as shares of the way from `floor` to the best of them."""
    scores = ranked.scores - floor
    return Ranked(ranked.numbers, scores / scores.max(initial=1e-9))


def _item_vectors(job: BaselineJob) -> Vectors:
    return job.encoder.documents(job.corpus.read(), len(job.shared(Rankings).corpus))


def _nearest_to_queries(job: BaselineJob) -> list[Ranked]:
    return list(_nearest(job, job.queries))


def _nearest(job: BaselineJob, queries: Sequence[Record]) -> Iterator[Ranked]:
    rankings, items = job.shared(Rankings), job.shared(_item_vectors)
    vectors = job.encoder.texts((query.text for query in queries), "query", "Encoding queries", len(queries))
    size, depth = max(1, min(CELLS // len(items), 256)), min(rankings.depth, len(items))
    cosines = np.empty((size, len(items)), np.float32)
    for start in range(0, len(queries), size):
        batch = vectors[start : start + size]
        for first in range(0, len(items), BLOCK):
            cosines[: len(batch), first : first + BLOCK] = batch.dot(items[first : first + BLOCK])
        for query, scores in zip(queries[start : start + size], cosines, strict=False):
            scores[~rankings.visible(query, rankings.corpus)] = -np.inf
            rows = np.flatnonzero(scores >= max(np.partition(scores, -depth)[-depth], -2))
            rows = rows[np.argsort(-scores[rows], kind="stable")[:depth]]
            yield Ranked(rankings.corpus[rows], scores[rows])
