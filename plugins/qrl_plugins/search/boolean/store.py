"""Building and opening the files of a local index. tantivy builds one once for each corpus."""

import json
import re
from array import array
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from tantivy import Filter

from qrl.api import Corpus, UserError, built_once, cache_folder
from qrl_plugins.search.boolean.fields import WHOLE_FIELDS, WORD_FIELDS, indexed_values
from qrl_plugins.search.boolean.postings import Postings, PostingsWriter

FORMAT = 3
"""This is part of an index's folder name. Raise it whenever the same corpus would be indexed differently."""
ROW_BITS = 28
"""A record's `order` field holds the number in its id in the high bits, and its row in this many low bits."""

_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


def _analyzer(*filters: Filter) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (Filter.lowercase(), Filter.ascii_fold(), *filters):
        builder = builder.filter(step)
    return builder.build()


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in WORD_FIELDS:
        builder.add_text_field(name, tokenizer_name="words")
    for name in WHOLE_FIELDS:
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("stems", tokenizer_name="stems", index_option="freq")
    builder.add_unsigned_field("order", fast=True)
    builder.add_unsigned_field("day", fast=True)
    return builder.build()


SCHEMA = _schema()
WORDS = _analyzer()
STEMS = _analyzer(Filter.stemmer("english"))
"""The analyzer of the ranked text. It keeps every word, so that a query can find the A of vitamin A."""


def first_day(date: str | None) -> int:
    """Return a date as YYYYMMDD, taking a missing month or day as the first. No date is 0, which passes any limit."""
    return int((date + "-01-01")[:10].replace("-", "").replace("/", "")) if date else 0


def last_day(date: str | None) -> int:
    """Return an upper limit, as YYYYMMDD, that every day of the given year, month or day passes."""
    return int((date or "").replace("-", "").replace("/", "").ljust(8, "9"))


class Store:
    """An open index: tantivy's searcher, the postings, and the records' ids and days.

    A record's *row* is its position in the corpus, and its *place* is its position when sorted newest first.
    """

    def __init__(self, folder: Path) -> None:
        self.searcher = _open(folder).searcher()
        self.postings = Postings(folder)
        self.fields = frozenset(json.loads((folder / "fields.json").read_bytes()))
        """The fields that at least one record has."""
        self.ids, self.days, self.place_of_row = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ("ids", "days", "places")
        )

    def places(self, orders: Sequence[Any]) -> np.ndarray:
        """Return the places of the records that have these values in their `order` field."""
        return np.asarray(self.place_of_row[np.array(orders, dtype=np.int64) & 2**ROW_BITS - 1])


def locate(corpus: Corpus) -> Path:
    """Return the folder of the corpus's index, building the index if it is not there."""
    folder = cache_folder() / "indexes" / f"boolean-{FORMAT}-{corpus.fingerprint()}"
    return built_once(folder, partial(_build, corpus))


def _open(folder: Path) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, str(folder))
    index.config_reader("manual")
    index.register_tokenizer("words", WORDS)
    index.register_tokenizer("stems", STEMS)
    return index


def _build(corpus: Corpus, folder: Path) -> None:
    ids, orders, days, fields = [], array("Q"), array("I"), set[str]()
    postings = PostingsWriter(folder)
    with _open(folder).writer(heap_size=512_000_000) as writer:
        for row, record in enumerate(corpus.read()):
            number = _NUMBER.search(record.id)
            ids.append(record.id)
            orders.append(min(int(number[0][:20]) if number else 0, 2 ** (63 - ROW_BITS) - 1) << ROW_BITS | row)
            days.append(first_day(record.date))
            values = indexed_values(record)
            fields.update(values)
            postings.add({name: _words(name, texts) for name, texts in values.items() if name not in ("stems", "pmid")})
            document = tantivy.Document(**values)
            document.add_unsigned("order", orders[-1])
            document.add_unsigned("day", days[-1])
            writer.add_document(document)
    if not ids:
        raise UserError("data: the corpus has no records, and a local index needs them")
    postings.close()
    newest = np.argsort(orders)[::-1]
    np.save(folder / "ids.npy", np.array(ids)[newest])
    np.save(folder / "days.npy", np.asarray(days)[newest])
    np.save(folder / "places.npy", np.argsort(newest).astype(np.uint32))
    (folder / "fields.json").write_text(json.dumps(sorted(fields | ({"day"} if any(days) else set()))))


def _words(field: str, texts: list[str]) -> list[str]:
    return texts if field in WHOLE_FIELDS else WORDS.analyze("\n".join(texts))
