"""Junk keywords cost reward, and can be kept out of a warm start."""

from types import SimpleNamespace

import pytest

from qrl.api import Record, Sample
from qrl_plugins.rewards.clean_keywords import CleanKeywords
from qrl_plugins.search.keywords.junk import is_junk, record_stems
from qrl_plugins.warm_starts.sampled import Sampled
from support import rewards


@pytest.mark.parametrize(
    "keyword", ["t-shirts", "men's t-shirt", "5x7.5 rug", '12" rug', "c++", "bed & bath", "100% wool", "书桌", "café"]
)
def test_punctuation_that_belongs_to_a_word_is_no_junk(keyword):
    record = Record("1", "Men's T-Shirt (100% wool)", {"description": 'C++ Café 书桌, 12" 5x7.5 rug for bed & bath'})
    assert not is_junk(keyword, record_stems(record))


@pytest.mark.parametrize(
    "keyword", ["three)", "(sofa", "sofa.", "- sofa", '"sofa"', "sofa: three", "...", "red sofa", "sofa sofas"]
)
def test_garbled_keywords_and_unknown_words_are_junk(keyword):
    assert is_junk(keyword, record_stems(Record("1", "Sofa (seats three)")))


@pytest.mark.parametrize(
    ("keyword", "junk"),
    [("the lid lifts off", True), ("ideal for", True), ("vitamin a", False), ("to do list", False)],
)
def test_a_piece_of_a_sentence_is_junk(keyword, junk):
    record = Record("1", "To Do List Pro", {"description": keyword})
    assert is_junk(keyword, record_stems(record), [record]) == junk


def test_each_junk_keyword_halves_the_reward(shop):
    # Item 0 is "blue desk 0", which the training query "work table" wants. Only an evaluation query says "red desk".
    written = ["", "desks, blue work table", "desk, lots of sacrifices", "desk), couch", "red desk"]
    reward = "sides.item.reward={type: clean_keywords, weight: 1}"
    assert rewards(shop, "item", [(0, text) for text in written], reward) == [1, 1, 0.5, 0.25, 0.5]


def test_a_word_of_an_items_description_is_junk_unless_some_query_has_it():
    item = Record("1", "Oak Sconce", {"category": "Lighting", "description": "Takes one bulb. Dimmable."})
    corpus = SimpleNamespace(read=lambda: [Record("q", "dimmable lamp")])
    score = CleanKeywords().prepare(SimpleNamespace(side="item", corpus=corpus))
    keywords = "oak lighting", "dimmable sconce", "takes one bulb", "lamp"
    samples = [Sample(item, (keyword,), None, {}) for keyword in keywords]
    assert [one.value for one in score(samples)] == [1, 1, 0.5, 0.5]


def test_a_querys_keyword_must_retrieve_something(shop):
    pairs = [(2, "sofa"), (2, "sofa, unicorn"), (2, "sofa, sofa couch")]
    assert rewards(shop, "query", pairs) == [1, 1, 1]
    summed = rewards(shop, "query", pairs, "sides.query.reward=[f1, clean_keywords]")
    assert summed == pytest.approx([1.01, 1.005, 1.005])


def test_a_clean_warm_start_keeps_the_first_keywords_that_are_no_junk():
    sampled = {"1": ("three)", "sofas", "lots of sacrifices", "seats three", "washable sofa", "linen")}
    inputs = [Record("1", "Linen Sofa", {"description": "Seats three. Washable."}), Record("2", "Rug")]
    queries = [Record("1", "washable rug")]
    job = SimpleNamespace(language="keywords", inputs=inputs, sample=lambda *_: sampled, queries=queries)
    assert Sampled(keywords=2, clean=True).targets(job) == {"1": ("sofas", "washable sofa")}
    assert Sampled(keywords=2).targets(job) == {"1": ("three)", "sofas")}
