"""Scoring a group's rewrites together must give exactly what scoring each of them gives."""

import numpy as np
import pytest

from qrl import api
from qrl.hooks.registry import Registry
from qrl.recipe.schema import Recipe
from qrl.task.scoring import Scorer
from qrl.task.task import Task
from qrl_plugins.backends.local_search import LocalSearch
from qrl_plugins.search import top_scores
from qrl_plugins.search.boolean import weighted

WORDS = [f"w{n}" for n in range(300)]
ODD_PARTS = ["w1 w2", "w3-w250", "w0", "w0", "unknown", "?", "", "w5^2"]


def world():
    """Short items over few words, so that many scores tie. Queries have dates, weights and excluded items."""
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, len(WORDS) + 1)

    def text():
        return " ".join(rng.choice(WORDS, rng.integers(1, 6), p=chances / chances.sum()))

    def some_ids(count):
        return [str(n) for n in rng.choice(1500, count, replace=False)]

    items = [api.Record(str(n), text(), date=str(2000 + n % 20)) for n in range(1500)]
    queries = [
        api.Record(
            f"q{n}",
            f"query {n}",
            date=[None, "2010", "1990"][n % 3],
            weight=1 + n / 7,
            excluded=(*some_ids(n % 2 * 200),),
        )
        for n in range(6)
    ]
    judgments = {query.id: {key: rng.choice([0.3, 1, 2]).item() for key in some_ids(700)} for query in queries}
    return items, api.Queries(queries, [], judgments)


ITEMS, QUERIES = world()


class Made(api.Dataset):
    name = "made"

    def queries(self):
        return QUERIES

    def items(self):
        return ITEMS


class FirstId(api.Reward):
    """A third party's reward with the group ability and a named part. Any change of a ranking changes it."""

    name = "first_id"
    fault: str = ""

    def prepare(self, stage):
        return PreparedFirstId(self.fault)


class PreparedFirstId:
    depth = 7

    def __init__(self, fault):
        self.fault = fault

    def __call__(self, samples):
        rankings = [[int(key) + 1 for key in sample.hits.ids[: self.depth]] for sample in samples]
        return [api.Score(sum(rank * n for rank, n in enumerate(ids, 1)), {"hits": len(ids)}) for ids in rankings]

    def score_groups(self, samples):
        for _, (ids, rankings), _ in samples:
            numbers = np.array([int(key) + 1 for key in ids] + [0])[rankings[:, : self.depth]]
            values = numbers @ np.arange(1, numbers.shape[1] + 1)
            values = {"": values, "short": values[1:], "nan": values * np.nan}[self.fault]
            yield api.GroupScore(values, {"hits": (numbers > 0).sum(axis=1)})


class Plugins:
    @api.hookimpl
    def qrl_datasets(self):
        return [Made]

    @api.hookimpl
    def qrl_rewards(self):
        return [FirstId]


def open_scorer(reward, generator="terms", **backend):
    side = {"generator": generator, "reward": reward, "warm_start": "none"}
    keys = {"model": "none", "data": "made", "backend": {"type": "local", "mode": "bm25", **backend}, "validation": 0}
    task = Task(Recipe.model_validate(keys | {"sides": {"query": side}}, context={"registry": Registry(Plugins())}))
    return Scorer(task, "query", {}), task.recipe.sides["query"].language


def random_groups(seed):
    rng, groups = np.random.default_rng(seed), []
    # Groups of one size are ranked in one batch.
    sizes = [8] if seed % 2 else range(12)
    for query in QUERIES.train:
        # Rare words alone have so few postings that their records are renumbered.
        pool = [[*WORDS[:40], *ODD_PARTS], WORDS[200:], [*WORDS, *ODD_PARTS]][rng.integers(3)]
        parts = rng.choice(pool, rng.integers(0, 30), replace=False).tolist()
        shape = rng.choice(sizes), len(parts)
        weights = [rng.integers(1, 101, shape) / 100, np.ones(shape), rng.random(shape) ** 8][rng.integers(3)]
        groups.append(api.Group(query.id, parts, weights * (rng.random(shape) < rng.random())))
    return groups


def one_by_one(scorer, language, groups):
    pairs = [(key, language.compose(parts, row)) for key, parts, weights in groups for row in weights.tolist()]
    return api.Scores.of(scorer.score(pairs))


def assert_equal(scores, expected):
    assert scores.rewards.tolist() == expected.rewards.tolist()
    assert scores.parts == expected.parts


@pytest.mark.parametrize(
    "reward, backend, block",
    [
        ("ndcg", {}, top_scores.BLOCK_CELLS),
        ([{"type": "ndcg", "k": 3, "weight": 0.3}, "first_id"], {"dates": False}, top_scores.BLOCK_CELLS),
        (["first_id", "ndcg"], {"k": 4}, 1000),
        ({"type": "ndcg", "k": 2000}, {}, 1000),
    ],
)
def test_groups_score_exactly_as_their_rewrites_do(reward, backend, block, monkeypatch):
    monkeypatch.setattr(top_scores, "BLOCK_CELLS", block)
    monkeypatch.setattr(weighted, "BATCH_SLOTS", block)
    scorer, language = open_scorer(reward, **backend)
    for seed in range(14):
        groups = random_groups(seed)
        expected = one_by_one(scorer, language, groups)
        with monkeypatch.context() as patch:
            patch.setattr(LocalSearch, "__call__", None)
            assert_equal(scorer.score_groups(groups), expected)
    assert len(set(expected.rewards)) > 5


@pytest.mark.parametrize("reward, generator", [(["ndcg", "f1"], "terms"), ("ndcg", "text")])
def test_other_rewards_and_languages_take_the_plain_path(reward, generator):
    scorer, language = open_scorer(reward, generator)
    assert_equal(scorer.score_groups(random_groups(1)), one_by_one(scorer, language, random_groups(1)))


def test_the_engine_removes_excluded_items_for_a_backend_that_does_not(monkeypatch):
    scorer, language = open_scorer("first_id")
    rank_groups = LocalSearch.rank_groups

    def unaware(search, requests, *rest):
        bare = [request._replace(record=api.Record("", "", date=request.record.date)) for request in requests]
        return rank_groups(search, bare, *rest)

    monkeypatch.setattr(LocalSearch, "rank_groups", unaware)
    assert_equal(scorer.score_groups(random_groups(2)), one_by_one(scorer, language, random_groups(2)))


@pytest.mark.parametrize("fault, message", [("short", "one value for each rewrite"), ("nan", "returned nan")])
def test_a_faulty_group_reward_is_named(fault, message):
    with pytest.raises(api.TrainingError, match=f"'first_id'.*{message}"):
        open_scorer({"type": "first_id", "fault": fault})[0].score_groups(random_groups(1))
