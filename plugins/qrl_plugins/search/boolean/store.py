"""The files of a local index, built by tantivy once for each corpus."""

import json
import re
from array import array
from collections import defaultdict
from functools import partial
from pathlib import Path
from unicodedata import normalize

import numpy as np
import tantivy
from tantivy import Filter

from qrl.api import Corpus, Record, UserError, built_once, cache_folder
from qrl_plugins.search.boolean.mesh import heading_key
from qrl_plugins.search.boolean.postings import Postings, PostingsWriter

FORMAT = 2
ROW_BITS = 28
"""A record's `order` is the number in its id, then its row in these low bits."""

WORD_FIELDS = ("title", "text", "indexing", "ot", "nm", "au", "ta", "la")
WHOLE_FIELDS = ("mh", "majr", "sh", "pt", "pmid")
_OWN_FIELDS = {
    "keywords": ("text", "ot"),
    "substances": ("indexing", "nm"),
    "authors": ("au",),
    "journal": ("ta",),
    "language": ("la",),
}
_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


def _analyzer(*filters: Filter) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for each in (Filter.lowercase(), Filter.ascii_fold(), *filters):
        builder = builder.filter(each)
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


def composed(text: str) -> str:
    """The engine would split a word at an accent that is a character of its own."""
    return normalize("NFKC", text)


def first_day(date: str | None) -> int:
    """A date as YYYYMMDD, a missing month or day being the first. No date is 0, which passes every limit."""
    return int((date + "-01-01")[:10].replace("-", "").replace("/", "")) if date else 0


def last_day(date: str | None) -> int:
    return int((date or "").replace("-", "").replace("/", "").ljust(8, "9"))


class Store:
    """A record's *row* is its position in the corpus, and its *place* is its position when sorted newest first."""

    def __init__(self, folder: Path) -> None:
        self.searcher = _open(folder).searcher()
        self.postings = Postings(folder)
        self.fields = frozenset(json.loads((folder / "fields.json").read_bytes()))
        """Those that some record has."""
        self.ids, self.days, self.place_of_row = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ("ids", "days", "places")
        )

    def places(self, orders: list[int]) -> np.ndarray:
        return np.asarray(self.place_of_row[np.array(orders, dtype=np.int64) & 2**ROW_BITS - 1])


def locate(corpus: Corpus) -> Path:
    """The folder of the corpus's index, which is built if it is not there."""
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
            values = _values(record)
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


def _values(record: Record) -> dict[str, list[str]]:
    """A field of several values, such as `mesh`, has one on each line. Any field not named here is text."""
    values: dict[str, list[str]] = defaultdict(list, title=[composed(record.text)], pmid=[record.id.lower()])
    for name, text in record.fields.items():
        if not text or name == "title":
            continue
        text = composed(text)
        if name == "mesh":
            for line in text.splitlines():
                _add_heading(values, line)
        elif name == "types":
            values["pt"] += map(heading_key, text.splitlines())
            values["indexing"] += text.splitlines()
        elif name in _OWN_FIELDS:
            for field in _OWN_FIELDS[name]:
                values[field] += text.splitlines()
        else:
            values["text"].append(text)
    return values | {"stems": values["title"] + values.get("text", [])}


def _add_heading(values: dict[str, list[str]], line: str) -> None:
    """`Asthma/*drug therapy/blood`, as MEDLINE writes it. A star marks a major topic."""
    name, *qualifiers = line.split("/")
    heading = heading_key(name.lstrip("*"))
    values["indexing"] += [name, *qualifiers]
    for field in ("mh", "majr") if "*" in line else ("mh",):
        values[field].append(heading)
    for qualifier in qualifiers:
        key = heading_key(qualifier.lstrip("*"))
        values["sh"].append(key)
        for field in ("mh", "majr") if "*" in name + qualifier else ("mh",):
            values[field].append(f"{heading}/{key}")
