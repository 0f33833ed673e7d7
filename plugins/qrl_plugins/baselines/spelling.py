"""The `spelling` baseline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from qrl.api import Baseline, BaselineJob, Hits, Request
from qrl_plugins.baselines.rankings import Rankings
from qrl_plugins.baselines.tuning import shuffled_queries

if TYPE_CHECKING:
    from qrl_plugins.search.speller import Speller


class SpellingFix(Baseline):
    """BM25 for the query after each spelling fix that is more likely than not."""

    name = "spelling"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        rankings = job.shared(Rankings)
        if not rankings.engine or not (speller := job.shared(fitted_speller)).usage.words:
            return None
        fixed = [Request(query, text) for query in job.queries if (text := speller.correct(query.text)) != query.text]
        found = dict(zip((request.record.id for request in fixed), rankings.search(fixed), strict=True))
        typed = zip(job.queries, rankings.as_typed(job.queries), strict=True)
        return rankings.hits(found.get(query.id, ranked) for query, ranked in typed)


def fitted_speller(job: BaselineJob) -> "Speller":
    """For `job.shared`."""
    from qrl_plugins.search.speller import Speller

    return Speller.fit(job.corpus.read(), job.shared(shuffled_queries))
