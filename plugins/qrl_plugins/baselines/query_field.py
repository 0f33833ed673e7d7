"""The `query_field` baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from qrl.api import Baseline, BaselineJob, Hits, Record, normalize
from qrl_plugins.baselines.rankings import Ranked, Rankings
from qrl_plugins.baselines.tuning import best_weight, shuffled_queries, tuning_queries

FIELD_WEIGHTS = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10)
FOLDS = 5
"""At most about one in this many training queries is left out of the field at a time, while its weight is tuned."""


class QueryField(Baseline):
    """BM25 of each item's text, plus BM25 of the training queries that it is relevant to, by a tuned weight."""

    name = "query_field"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        rankings = job.shared(Rankings)
        if not job.train or not rankings.has_scores or not len(rankings.corpus):
            return None
        tuning = tuning_queries(job)
        size = -(-len(job.train) // FOLDS)
        folds = [tuning[start : start + size] for start in range(0, len(tuning), size)]
        weight = best_weight(job, tuning, chain.from_iterable(_pairs(job, fold, fold) for fold in folds), FIELD_WEIGHTS)
        if not weight:
            return rankings.hits(rankings.as_typed(job.queries))
        return rankings.hits(text.mixed(field, weight, rankings.k) for text, field in _pairs(job, job.queries, ()))


def _pairs(job: BaselineJob, queries: Sequence[Record], left_out: Sequence[Record]) -> Iterator[tuple[Ranked, Ranked]]:
    """Each query's rankings by the items' text and by the field, which lacks `left_out` and their repeats."""
    from qrl_plugins.search.bm25 import Bm25, ranking
    from qrl_plugins.search.stems import query_stems

    rankings, held_out = job.shared(Rankings), {normalize(query.text) for query in left_out}
    bags: dict[str, list[str]] = defaultdict(list)
    for query, stems in job.shared(_training_stems):
        if normalize(query.text) not in held_out:
            for item in job.judgments[query.id]:
                bags[item] += stems
    numbers, field = rankings.numbers(bags), Bm25.build(bags.values())
    in_corpus = np.isin(numbers, rankings.corpus)
    for query, text in zip(queries, rankings.as_typed(queries, rankings.depth), strict=True):
        scores = field.scores(dict.fromkeys(query_stems(query.text))) * (in_corpus & rankings.visible(query, numbers))
        rows = ranking(scores, rankings.depth)
        yield text, Ranked(numbers[rows], scores[rows])


def _training_stems(job: BaselineJob) -> list[tuple[Record, list[str]]]:
    from qrl_plugins.search.stems import query_stems

    return [(query, query_stems(query.text)) for query in job.shared(shuffled_queries)]
