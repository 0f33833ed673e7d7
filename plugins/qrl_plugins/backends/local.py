"""The backend that searches an index on this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from qrl.api import Corpus, Judgments, Record, Search
from qrl_plugins.backends.top_k import RANKING_BASELINES, BooleanOrRanked
from qrl_plugins.search.item_terms import ItemTermOptions

ALL_HITS = 1_000_000
SCREENED = 300


class Local(BooleanOrRanked, ItemTermOptions):
    """Searches an inverted index on this machine, up to each query's date."""

    name = "local"
    sides = ("query", "item")
    item_languages = ("terms",)
    ranks_item_text = True

    sort: Literal["newest", "relevance"] = "newest"
    """The order of Boolean hits. Higher ids count as newer, as PMIDs are."""
    dates: bool = True
    """Find only the records that had appeared by each query's date."""

    def open(self, corpus: Corpus) -> Search:
        from qrl_plugins.backends.local_search import LocalSearch
        from qrl_plugins.search.boolean.mesh import saved_copy

        mesh = saved_copy(self.mesh, corpus.indexes)
        return LocalSearch(self if mesh is None else self.model_copy(update={"mesh": mesh}), corpus)

    def save_index(self, corpus: Corpus, folder: Path) -> None:
        from qrl_plugins.search.boolean.building import save_index
        from qrl_plugins.search.boolean.mesh import save_download

        save_index(corpus, folder)
        for listing in list(folder.rglob(".managed.json")):  # Only tantivy's writer needs this hidden file.
            listing.unlink()
        save_download(self.mesh, folder)

    def calls_service(self) -> bool:
        return False

    def for_language(self, language: str) -> Self:
        """A reviewer screens all of a strategy's hits."""
        return (
            self.model_copy(update={"k": ALL_HITS})
            if language == "blocks" and "k" not in self.model_fields_set
            else self
        )

    def default_baselines(self, language: str) -> Sequence[Any]:
        if language == "blocks":
            return "rare_words", {"type": "bm25", "screened": SCREENED}
        return RANKING_BASELINES if language == "terms" else ("rare_words", "bm25")

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        from qrl_plugins.search.boolean.building import locate
        from qrl_plugins.search.boolean.index import publication_days
        from qrl_plugins.search.boolean.store import last_day

        pairs = [(item, last_day(self.date_limit(query))) for query in queries for item in judgments[query.id]]
        days = publication_days(locate(corpus), {item for item, _ in pairs})
        return {
            "are missing from the corpus": [item for item, _ in pairs if item not in days],
            "are excluded by their query's date": [item for item, limit in pairs if days.get(item, 0) > limit],
        }

    def date_limit(self, query: Record) -> str | None:
        return query.date if self.dates else None
