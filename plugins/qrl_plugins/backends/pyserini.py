from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field, NonNegativeFloat

from qrl.api import Corpus, Hits, InputPath, Judgments, Record, Request, Search
from qrl_plugins.backends.top_k import TopK
from qrl_plugins.search.boolean.render import to_lucene
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError


class Pyserini(TopK):
    """Lucene, through Pyserini. Hits are ranked by BM25 in both modes. It needs Java 21."""

    name = "pyserini"
    requires = {"pyserini": "pyserini"}

    mode: Literal["boolean", "bm25"] = "boolean"
    """`bm25` reads the query as a bag of words."""
    index: InputPath | None = None
    """An index of your own, with positions. By default the corpus is indexed."""
    dates: bool = True
    """Keep to each query's date. An index of your own has none."""
    k1: NonNegativeFloat = 0.9
    b: float = Field(0.4, ge=0, le=1)

    def open(self, corpus: Corpus) -> Search:
        from qrl_plugins.search.boolean.lucene import Lucene, locate

        lucene = Lucene(self.index or locate(corpus), self.k1, self.b)

        def run(request: Request) -> Hits:
            text, date = str(request.rewrite), request.record.date if self.dates and not self.index else None
            try:
                if self.mode == "bm25":
                    return Hits(*lucene.ranked(text, date, self.k))
                query, losses = to_lucene(parse(text))
                return Hits(*lucene.matching(query, date, self.k), notes=losses.copy)
            except QueryError as error:
                return Hits(rejected=str(error))

        return lambda requests: [run(request) for request in requests]

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        found = self.model_copy(update={"mode": "bm25"}).open(corpus)([Request(query, query.text) for query in queries])
        return {"bm25": [Hits(hits.ids) for hits in found if isinstance(hits, Hits)]}

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        return {} if self.index else super().unreachable(corpus, queries, judgments)
