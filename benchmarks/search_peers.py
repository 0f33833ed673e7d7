"""The engines that `search_speed.py` compares with. Both use qrl's parser, since neither reads PubMed's syntax."""

import os
import re
import subprocess
from pathlib import Path

import tantivy
from tantivy import FieldType, Occur, Query

from qrl.api import Corpus, Record, Request
from qrl_plugins.search.boolean.lucene import locate
from qrl_plugins.search.boolean.render import to_lucene
from qrl_plugins.search.boolean.schema import WORDS
from qrl_plugins.search.boolean.spelling import patterns, standard_spelling
from qrl_plugins.search.boolean.store import first_day, last_day
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.terms import phrases
from qrl_plugins.search.boolean.tree import Dates, Group

ROOT = Path(__file__).resolve().parent.parent
FIELDS = {"ti": ["title"], **{tag: ["title", "text"] for tag in ("all", "tiab", "tw")}}


class DirectTantivy:
    """tantivy at its fastest: one segment sorted newest first, ids in a fast field, and the cheapest prefix query."""

    def __init__(self, records: list[Record], folder: str) -> None:
        builder = tantivy.SchemaBuilder()
        for name in ("title", "text"):
            builder.add_text_field(name, tokenizer_name="words")
        self._schema = builder.add_unsigned_field("id", fast=True).add_unsigned_field("day", fast=True).build()
        index = tantivy.Index(self._schema, folder, sort_by_field="id", sort_order=tantivy.Order.Desc)
        index.register_tokenizer("words", WORDS)
        with index.writer(1_000_000_000, 1) as writer:
            for record in records:
                title, text = standard_spelling(record.text), standard_spelling(record.fields["text"])
                document = tantivy.Document(title=title, text=text)
                document.add_unsigned("id", int(record.id))
                document.add_unsigned("day", first_day(record.date))
                writer.add_document(document)
        index.reload()
        self._searcher = index.searcher()

    def search(self, request: Request, k: int) -> tuple[list[str], int]:
        query = self._query(parse(request.rewrite))
        if date := request.record.date:
            query = query.and_must_match(self._days(0, last_day(date)))
        result = self._searcher.search(query, k, order_by_field="id")
        return [str(key) for key, _ in result.hits], result.count

    def _days(self, first: int, last: int) -> Query:
        return Query.range_query(self._schema, "day", FieldType.Unsigned, first, last)

    def _query(self, node) -> Query:
        if isinstance(node, Group):
            lead, rest = {"AND": (Occur.Must,) * 2, "OR": (Occur.Should,) * 2, "NOT": (Occur.Must, Occur.MustNot)}[
                node.operator
            ]
            return Query.boolean_query(
                [(rest if n else lead, self._query(operand)) for n, operand in enumerate(node.operands)]
            )
        if isinstance(node, Dates):
            return self._days(first_day(node.first), last_day(node.last))
        required = [
            Query.boolean_query([(Occur.Should, self._phrase(field, text)) for field in FIELDS.get(node.tag, ())])
            for text in phrases(node)
        ]
        return Query.boolean_query([(Occur.Must, query) for query in required]) if required[1:] else required[0]

    def _phrase(self, field: str, text: str) -> Query:
        schema, text = self._schema, standard_spelling(text)
        if "*" not in text:
            words = WORDS.analyze(text)
            return (
                Query.phrase_query(schema, field, words)
                if words[1:]
                else Query.term_query(schema, field, words[0], "basic")
            )
        words = [re.sub(r"[^*]+", lambda part: "".join(WORDS.analyze(part[0])), word) for word in patterns(text)]
        if words[1:]:
            return Query.regex_phrase_query(schema, field, [word.replace("*", ".*") for word in words])
        if re.fullmatch(r"\w+\*", words[0]):
            return Query.fuzzy_term_query(schema, field, words[0][:-1], 0, prefix=True)
        return Query.regex_query(schema, field, words[0].replace("*", ".*"))


class PlainPyserini:
    """Pyserini's searcher with Lucene's query parser. It does not have to apply the date limit or count the matches."""

    def __init__(self, corpus: Corpus) -> None:
        subprocess.run(["make", "--silent", "-C", ROOT, ".programs/.ready"], check=True, stdout=2)
        os.environ["JAVA_HOME"] = str(ROOT / ".programs/java/lib/jvm")
        folder = locate(corpus)
        from pyserini.analysis import get_lucene_analyzer
        from pyserini.pyclass import autoclass

        # `LuceneSearcher` wraps this class, but importing it downloads files.
        self._searcher = autoclass("io.anserini.search.SimpleSearcher")(str(folder))
        self._parser = autoclass("org.apache.lucene.queryparser.classic.QueryParser")("contents", get_lucene_analyzer())

    def search(self, request: Request, k: int) -> list[str]:
        query = self._parser.parse(to_lucene(parse(request.rewrite)).query)
        return [hit.docid for hit in self._searcher.search(query, k)]
