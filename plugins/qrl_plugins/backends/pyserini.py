"""The backend that searches with Lucene."""

from collections.abc import Mapping, Sequence

from pydantic import Field, NonNegativeFloat

from qrl.api import Corpus, Hits, InputPath, Judgments, Record, Request, Search, WeightedTerms
from qrl_plugins.backends.top_k import RANKING_BASELINES, BooleanOrRanked
from qrl_plugins.search.boolean.render import to_lucene
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError


class Pyserini(BooleanOrRanked):
    """Lucene, through Pyserini. Hits are ranked by BM25 in both modes. It needs Java 21."""

    name = "pyserini"
    requires = {"pyserini": "pyserini"}

    index: InputPath | None = None
    """An index of your own, with positions. By default the corpus is indexed."""
    dates: bool = True
    """Find only the records that had appeared by each query's date. An index of your own has no dates."""
    k1: NonNegativeFloat = 0.9
    b: float = Field(0.4, ge=0, le=1)

    def open(self, corpus: Corpus) -> Search:
        return LuceneSearch(self, corpus)

    def calls_service(self) -> bool:
        return False

    def default_baselines(self, language: str) -> Sequence[str]:
        return RANKING_BASELINES if language == "terms" else ("bm25",)

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        return {} if self.index else super().unreachable(corpus, queries, judgments)


class LuceneSearch:
    """Searches in the backend's own mode when it is called. It also has the `Ranking` ability."""

    def __init__(self, options: Pyserini, corpus: Corpus) -> None:
        from qrl_plugins.search.boolean.lucene import Lucene, locate

        self._options, self._lucene = options, Lucene(options.index or locate(corpus), options.k1, options.b)

    def __call__(self, requests: Sequence[Request]) -> Sequence[Hits]:
        return [self._search(request, self._options.k, self._options.ranks(request.rewrite)) for request in requests]

    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]:
        return [self._search(request, k or self._options.k, ranked=True) for request in requests]

    def _search(self, request: Request, k: int, ranked: bool) -> Hits:
        record, rewrite = request
        date, depth = record.date if self._options.dates and not self._options.index else None, k + len(record.excluded)
        try:
            if isinstance(rewrite, WeightedTerms):
                hits = self._lucene.weighted(rewrite.terms, date, depth)
            elif ranked:
                hits = self._lucene.ranked(str(rewrite), date, depth)
            else:
                query, losses = to_lucene(parse(str(rewrite)))
                found = self._lucene.matching(query, date, depth)
                hits = Hits(found.ids, found.total, notes=losses.copy, scores=found.scores)
        except QueryError as error:
            return Hits(rejected=str(error))
        return hits.without(record.excluded, k)
