from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import PositiveInt

from qrl.api import Backend, Corpus, Hits, Judgments, Record, Request, Search
from qrl_plugins.search.index import Index
from qrl_plugins.search.rare_words import rare_word_queries
from qrl_plugins.search.syntax import QueryError, parse


class Local(Backend):
    """Searches an inverted index on this machine, up to each query's date."""

    name = "local"
    languages = ("boolean",)

    mode: Literal["boolean", "bm25"] = "boolean"
    """`bm25` reads the query as a bag of words, and ranks by score."""
    sort: Literal["newest"] = "newest"
    """The order of Boolean hits. Higher ids count as newer, as PMIDs are."""
    k: PositiveInt = 3000
    """How many hits to fetch."""

    def open(self, corpus: Corpus) -> Search:
        index = Index(corpus)
        return lambda requests: [self._run(index, request) for request in requests]

    def metrics(self) -> Sequence[str]:
        return (f"recall@{self.k}", "recall", "precision", "f1", "ndcg@10")

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        index, search = Index(corpus), self.open(corpus)
        rule = rare_word_queries(queries, search)
        return {
            "rare_words": [self._run(index, Request(query, rule.get(query.id, ""))) for query in queries],
            # A ranking's retrieved set is its top k, not everything that shares a word with the query.
            "bm25": [Hits(index.ranked(query.text, query.date, self.k).ids) for query in queries],
        }

    def _run(self, index: Index, request: Request) -> Hits:
        query, date = str(request.rewrite), request.record.date
        if self.mode == "bm25":
            return index.ranked(query, date, self.k)
        try:
            return index.newest(parse(query), date, self.k)
        except QueryError as error:
            return Hits(rejected=str(error))
