"""Scores, format errors and outages stay distinct."""

import math

import pytest

from qrl.api import Baseline, Hits, Reward, TrainingError, Unscorable
from qrl.evaluation.evaluate import evaluate
from qrl.evaluation.retrieval import System
from qrl.task.scoring import Scorer
from qrl_plugins.backends.keywords import KeywordBackend
from support import offering, task_of


@pytest.mark.parametrize(("values", "cause"), [([math.nan], "returned nan"), ([1, 2], "returned 2 values for 1")])
def test_a_faulty_reward_is_named(shop, values, cause):
    class Faulty(Reward):
        name = "faulty"

        def prepare(self, stage):
            return lambda samples: values

    task = task_of(shop, "sides.query.reward=faulty", plugins=[offering("reward", Faulty)])
    with pytest.raises(TrainingError, match=f"'faulty' {cause}"):
        Scorer(task, "query", {}).score([("0", ("desk",))])


class Flaky(KeywordBackend):
    name = "flaky"

    def open(self, corpus):
        search = super().open(corpus)
        return lambda requests: [
            Unscorable("outage") if "down" in each.rewrite else search([each])[0] for each in requests
        ]

    def default_baselines(self, language):
        return ()


class First(Baseline):
    name = "first"

    def retrieve(self, job):
        return [Hits(["0", "1", "2"])] * len(job.queries)


def test_a_score_a_format_error_and_an_outage_stay_distinct(shop):
    task = task_of(shop, "backend=flaky", "sides.query.format_penalty=-2", plugins=[offering("backend", Flaky)])
    good, malformed, outage = Scorer(task, "query", {"item": task.initial_rewrites("item")}).score_completions(
        [("1", "lamp"), ("1", "x" * 400), ("1", "down")]
    )
    assert (good.value, good.format_error) == (1, None)
    assert malformed.value == -2 and malformed.format_error
    assert outage == Unscorable("outage")


def test_every_system_is_scored_on_the_same_queries(shop):
    (shop.parent / "shop/eval.txt").write_text("1\n8\n9\n10\n")
    task = task_of(
        shop, "backend=flaky", "baselines=first", plugins=[offering("backend", Flaky), offering("baseline", First)]
    )
    items = task.initial_rewrites("item")
    systems = {
        "unlucky": System({"1": ("lamp",), "8": ("desk",), "9": ("down",)}, items),
        "malformed": System({"8": ("desk",), "9": ("sofa",)}, items),
    }
    summary = evaluate(task, systems).summary()
    # One system's outage takes query 9 from all, query 10 has nothing relevant, and a format error scores 0.
    assert summary["counts"] == {"scored": 2, "unscorable": 1, "nothing_relevant": 1}
    f1 = {name: values["f1"] for name, values in summary["systems"].items()}
    assert f1 == {"original": 0, "first": 0.5, "unlucky": 1, "malformed": 0.5}
    assert summary["format_errors"] == {"original": 0, "unlucky": 0, "malformed": 1}
