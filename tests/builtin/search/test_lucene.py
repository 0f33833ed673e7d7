import json
import random
import string

import pytest

from qrl.api import Corpus, Record, cache_folder
from qrl_plugins.search.boolean import lucene
from qrl_plugins.search.boolean.render import to_lucene
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError

pytestmark = pytest.mark.programs

RECORDS = [
    Record("1", "Quality of life in Crohn's disease", {"text": "After 0.9% saline", "affiliations": "Erewhon"}),
    Record("2", "Vitamin A deficiency and TNF-\u03b1", {"text": "Life quality, with 9 saline bags"}),
    Record("3", "Vitamin D deficiency and TNF-alpha", {"text": "Quality in life", "language": "english"}),
]


@pytest.fixture(scope="module")
def index():
    return lucene.Lucene(lucene.locate(Corpus(lambda: RECORDS, lambda: "lucene-test")), 0.9, 0.4)


def matches(index, query):
    return "".join(sorted(index.matching(to_lucene(parse(query)).query, None, 10).ids))


@pytest.mark.parametrize(
    ("ids", "queries"),
    [
        ("1", ['"quality of life"', '"quality of lif*"', "Crohn's disease", '"Crohn\u2019s disease"', "erewhon"]),
        ("1", ['"0.9% saline"', '"0.9% salin*"', '"disease life"[tiab:~2]']),
        ("2", ["vitamin A", '"vitamin a"', "vitamin AND a", "with*"]),
        ("23", ["TNF-alpha", "TNF-\u03b1", '"tnf \u03b1" AND "vitamin*"']),
        ("", ['"disease life"[tiab:~1]', "vitamin AND not"]),
    ],
)
def test_phrases_stopwords_and_greek_letters(index, ids, queries):
    assert {query: matches(index, query) for query in queries} == dict.fromkeys(queries, ids)


def test_a_tag_is_named_as_lost():
    assert "[tiab] terms are searched in all of a record's text" in to_lucene(parse("english[tiab]")).losses[0]


def test_ranking_keeps_meaningful_stopwords_and_spells_out_greek(index):
    assert [index.ranked(query, None, 1).ids for query in ("vitamin a", "vitamin d")] == [["2"], ["3"]]
    assert [index.ranked(query, None, 9).total for query in ("\u03b1", "alpha", "erewhon", "bags of")] == [2, 2, 0, 1]


def test_a_users_own_index_finds_phrases_across_its_stopwords(tmp_path):
    options = ["-index", str(tmp_path), "-storePositions", "-input", "", "-collection", "JsonCollection"]
    indexer = lucene._java("io.anserini.index.SimpleIndexer")([*options, "-threads", "1"])
    indexer.addRawDocuments([json.dumps({"id": record.id, "contents": record.text}) for record in RECORDS])
    indexer.close()
    own = lucene.Lucene(tmp_path, 0.9, 0.4)
    assert [matches(own, query) for query in ('"quality of life"', "Crohn's disease", "TNF-\u03b1")] == ["1", "1", "2"]


def test_an_index_of_format_1_is_rebuilt():
    (cache_folder() / "indexes" / "lucene-1-stale").mkdir(parents=True)
    rebuilt = lucene.Lucene(lucene.locate(Corpus(lambda: RECORDS, lambda: "stale")), 0.9, 0.4)
    assert matches(rebuilt, "vitamin") == "23"


def test_lucene_accepts_whatever_is_written_for_it(index):
    rng, searched = random.Random(0), 0
    pieces = [*string.punctuation, *'  ""é中\u03b2²', " AND ", " or ", "to", "'s", "0.9", "life", "life*", "[ti:~2]"]
    for _ in range(3000):
        try:
            query = to_lucene(parse("".join(rng.choices(pieces, k=rng.randint(1, 7))))).query
        except QueryError:
            continue
        hits = index.matching(query, None, 10)
        assert len(hits.ids) == hits.total
        searched += 1
    assert searched > 500
