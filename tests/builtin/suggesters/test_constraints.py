"""A rewrite keeps to the sizes, codes, brands, colours and negations that the typed query met."""

import random
from itertools import product, takewhile

import pytest

from qrl.api import Record, Request, WeightedTerms
from qrl_plugins.search.constraints import Guard
from qrl_plugins.search.kinds import brands_of
from qrl_plugins.search.negation import exclusions, negated_terms
from support import open_local

CHOICES = ["Acme", "Lumo"], ["blue", "red", "white"], ["1", "2", "3"], ["nightstand", "dresser", "rug"]
EXTRAS = ["", "modern storage", "bedroom", "modern bedroom storage chest"]
ITEMS = [
    Record(str(n), f"{brand} {colour} {size} drawer {kind} {EXTRAS[n % 4]}")
    for n, (brand, colour, size, kind) in enumerate(product(*CHOICES))
]


@pytest.fixture(scope="module")
def search():
    return open_local(ITEMS)


def revised(search, typed, rewrite):
    return Guard(brands_of(ITEMS), search)(Record("q", typed), WeightedTerms(rewrite))


def leading(search, rewrite, word):
    (hits,) = search([Request(Record("q", ""), WeightedTerms(rewrite))])
    return len(list(takewhile(lambda key: word in ITEMS[int(key)].text.lower().split(), hits.ids[:10])))


@pytest.mark.parametrize("seed", range(30))
def test_no_weights_lose_a_constraint_that_the_first_typed_hits_met(search, seed):
    rng = random.Random(seed)
    *constraints, kind = (rng.choice(choices).lower() for choices in CHOICES)
    typed = [*rng.sample(constraints, rng.randint(1, 3)), kind]
    added = [(word, rng.uniform(0.3, 0.8)) for word in ("modern", "storage", "bedroom", "chest")]
    rewrite = revised(
        search, " ".join(typed), WeightedTerms.of([*((word, rng.uniform(0.2, 1)) for word in typed), *added])
    )
    assert set(typed) <= dict(rewrite.terms).keys()
    for word in typed[:-1]:
        assert leading(search, rewrite, word) >= leading(search, " ".join(typed), word)


def test_a_broken_constraint_is_stressed_and_a_sound_rewrite_left_alone(search):
    broken = "nightstand^1 chest^0.8 3^0.2 drawer^0.2"
    assert leading(search, broken, "3") < leading(search, revised(search, "3 drawer nightstand", broken), "3")
    assert "chest" in revised(search, "3 drawer nightstand", broken)
    assert revised(search, "3 drawer nightstand", sound := "3^1 nightstand^0.7 drawer^0.6 bedroom^0.1") == sound


def test_a_rival_brand_or_colour_is_never_added(search):
    assert (
        revised(search, "acme red rug", "acme^1 red^1 rug^1 lumo^0.1 blue^0.1 chest^0.1").words == "acme red rug chest"
    )


def test_an_excluded_word_is_not_searched_for(search):
    assert revised(search, "rug not blue", "blue^1 rug^0.5 not^0.5 navy^0.2") == "rug^1 not^0.4"


def test_an_exclusion_that_the_catalogue_itself_states_stays():
    search = open_local([Record("1", "Tank without Pump"), Record("2", "Tank with Pump"), Record("3", "Tank")])
    assert (
        Guard((), search)(Record("q", "tank without pump"), rewrite := WeightedTerms("tank^1 pump^1 without^1"))
        == rewrite
    )


def test_a_size_is_met_however_the_item_writes_it():
    search = open_local([Record("1", "12V saw"), Record("2", "12-Volt saw"), Record("3", "18-Volt saw")])
    rewrite = WeightedTerms("saw^1 12^1 volt^0.9 12v^0.2")
    assert Guard((), search)(Record("q", "12v saw"), rewrite) == rewrite


@pytest.mark.parametrize(
    "text, excluded, negated",
    [
        ("Rug NOT blue or red", {"blue", "red"}, set()),
        ("faucet without a sprayer", {"sprayer"}, set()),
        ("non-slip mat, lead free", set(), {"slip", "lead"}),
        ("desk without desk lamp", {"lamp"}, set()),
        ("not dark navy rug", {"dark", "navy"}, set()),
        ("pipe not 1/2 inch", {"1/2"}, set()),
        ("forget-me-not seeds, do not disturb sign", set(), set()),
        ("how not to die", set(), set()),
        ("knot free shipping notebook", set(), {"knot"}),
    ],
)
def test_negations(text, excluded, negated):
    assert (set(exclusions(text)), negated_terms(text)) == (excluded, excluded | negated)


@pytest.mark.parametrize(
    ("typed", "rewrite", "expected"),
    [
        ("???", "rug^0.8", ""),
        ("xq9981", "xq9981^1 rug^0.8", "xq9981^1"),
        ("3drawer", "3^1 drawer^1 3drawer^0.3 chest^0.1", "3^1 drawer^1 3drawer^0.3 chest^0.1"),
        ("xq9981 carpet", "carpet^1 xq9981^1 rug^0.8", "carpet^1 xq9981^1 rug^0.8"),
    ],
)
def test_no_words_are_guessed_for_punctuation_or_an_unknown_code(search, typed, rewrite, expected):
    assert revised(search, typed, rewrite) == expected


def test_a_function_word_that_opens_titles_is_no_brand():
    titles = [f"{first} {kind}" for first in ("Why", "Lumo") for kind in "abcde"]
    assert brands_of(Record(title, title) for title in titles) == ["lumo"]
