"""What tantivy holds of a local index, and how texts are split into words and stems."""

from pathlib import Path

import tantivy
from tantivy import Filter

from qrl_plugins.search.boolean.fields import WORD_FIELDS


def _analyzer(*filters: Filter) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (Filter.lowercase(), Filter.ascii_fold(), *filters):
        builder = builder.filter(step)
    return builder.build()


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in WORD_FIELDS:
        builder.add_text_field(name, tokenizer_name="words")
    builder.add_unsigned_field("row", indexed=True, fast=True)
    return builder.build()


SCHEMA = _schema()
WORDS = _analyzer()
STEMS = _analyzer(Filter.stemmer("english"))
"""The analyzer of the ranked text. It keeps every word, so that a query can find the A of vitamin A."""


def open_engine(segment: Path) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, str(segment))
    index.config_reader("manual")
    index.register_tokenizer("words", WORDS)
    return index
