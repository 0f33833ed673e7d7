"""Items' terms count only for the items that state a query's constraints."""

import random

import numpy as np
import pytest

from qrl.api import Corpus, GroupRequest, Record, Request, WeightedTerms, digest
from qrl_plugins.backends.local import Local

TITLES = ["1 drawer nightstand", "3-drawer nightstand", "3 drawer oak chest", "oak 2.5 ft table", "non slip mat"]
ITEMS = [Record(str(n), title) for n, title in enumerate([*TITLES, *(f"Lumo {kind}" for kind in "abcde")])]
WORDS = ["oak", "pine", "blue", "3", "12v", "desk", "lamp", "sofa"]


def search_of(items, terms):
    return Local(mode="bm25", k=100).open(Corpus(lambda: items, lambda: digest([repr(items)]), terms))


def as_typed(text):
    return Request(Record("q", text), WeightedTerms(text))


@pytest.mark.parametrize(
    ("typed", "counted"),
    [
        ("bedside", "0123456789"),
        ("3 drawer bedside", "12"),
        ("oak bedside 3", "2"),
        ("2.5 bedside", "3"),
        ("LUMO bedside", "56789"),
        ("non slip bedside", ""),
        ("velvet bedside 99", "0123456789"),
        ("bedside not oak", ""),
    ],
)
def test_which_items_terms_count(typed, counted):
    search = search_of(ITEMS, {item.id: "bedside^1" for item in ITEMS})
    (hits,) = search([Request(Record("q", typed), WeightedTerms("bedside"))])
    assert "".join(sorted(hits.ids)) == counted


@pytest.mark.parametrize("seed", range(5))
def test_no_terms_cost_the_first_hits_a_constraint_alone_or_in_a_group(seed):
    rng = random.Random(seed)
    items = [Record(str(n), " ".join(["the", *rng.sample(WORDS, 3)])) for n in range(40)]
    terms = {item.id: WeightedTerms.of((word, rng.random()) for word in rng.sample(WORDS, 3)) for item in items}
    requests = [as_typed(" ".join(rng.sample(WORDS, 2))) for _ in range(30)]
    search = search_of(items, terms)
    before, after = search_of(items, {})(requests), search(requests)

    def leading(hits, word):
        return np.cumprod([word in items[int(key)].text.split() for key in hits.ids]).sum()

    for request, plain, expanded in zip(requests, before, after, strict=True):
        for word in set(request.record.text.split()) & set(WORDS[:5]):
            assert leading(expanded, word) >= leading(plain, word)
    assert any(plain.ids != expanded.ids for plain, expanded in zip(before, after, strict=True))

    groups = [GroupRequest(record, record.text.split(), np.ones((1, 2))) for record, _ in requests]
    for (ids, rankings), alone in zip(search.rank_groups(groups, "terms", 5), after, strict=True):
        assert [ids[row] for row in rankings[0]] == alone.ids[:5]
