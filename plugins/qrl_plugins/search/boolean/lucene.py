"""Building and searching a Lucene index with the Java classes that Pyserini ships."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import cache
from itertools import batched
from os import environ
from pathlib import Path
from typing import Any

from qrl.api import Corpus, Hits, Record, UserError, built_once, cache_folder, normalize
from qrl_plugins.search.boolean.fields import UNRANKED
from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import first_day, last_day
from qrl_plugins.search.boolean.tree import QueryError
from qrl_plugins.search.words import WORD, meaningful_words

FORMAT = 2
"""This is part of an index's folder name. Raise it whenever the same corpus would be indexed differently."""
JAVA = 21

_RANKED = "contents"
"""Pyserini's own field. It is all that a user's index has."""
_EVERY_WORD = "qrl_words"
"""The field for Boolean queries, which holds all of a record's text and loses no stopword."""
_STOPWORD = re.compile(
    r"\b(?:a|an|and|are|as|at|be|but|by|for|if|in|into|is|it|no|not|of|on|or|such|that|the|their|then|there|these|they"
    r"|this|to|was|will|with)(?![\w*])"
)
"""Matches a word that Lucene's English analyzer removes."""


@cache
def _java(name: str) -> Any:
    return _start_java()(name)


@cache
def _start_java() -> Any:
    """Start Java with its logs on standard error. Its version is checked first, as an old one fails obscurely."""
    program = shutil.which("java", path=f"{environ['JAVA_HOME']}/bin" if "JAVA_HOME" in environ else None)
    banner = subprocess.run([program, "-version"], capture_output=True, text=True).stderr if program else ""
    found = re.search(r'version "(\d+)', banner)
    if not found or int(found[1]) < JAVA:
        raise UserError(
            f"Pyserini needs Java {JAVA} or later, and found {found[1] if found else 'none'}; set JAVA_HOME"
        )
    import jnius_config

    # Java cuts the stack of the thread that starts it to this size. Importing transformers overflows its default.
    if not jnius_config.vm_running:
        jnius_config.add_options("-Xss8m")
    from pyserini.pyclass import autoclass

    system = autoclass("java.lang.System")
    system.setOut(system.err)
    return autoclass


def _protect_stopwords(text: str) -> str:
    """Put an underscore after each stopword in lower case, since Pyserini indexes every field with one analyzer."""
    return _STOPWORD.sub(r"\g<0>_", text)


def _document(record: Record) -> str:
    """Return a record as a line of Pyserini's JSON format."""
    texts = {name: standard_spelling(text) for name, text in {"title": "", **record.fields}.items()}
    texts["title"] = standard_spelling(record.text)
    return json.dumps(
        {
            "id": record.id,
            _RANKED: "\n".join(text for name, text in texts.items() if name not in UNRANKED),
            _EVERY_WORD: _protect_stopwords("\n".join(texts.values()).lower()),
            "day": f"{first_day(record.date):08}",
        }
    )


def locate(corpus: Corpus) -> Path:
    """Return the folder of the corpus's index, building the index if it is not there."""

    def build(folder: Path) -> None:
        options = ["-index", str(folder), "-storePositions", "-fields", "day", _EVERY_WORD, "-quiet"]
        indexer = _java("io.anserini.index.SimpleIndexer")(
            [*options, "-input", "", "-collection", "JsonCollection", "-threads", "2"]
        )
        try:
            for batch in batched(map(_document, corpus.read()), 1000):
                indexer.addRawDocuments(list(batch))
        finally:
            indexer.close()

    return built_once(cache_folder() / "indexes" / f"lucene-{FORMAT}-{corpus.fingerprint()}", build)


