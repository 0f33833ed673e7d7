from collections.abc import Mapping, Sequence

from qrl.api import Backend, Corpus, Hits, Judgments, Record, Search
from qrl_plugins.search.keyword_index import KeywordIndex
from qrl_plugins.search.set_baselines import set_baselines


class KeywordBackend(Backend):
    """Retrieves an item when it shares a whole keyword with the query. Each one's own text is a keyword too."""

    name = "keywords"
    languages = ("keywords",)
    sides = ("query", "item")

    stem: bool = False
    """Match keywords by their words' English stems."""

    def open(self, corpus: Corpus) -> Search:
        return KeywordIndex(corpus, self.stem).search

    def metrics(self) -> Sequence[str]:
        return ("f1", "precision", "recall", "recall@100", "ndcg@10")

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        return set_baselines(list(corpus.read()), queries, train, judgments)
