"""The records, rewrites and backend that plugins are tried on."""

import re
from collections.abc import Sequence

from qrl.core.types import (
    Corpus,
    Hits,
    Record,
    Rewrite,
    Search,
)
from qrl.hooks.backend import Backend
from qrl.hooks.language import Language
from qrl.hooks.registry import Registry
from qrl.io.hashing import digest

ITEMS = [
    Record(key, title, {"title": title, "text": text})
    for key, title, text in (("1", "oak desk", "for writing"), ("2", "pine desk", "small"), ("3", "lamp", "of brass"))
]
QUERIES = [Record(key, text, {"query": text}, answers=(text,)) for key, text in (("a", "desk"), ("b", "lamp"))]
JUDGMENTS = {"a": {"1": 2, "2": 1}, "b": {"3": 1}}
ODD_TEXTS = ("", " \n", "((", '"', "a AND", "{text} {0} %s", "<answer>", "é中\x00", "', 1); --", "x " * 5000)


def corpus_of(records: Sequence[Record]) -> Corpus:
    words = {record.id: tuple(record.text.split()) for record in records}
    return Corpus(lambda: records, lambda: digest(map(repr, records)), words)


CORPUS = corpus_of(ITEMS)

# Plugins that learn need more data. Each query here shares words and relevant items with some of the others.
_TITLES = [f"{material} {kind}" for kind in ("desk", "lamp", "sofa") for material in ("oak", "pine", "brass", "steel")]
SHOP = [Record(str(n), title, {"title": title, "text": f"a plain {title}"}) for n, title in enumerate(_TITLES)]
SEARCHES = [
    Record(f"q{n}", text, {"query": text})
    for n, text in enumerate(("desk", "oak desk", "writing desk", "lamp", "brass lamp", "reading lamp", "big sofa"))
]
WANTED = {query.id: {item.id: 1 for item in SHOP if query.text.split()[-1] in item.text} for query in SEARCHES}
ODD_QUERIES = [Record(f"odd{n}", text, {"query": text}) for n, text in enumerate(("the", "?", "é中", "unheard"))]


class SharedWords(Backend):
    """Finds the records whose text shares a word with the rewrite, whatever its language."""

    name = "shared_words"
    languages = ("text",)

    def open(self, corpus: Corpus) -> Search:
        def find(rewrite: Rewrite) -> Hits:
            words = set(re.findall(r"\w+", Language().show(rewrite)))
            return Hits([record.id for record in corpus.read() if words.intersection(record.text.split())])

        return lambda requests: [find(rewrite) for _, rewrite in requests]


def language_named(name: str) -> Language:
    language = Registry().plugins[Language.kind].get(name, Language)()
    assert isinstance(language, Language)
    return language


def rewrite_of(text: str, language: Language) -> Rewrite:
    """The rewrite whose only part is `text`. Plain text is left bare, so that a malformed query stays malformed."""
    joined = language.join([text] if text else [])
    return text if isinstance(joined, str) and not language.weighted else joined
