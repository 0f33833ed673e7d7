"""`marginal_ndcg` against a full recount of every query's nDCG."""

import random
from dataclasses import replace

import pytest

from qrl.api import Corpus, Hits, Record, Request, RewardContext, Sample, WeightedTerms, digest
from qrl.task.searchers import OpenBackend
from qrl_plugins.backends.local import Local
from qrl_plugins.rewards.marginal_ndcg import MarginalNdcg
from qrl_plugins.rewards.ndcg import Ndcg

WORDS = ["oak", "pine", "desk", "desks", "lamp", "sofa", "couch", "rug", "1/2", "brass"]


def random_terms(rng, most):
    return WeightedTerms.of((word, rng.choice([0.02, 0.1, 0.33, 0.8, 1, 3])) for word in rng.sample(WORDS, most))


def random_shop(rng):
    """So few words that scores tie often. Some queries have constraints, dates, excluded items or no rewrite."""
    items = [
        Record(str(n), " ".join(rng.choices(WORDS[:6], k=rng.randint(1, 3))), date=str(rng.randint(2000, 2003)))
        for n in range(rng.randint(3, 30))
    ]
    queries = [
        Record(f"q{n}", text, date=rng.choice([None, "2001"]), weight=rng.random(), excluded=("1",) * (n % 4 == 0))
        for n, text in enumerate(["desk", "oak desk", "brass lamp", "desk", "pine sofa", "rug not pine"] * 2)
    ]
    judgments = {query.id: {item.id: rng.randint(1, 3) for item in rng.sample(items, 3)} for query in queries}
    typed = {query.id: random_terms(rng, rng.randint(1, 3)) for query in queries[1:]}
    return items, queries, judgments, typed, {item.id: random_terms(rng, rng.randint(0, 2)) for item in items[1:]}


def searcher(backend, items, rewrites):
    return OpenBackend(backend, Corpus(lambda: items, lambda: digest([repr(items)]), rewrites))


def summed_ndcg(search, queries, typed, judgments, k):
    requests = [Request(query, typed[query.id]) for query in queries if query.id in typed]
    samples = [
        Sample(*asked, hits, judgments[asked[0].id]) for asked, hits in zip(requests, search(requests), strict=True)
    ]
    return sum(
        sample.record.weight * value for sample, value in zip(samples, Ndcg(k=k).prepare(None)(samples), strict=True)
    )


def assert_equals_a_recount(seed, backend, k):
    rng = random.Random(seed)
    items, queries, judgments, typed, before = random_shop(rng)
    search = searcher(backend, items, before)
    stage = RewardContext("item", items, before, Corpus(lambda: queries, str, typed), None, judgments, search)
    moves = [(item, random_terms(rng, most)) for item in items[:5] for most in (0, 1, 4)]
    rewards = MarginalNdcg(k=k).prepare(stage)([Sample(item, terms, Hits(), {}) for item, terms in moves])
    recounts = [
        summed_ndcg(searcher(backend, items, before | {item.id: terms}), queries, typed, judgments, k)
        for item, terms in moves
    ]
    now = summed_ndcg(search, queries, typed, judgments, k)
    assert rewards == pytest.approx([recount - now for recount in recounts], abs=1e-9)
    assert any(rewards)


@pytest.mark.parametrize("seed", range(1, 9))
def test_it_equals_a_full_recount(seed):
    assert_equals_a_recount(seed, Local(mode="bm25", k=10, item_boost=[1, 25][seed % 2]), k=[1, 3, 10, 10][seed % 4])


def test_terms_add_to_the_text_and_find_an_item_that_lacks_the_word():
    items = [Record("1", "grey sofa"), Record("2", "couch cover"), Record("3", "lamp")]
    request = Request(Record("q", "couch"), WeightedTerms("couches^0.5"))
    (plain,) = searcher(Local(), items, {})([request])
    terms = {"1": "couch^0.4 couches^0.1", "2": "couch^0.1", "3": "couch^0.02", "gone": "couch^1"}
    (hits,) = searcher(Local(item_boost=10), items, terms)([request])
    assert (hits.ids, hits.total) == (["1", "2"], 2)
    assert hits.scores == pytest.approx([0.5 * 4, plain.scores[0] + 0.5 * 1], abs=1e-4)


def test_keeping_the_same_terms_earns_nothing():
    items, queries, judgments, typed, before = random_shop(random.Random(1))
    search = searcher(Local(), items, before)
    stage = RewardContext("item", items, before, Corpus(lambda: queries, str, typed), None, judgments, search)
    samples = [Sample(replace(item, in_training=True), before[item.id], Hits(), {}) for item in items[1:]]
    assert set(MarginalNdcg().prepare(stage)(samples)) == {0}
