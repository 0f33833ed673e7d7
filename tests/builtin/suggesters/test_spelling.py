"""The `spelling` suggester and its speller."""

import pytest

from qrl.api import Corpus, FitJob, Record, SuggesterContext
from qrl.testing import check_suggester
from qrl_plugins.search import word_usage
from qrl_plugins.search.speller import Speller
from qrl_plugins.suggesters.spelling import Spelling

TITLES = {
    "Pressure Washer with hose": 20,
    "Quiet Dishwasher in steel": 20,
    "Front load washer": 10,
    "Soap dish": 10,
    "18-Volt cordless drill DCD771": 20,
    "4 ft. x 8 ft. plywood sheet": 20,
    "36 in. bathroom vanity": 20,
    "Garden rake for leaves": 10,
    "Round cake pan": 30,
}
ITEMS = [Record(f"{title} {n}", title) for title, count in TITLES.items() for n in range(count)]
QUERIES = [Record(text, text) for text in ("30 inch vanity", "24 inch sheet", "cordles drill", "plywod")]


@pytest.fixture(scope="module")
def speller():
    return Speller.fit(ITEMS, QUERIES)


def opened(folder, language):
    corpus = Corpus(lambda: ITEMS, str)
    Spelling().fit(FitJob("query", language, corpus, QUERIES, {}, None, folder))
    return Spelling().open(SuggesterContext("query", language, folder, corpus, None, None, 4, list))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("bathrom vanaty", "bathroom vanity"),
        ("Quiet dishwahser!", "Quiet dishwasher!"),
        ("plywod shete", "plywood sheet"),
        ("pressurewasher hose", "pressure washer hose"),
        ("quiet dish washer", "quiet dishwasher"),
        ("18v drill", "18 volt drill"),
        ("4x8 plywood", "4 x 8 plywood"),
        ("36in vanity", "36 in vanity"),
        ("36 inch vanity", "36 in vanity"),
        ("8ftx4ft sheet", "8 ft x 4 ft sheet"),
    ],
)
def test_mistakes_are_corrected(speller, typed, meant):
    assert speller.correct(typed) == meant


@pytest.mark.parametrize(
    "typed",
    ["dcd772 drill", "19 volt", "3 6 vanity", "drills", "soap dish", "quinoa", "the DRIL study", "", "?", "z" * 5000],
    ids=lambda typed: typed[:20],
)
def test_numbers_codes_abbreviations_and_right_words_stay(speller, typed):
    assert speller.correct(typed) == typed


def test_the_other_words_choose_between_corrections(speller):
    assert [speller.fixes(text)[0].words for text in ("garden hake", "hake pan")] == [("rake",), ("cake",)]


def test_searchers_who_spell_well_are_corrected_less():
    careful = Speller.fit(ITEMS, [Record(str(n), "cordless drill") for n in range(500)])
    careless = Speller.fit(ITEMS, [Record(str(n), "cordles drill plywod") for n in range(500)])
    assert careful.mistakes < 0.005 < 0.2 < careless.mistakes


def test_a_large_corpus_keeps_every_word_and_a_sample_of_its_pairs(monkeypatch):
    monkeypatch.setattr(word_usage, "SAMPLE_WORDS", 200)
    usage = Speller.fit([*ITEMS, Record("a", "plain"), Record("b", "Unique thing")], []).usage
    assert (usage.count("washer"), usage.count("unique")) == (30, 1)
    assert 0 < usage.pair_count("pressure", "washer") < 20 and usage.pairs.sum() <= 200


def test_candidates_and_the_words_that_they_replace(tmp_path):
    suggest = opened(tmp_path, "terms")
    records = [Record("1", "Pressurewasher hose"), Record("2", "soap dish"), Record("3", "bathrom vanity")]
    split, nothing, edited = suggest(records)
    assert {found.text for found in split if found.score > 0.5 and found.numbers["split"]} == {"pressure", "washer"}
    assert nothing == [] and edited[0].text == "bathroom" and edited[0].numbers["edits"] == 1
    assert suggest(records[2:]) == [edited]
    annotated = suggest.annotate(records[1:], [["soap"], ["bathrom", "vanity", "bathroom", "bathrom vanity"]])
    assert [list(numbers["replaced"] > 0.9) for numbers in annotated] == [[False], [True, False, False, True]]


def test_it_keeps_a_suggester_s_contract():
    check_suggester(Spelling())


def test_keywords_also_get_the_corrected_phrase(tmp_path):
    split, edited = opened(tmp_path, "keywords")([Record("1", "pressurewasher"), Record("2", "cordless dril")])
    assert "pressure washer" in [found.text for found in split]
    assert [found.text for found in edited] == ["drill", "cordless drill"]
