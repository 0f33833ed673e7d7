from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

from qrl.api import Corpus, Hits, InputPath, Judgments, Record, Request, Search
from qrl_plugins.backends.top_k import TopK
from qrl_plugins.baselines.rare_words import rare_word_queries
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError

if TYPE_CHECKING:
    from qrl_plugins.search.boolean.index import Index


class Local(TopK):
    """Searches an inverted index on this machine, up to each query's date."""

    name = "local"

    mode: Literal["boolean", "bm25"] = "boolean"
    """`bm25` reads the query as a bag of words, and ranks by score."""
    sort: Literal["newest", "relevance"] = "newest"
    """The order of Boolean hits. Higher ids count as newer, as PMIDs are."""
    mesh: InputPath | None = None
    """NLM's descriptor file, such as desc2026.gz, for explosion and entry terms."""
    dates: bool = True
    """Keep to each query's date."""

    def open(self, corpus: Corpus) -> Search:
        run = partial(self._run, self._index(corpus))
        return lambda requests: [run(request) for request in requests]

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        index, boolean = self._index(corpus), self.model_copy(update={"mode": "boolean"})
        rule = rare_word_queries(queries, boolean.open(corpus))
        return {
            "rare_words": [boolean._run(index, Request(query, rule.get(query.id, ""))) for query in queries],
            # A ranking's retrieved set is its top k, not everything that shares a word with the query.
            "bm25": [Hits(index.ranked(query.text, self._date(query), self.k).ids) for query in queries],
        }

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        from qrl_plugins.search.boolean.store import last_day

        pairs = [(item, last_day(self._date(query))) for query in queries for item in judgments[query.id]]
        days = self._index(corpus).days_of({item for item, _ in pairs})
        return {
            "are missing from the corpus": [item for item, _ in pairs if item not in days],
            "are excluded by their query's date": [item for item, limit in pairs if days.get(item, 0) > limit],
        }

    def _index(self, corpus: Corpus) -> "Index":
        from qrl_plugins.search.boolean.index import open_index

        return open_index(corpus, self.mesh)

    def _date(self, query: Record) -> str | None:
        return query.date if self.dates else None

    def _run(self, index: "Index", request: Request) -> Hits:
        query, date = str(request.rewrite), self._date(request.record)
        if self.mode == "bm25":
            return index.ranked(query, date, self.k)
        try:
            return (index.newest if self.sort == "newest" else index.most_relevant)(parse(query), date, self.k)
        except QueryError as error:
            return Hits(rejected=str(error))
