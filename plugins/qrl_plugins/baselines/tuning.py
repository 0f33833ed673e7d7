"""Choosing a ranking baseline's settings by nDCG@10, on a bounded sample of the training queries."""

from collections.abc import Iterable, Sequence

import numpy as np

from qrl.api import BaselineJob, Record, digest, normalize
from qrl_plugins.baselines.rankings import Ranked, Rankings

TUNING_QUERIES = 500
CUTOFF = 10
_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)


def shuffled_queries(job: BaselineJob) -> list[Record]:
    """The training queries in an order that the recipe's seed does not change. This is for `job.shared`."""
    return sorted(job.train, key=lambda query: (digest([normalize(query.text)]), query.id))


def tuning_queries(job: BaselineJob) -> list[Record]:
    return job.shared(shuffled_queries)[:TUNING_QUERIES]


def total_ndcg(job: BaselineJob, queries: Sequence[Record], rankings: Iterable[Ranked]) -> float:
    tops, total = [ranked.numbers[:CUTOFF] for ranked in rankings], 0.0
    for query, numbers in zip(queries, tops, strict=True):
        grades = job.judgments[query.id]
        gains = [grades.get(key, 0) for key in job.shared(Rankings).ids(numbers)]
        ideal = sorted(grades.values(), reverse=True)[:CUTOFF]
        total += float(_DISCOUNTS[: len(gains)] @ gains / (_DISCOUNTS[: len(ideal)] @ ideal or 1))
    return total


def best_weight(
    job: BaselineJob, queries: Sequence[Record], pairs: Iterable[tuple[Ranked, Ranked]], weights: Sequence[float]
) -> float:
    """The best weight for the second of each query's two rankings. The first of `weights` wins a tie."""
    totals = np.zeros(len(weights))
    for query, (first, second) in zip(queries, pairs, strict=True):
        totals += [total_ndcg(job, [query], [mix]) for mix in first.mixes(second, weights, CUTOFF)]
    return weights[int(totals.argmax())]
