"""Baselines that search with the query's own words, and that learn at most a ranking or a cut-off."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from qrl.api import Baseline, BaselineJob, Hits, Ranking, Record, Request
from qrl_plugins.baselines.rankings import Rankings

if TYPE_CHECKING:
    import numpy as np

    from qrl_plugins.search.keywords.catalogue import Catalogue


class Bm25(Baseline):
    """Ordinary ranked search: BM25 for the query's own words, down to a fixed depth.

    The depth is the backend's `k`, or beside keywords the one that is best for F1.
    """

    name = "bm25"

    screened: PositiveInt | None = None
    """Only that many results count as hits, so that it can be compared with Boolean strategies."""

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        if self.screened and (ranking := job.search.ability(Ranking)):
            found = ranking.rank([Request(query, query.text) for query in job.queries], self.screened)
            return [Hits(hits.ids) for hits in found]
        if (rankings := job.shared(Rankings)).engine:
            return rankings.hits(rankings.as_typed(job.queries))
        from qrl_plugins.search.keywords.cutoffs import cut_at_one_depth, tuning_queries

        if not (catalogue := job.shared(_catalogue)):
            return None
        training = tuning_queries(catalogue, job.train, job.judgments)
        return as_hits(catalogue.ids, cut_at_one_depth(job.shared(all_items), training, job.queries))


class TunedBm25(Baseline):
    """BM25 of each field, with the fields' weights and a score threshold tuned for F1."""

    name = "bm25_tuned"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        from qrl_plugins.search.keywords.cutoffs import cut_at_a_share, tuning_queries

        if not (catalogue := job.shared(_catalogue)):
            return None
        training = tuning_queries(catalogue, job.train, job.judgments)
        return as_hits(catalogue.ids, cut_at_a_share(catalogue, training, job.queries))


class LearnedRanker(Baseline):
    """A logistic regression over BM25's results, which also uses the judgments of similar training queries."""

    name = "ranker"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        from qrl_plugins.search.keywords.ranker import Ranker

        if not (catalogue := job.shared(_catalogue)):
            return None
        return as_hits(catalogue.ids, map(Ranker.fit(catalogue, job.train, job.judgments).retrieve, job.queries))


def all_items(job: BaselineJob) -> list[Record]:
    return list(job.corpus.read())


def as_hits(ids: Sequence[str], rankings: Iterable["np.ndarray"]) -> list[Hits]:
    return [Hits([ids[row] for row in rows.tolist()]) for rows in rankings]


def _catalogue(job: BaselineJob) -> "Catalogue | None":
    """None if there is nothing to search or to tune on."""
    from qrl_plugins.search.keywords.catalogue import Catalogue

    return Catalogue.build(job.shared(all_items)) if job.train and job.shared(all_items) else None
