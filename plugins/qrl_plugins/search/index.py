"""An inverted index on disk, built by tantivy once for each corpus."""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import tantivy
from filelock import FileLock
from pyroaring import FrozenBitMap
from tantivy import Filter, Occur, Query

from qrl.api import Corpus, Hits, UserError, atomic, cache_folder
from qrl_plugins.search.syntax import Node, Term
from qrl_plugins.search.words import STOPWORDS

FORMAT = 1
TERMS_CACHED = 50_000


def _analyzer(*filters: Filter) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for each in (Filter.lowercase(), Filter.ascii_fold(), *filters):
        builder = builder.filter(each)
    return builder.build()


class Index:
    """Boolean search matches whole words as written. Ranked search uses a stemmed copy of the text.

    A record's *place* is its position when sorted newest first, which is by id, highest first. Each term's places are
    fetched once and kept as a bitmap, since rollouts use the same terms again and again.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._analyzers = {
            "words": _analyzer(),
            "stems": _analyzer(Filter.custom_stopword(sorted(STOPWORDS)), Filter.stemmer("english")),
        }
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("title", tokenizer_name="words")
        builder.add_text_field("text", tokenizer_name="words")
        builder.add_text_field("stems", tokenizer_name="stems", index_option="freq")
        builder.add_unsigned_field("row", fast=True)
        self._schema = builder.build()

        folder = cache_folder() / "indexes" / f"{FORMAT}-{corpus.fingerprint()}"
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    with atomic(folder) as scratch:
                        self._build(corpus, scratch)
        self._searcher = self._open(folder).searcher()
        self._ids, self._dates, self._places = (np.load(folder / f"{name}.npy") for name in ("ids", "dates", "places"))
        self._term = lru_cache(TERMS_CACHED)(self._fetch)
        self._visible = lru_cache(1024)(self._until)

    def newest(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, newest first."""
        found = self._match(tree) & self._visible(date)
        return Hits(self._ids[np.asarray(found[:k].to_array())].tolist() if found else (), len(found))

    def ranked(self, words: str, date: str | None, k: int) -> Hits:
        """The records up to `date` that have any of `words`, by BM25 and then newest first."""
        stems = self._analyzers["stems"].analyze(_composed(words))
        query = Query.boolean_query(
            [(Occur.Should, Query.term_query(self._schema, "stems", each, "freq")) for each in stems]
        )
        hits = self._all(query)
        places = self._places[self._searcher.fast_field_values("row", [address for _, address in hits])]
        # Scores are rounded, since the order in which the engine adds them up differs between builds of an index.
        order = places[np.lexsort((places, -np.round([score for score, _ in hits], 4)))]
        order = order[self._dates[order] <= _day(date, "9")]
        return Hits(self._ids[order[:k]].tolist(), len(order))

    def _match(self, node: Node) -> FrozenBitMap:
        if isinstance(node, Term):
            return self._term(node)
        found = self._match(node.first)
        for operator, operand in node.rest:
            other = self._match(operand)
            found = found | other if operator == "OR" else found & other if operator == "AND" else found - other
        return found

    def _fetch(self, term: Term) -> FrozenBitMap:
        words = self._analyzers["words"].analyze(_composed(term.text))
        found = FrozenBitMap()
        for field in term.fields if words else ():
            for query in self._queries(field, words, term.text.endswith("*")):
                found |= _bitmap(self._places[[row for row, _ in self._all(query, order_by_field="row")]])
        return found

    def _queries(self, field: str, words: Sequence[str], prefix: bool) -> list[Query]:
        """Queries whose union is the term. Endings are listed here, because the engine would try only a few."""
        endings = [word for word, _ in self._searcher.terms_with_prefix(field, words[-1])] if prefix else words[-1:]
        if len(words) == 1:
            return [Query.term_set_query(self._schema, field, list(endings))]
        return [Query.phrase_query(self._schema, field, [*words[:-1], ending]) for ending in endings]

    def _all(self, query: Query, order_by_field: str | None = None) -> list[tuple[Any, tantivy.DocAddress]]:
        count = self._searcher.search(query, 1).count  # type: ignore[attr-defined]
        return self._searcher.search(query, count, count=False, order_by_field=order_by_field).hits if count else []

    def _until(self, date: str | None) -> FrozenBitMap:
        return _bitmap(np.flatnonzero(self._dates <= _day(date, "9")))

    def _open(self, folder: Path) -> tantivy.Index:
        index = tantivy.Index(self._schema, str(folder))
        index.config_reader("manual")
        for name, analyzer in self._analyzers.items():
            index.register_tokenizer(name, analyzer)
        return index

    def _build(self, corpus: Corpus, folder: Path) -> None:
        folder.mkdir()
        ids: list[str] = []
        dates = array("I")
        with self._open(folder).writer() as writer:
            for record in corpus.read():
                title = _composed(record.text)
                text = _composed("\n".join(value for name, value in record.fields.items() if name != "title"))
                document = tantivy.Document(title=title, text=text, stems=f"{title}\n{text}")
                document.add_unsigned("row", len(ids))
                writer.add_document(document)
                ids.append(record.id)
                dates.append(_day(record.date, "0"))
        if not ids:
            raise UserError("data: the corpus has no records")
        names = np.array(ids)
        order = np.lexsort((names, np.strings.str_len(names)))[::-1]
        np.save(folder / "ids.npy", names[order])
        np.save(folder / "dates.npy", np.asarray(dates)[order])
        np.save(folder / "places.npy", np.argsort(order).astype(np.uint32))


def _composed(text: str) -> str:
    """The engine would split a word at an accent that is a character of its own."""
    return normalize("NFKC", text)


def _day(date: str | None, padding: str) -> int:
    """A date as YYYYMMDD. A record's unknown parts count as early and a limit's as late, so that the record passes."""
    return int((date or "").replace("-", "").ljust(8, padding))


def _bitmap(places: np.ndarray) -> FrozenBitMap:
    return FrozenBitMap(array("I", places.astype(np.uint32).tobytes()))