class Lucene:
    """An open Lucene index. A search returns the best `k` hits up to a date, with their scores."""

    def __init__(self, folder: Path, k1: float, b: float) -> None:
        if not any(folder.glob("segments_*")):
            raise UserError(f"backend.index: {folder} is not a Lucene index")
        self._searcher = _java("io.anserini.search.SimpleSearcher")(str(folder))
        self._searcher.set_bm25(float(k1), float(b))
        directory = _java("org.apache.lucene.store.FSDirectory").open(_java("java.io.File")(str(folder)).toPath())
        reader = _java("org.apache.lucene.index.DirectoryReader").open(directory)
        self._counter = _java("org.apache.lucene.search.IndexSearcher")(reader.getContext())
        self._analyzer = self._searcher.get_analyzer()
        self._bag = _java("io.anserini.search.query.BagOfWordsQueryGenerator")()
        self._is_ours = reader.getDocCount(_EVERY_WORD) > 0
        field = _EVERY_WORD if self._is_ours else _RANKED
        self._parser = _java("org.apache.lucene.queryparser.classic.QueryParser")(field, self._analyzer)
        wildcard_parser = _java("org.apache.lucene.queryparser.complexPhrase.ComplexPhraseQueryParser")
        self._wildcard_parser = wildcard_parser(field, self._analyzer)
        self._wildcard_parser.setInOrder(True)

    def ranked(self, words: str, date: str | None, k: int) -> Hits:
        """Search for a bag of words, as Pyserini does. A stopword counts too if it carries meaning."""
        return self._run(lambda: self._bag_of_words(words, meaningful_words(words)), date, k)

    def weighted(self, terms: Iterable[tuple[str, float]], date: str | None, k: int) -> Hits:
        """Search for any of the terms, each boosted by its weight. Every stopword counts."""

        def boosted(term: str, weight: float) -> Any:
            query = self._bag_of_words(term, WORD.findall(normalize(term)))
            return _java("org.apache.lucene.search.BoostQuery")(query, float(weight))

        return self._run(lambda: _combined(*((boosted(*term), "SHOULD") for term in terms)), date, k)

    def matching(self, query: str, date: str | None, k: int) -> Hits:
        """Search for a query that `to_lucene` wrote."""
        if self._is_ours:
            query = _protect_stopwords(standard_spelling(query))
        # Only one parser takes wildcards in a phrase, and only the other leaves a gap for a word that it removes.
        parser = self._wildcard_parser if any("*" in phrase for phrase in query.split('"')[1::2]) else self._parser
        return self._run(lambda: parser.parse(query), date, k)

    def _bag_of_words(self, text: str, kept: Iterable[str]) -> Any:
        """The stopwords among `kept` are searched too, if the index has them."""
        if not self._is_ours:
            return self._bag.buildQuery(_RANKED, self._analyzer, text)
        query = self._bag.buildQuery(_RANKED, self._analyzer, standard_spelling(text))
        if stopwords := " ".join(filter(_STOPWORD.fullmatch, kept)):
            restored = self._bag.buildQuery(_EVERY_WORD, self._analyzer, _protect_stopwords(stopwords))
            return _combined((query, "SHOULD"), (restored, "SHOULD"))
        return query

    def _run(self, build: Callable[[], Any], date: str | None, k: int) -> Hits:
        from jnius import JavaException

        try:
            query = build()
            if date:
                days = _java("org.apache.lucene.search.TermRangeQuery").newStringRange(
                    "day", "0", str(last_day(date)), True, True
                )
                query = _combined((query, "MUST"), (days, "FILTER"))
            hits = self._searcher.search(query, k)
            return Hits([hit.docid for hit in hits], self._counter.count(query), scores=[hit.score for hit in hits])
        except JavaException as error:
            if not re.search("ParseException|TooMany|TooComplex|IllegalArgument", str(error.classname)):
                raise
            raise QueryError(f"Lucene refused the query: {error.innermessage}") from error


def _combined(*clauses: tuple[Any, str]) -> Any:
    """Return a BooleanQuery. Each clause is a query with the name of a `BooleanClause.Occur`."""
    builder = _java("org.apache.lucene.search.BooleanQuery$Builder")()
    for query, occur in clauses:
        builder.add(query, getattr(_java("org.apache.lucene.search.BooleanClause$Occur"), occur))
    return builder.build()
