"""Suggesting the index's keywords that best cover a query's likely results."""

from pyroaring import AbstractBitMap, FrozenBitMap

from qrl.api import (
    Candidate,
    FitJob,
    Record,
    Suggest,
    Suggester,
    SuggesterContext,
    f_measure,
    load_state,
    save_state,
)
from qrl_plugins.suggesters.cover import cover

RESULTS_READ = 200


class IndexKeywords(Suggester):
    """The items' keywords that best reproduce the results of a ranker, which is fitted to the training judgments."""

    name = "index_keywords"
    label = "keywords of likely results"
    languages = ("keywords",)
    sides = ("query",)

    def fit(self, job: FitJob) -> None:
        from qrl_plugins.search.keywords.catalogue import Catalogue
        from qrl_plugins.search.keywords.ranker import Ranker

        ranker = Ranker.fit(Catalogue.build(list(job.items.read())), job.queries, job.judgments)
        save_state(job.folder / "ranker.npz", ranker.state())

    def open(self, context: SuggesterContext) -> Suggest:
        covering = _Covering(context)
        return lambda queries: list(map(covering.suggest, queries))


class _Covering:
    """Chooses keywords greedily, for the F1 of their hits against the ranker's results."""

    def __init__(self, context: SuggesterContext) -> None:
        from qrl_plugins.search.keywords.ranker import Ranker
        from qrl_plugins.suggesters.keyword_hits import KeywordHits

        self._context, self._ranker = context, Ranker.from_state(load_state(context.folder / "ranker.npz"))
        self._hits_of = KeywordHits(context.search, self._ranker.catalogue)

    def suggest(self, query: Record) -> list[Candidate]:
        rows, ids = self._ranker.retrieve(query).tolist(), self._ranker.catalogue.ids
        rewrites, wanted = self._context.corpus.rewrites, FrozenBitMap(rows)
        offered = self._hits_of(keyword for row in rows[:RESULTS_READ] for keyword in rewrites.get(ids[row], ()))

        def f1(found: AbstractBitMap) -> float:
            return f_measure(found.intersection_cardinality(wanted), len(found), len(wanted))

        chosen = cover(offered, f1, self._context.count)
        return [Candidate(keyword, share, {"hits": len(offered[keyword])}) for keyword, share in chosen.items()]
