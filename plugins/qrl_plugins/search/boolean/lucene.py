"""Building and searching a Lucene index with the Java classes that Pyserini ships."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from itertools import islice
from os import environ
from pathlib import Path
from typing import Any

from qrl.api import Corpus, UserError, built_once, cache_folder
from qrl_plugins.search.boolean.store import first_day, last_day
from qrl_plugins.search.boolean.tree import QueryError

FORMAT = 1
JAVA = 21


@cache
def _java(name: str) -> Any:
    return _start_java()(name)


@cache
def _start_java() -> Any:
    """An older Java would fail only later, and obscurely. Java's logs go to standard error."""
    program = shutil.which("java", path=f"{environ['JAVA_HOME']}/bin" if "JAVA_HOME" in environ else None)
    said = subprocess.run([program, "-version"], capture_output=True, text=True).stderr if program else ""
    found = re.search(r'version "(\d+)', said)
    if not found or int(found[1]) < JAVA:
        raise UserError(
            f"Pyserini needs Java {JAVA} or later, and found {found[1] if found else 'none'}; set JAVA_HOME"
        )
    from pyserini.pyclass import autoclass

    system = autoclass("java.lang.System")
    system.setOut(system.err)
    return autoclass


def locate(corpus: Corpus) -> Path:
    def build(folder: Path) -> None:
        options = ["-index", str(folder), "-storePositions", "-fields", "day", "-quiet"]
        indexer = _java("io.anserini.index.SimpleIndexer")(
            [*options, "-input", "", "-collection", "JsonCollection", "-threads", "2"]
        )
        lines = (
            json.dumps(
                {
                    "id": record.id,
                    "contents": "\n".join(
                        [record.text, *(text for name, text in record.fields.items() if name != "title")]
                    ),
                    "day": f"{first_day(record.date):08}",
                }
            )
            for record in corpus.read()
        )
        try:
            while batch := list(islice(lines, 1000)):
                indexer.addRawDocuments(batch)
        finally:
            indexer.close()

    return built_once(cache_folder() / "indexes" / f"lucene-{FORMAT}-{corpus.fingerprint()}", build)


class Lucene:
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
        parser = _java("org.apache.lucene.queryparser.complexPhrase.ComplexPhraseQueryParser")
        self._parser = parser("contents", self._analyzer)
        self._parser.setInOrder(True)

    def ranked(self, words: str, date: str | None, k: int) -> tuple[list[str], int]:
        return self._run(lambda: self._bag.buildQuery("contents", self._analyzer, words), date, k)

    def matching(self, query: str, date: str | None, k: int) -> tuple[list[str], int]:
        return self._run(lambda: self._parser.parse(query), date, k)

    def _run(self, build: Callable[[], Any], date: str | None, k: int) -> tuple[list[str], int]:
        from jnius import JavaException

        try:
            query = build()
            if date:
                occur = _java("org.apache.lucene.search.BooleanClause$Occur")
                days = _java("org.apache.lucene.search.TermRangeQuery").newStringRange(
                    "day", "0", str(last_day(date)), True, True
                )
                query = (
                    _java("org.apache.lucene.search.BooleanQuery$Builder")()
                    .add(query, occur.MUST)
                    .add(days, occur.FILTER)
                    .build()
                )
            return [hit.docid for hit in self._searcher.search(query, k)], self._counter.count(query)
        except JavaException as error:
            if not re.search("ParseException|TooMany|TooComplex|IllegalArgument", str(error.classname)):
                raise
            raise QueryError(f"Lucene refused the query: {error.innermessage}") from error
