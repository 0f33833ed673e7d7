"""The backend that matches whole keywords in memory."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Discriminator, Field, Tag

from qrl.api import Backend, Corpus, InputPath, Record, Rewrite, Search, digest, open_text, rewrites_digest
from qrl_plugins.search.keywords.index import KeywordIndex
from qrl_plugins.search.keywords.terms import Terms

Blocked = Annotated[
    Annotated[list[str], Tag("list")] | Annotated[InputPath, Tag("file")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "file"),
]
RANKED = [f"{name}@{cut}" for cut in (10, 100, 1000) for name in ("ndcg", "recall", "precision", "f1", "mrr")]


class KeywordRules(Backend):
    """The options that decide how keywords become index terms."""

    stem: bool = False
    """Match keywords by their words' English stems."""
    blocked: Blocked = Field([])
    """Words or phrases, or a file with one on each line. No keyword that holds one is indexed, searched or exported."""

    def terms(self) -> Terms:
        if isinstance(self.blocked, list):
            return Terms(self.stem, self.blocked)
        with open_text(self.blocked) as stream:
            return Terms(self.stem, re.split("[\r\n,;\t\uff0c\u3001]", stream.read()))

    def open_terms(self) -> Callable[[Record, Rewrite], tuple[Rewrite, Sequence[str]]]:
        terms = self.terms()

        def convert(record: Record, rewrite: Rewrite) -> tuple[Rewrite, Sequence[str]]:
            return (rewrite, ()) if isinstance(rewrite, str) else (terms.allowed(rewrite), terms(record, rewrite))

        return convert


class KeywordBackend(KeywordRules):
    """Retrieves an item when it shares a whole keyword with the query. Each one's own text is a keyword too."""

    name = "keywords"
    languages = ("keywords",)
    sides = ("query", "item")
    existing_search = "bm25"

    def open(self, corpus: Corpus) -> Search:
        saved = corpus.indexes and corpus.indexes / self._index_name(corpus)
        return KeywordIndex(corpus, self.terms(), saved if saved and saved.exists() else None).search

    def save_index(self, corpus: Corpus, folder: Path) -> None:
        folder.mkdir()
        KeywordIndex(corpus, self.terms()).save(folder / self._index_name(corpus))

    def _index_name(self, corpus: Corpus) -> str:
        return f"keywords-{digest([self.fingerprint(), rewrites_digest(corpus.rewrites)])}.npz"

    def calls_service(self) -> bool:
        return False

    def metrics(self) -> Sequence[str]:
        return ("f1", "precision", "recall", *RANKED)

    def default_baselines(self, language: str) -> Sequence[str]:
        return "bm25", "bm25_tuned", "ranker"
