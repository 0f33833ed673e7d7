import math
import random

import pytest

from qrl import testing
from qrl.api import Hits
from qrl.core.metrics import measure
from qrl_plugins.rewards.ndcg import Ndcg
from support import answer, replace_text, rewards, train, write_jsonl


def test_ndcg_equals_ir_measures():
    rng = random.Random(0)
    for _ in range(50):
        hits, relevant = rng.sample("abcdefghijklmnop", 12), rng.sample("abcdefghijklmnop", rng.randint(1, 14))
        expected = measure(["ndcg@10"], [Hits(hits)], [dict.fromkeys(relevant, 1)])["ndcg@10"][0]
        assert testing.grade(Ndcg(), hits, relevant) == pytest.approx(expected)


def test_tiered_rank_by_judgments(reviews):
    # `nK` puts study K first, and so study 1 at rank K.
    replace_text(reviews.parent / "train.jsonl", '["1000"]', '["1"]')
    pairs = [("new", answer(query)) for query in ("n5", "n6", "n20", "n50", "n100", "yoga")]
    assert rewards(reviews, "query", pairs, "sides.query.reward=tiered_rank") == [6, 5, 5, 3, 2, -2.5]


def test_answer_strings_need_no_judgments(reviews, tiny):
    folder = reviews.parent
    write_jsonl(
        folder / "questions.jsonl",
        [{"id": n, "query": f"who does yoga {n}", "answers": ["ADULTS" if n else "dult"]} for n in range(6)],
    )
    replace_text(
        reviews,
        "{type: pico, train: train.jsonl, eval: eval.jsonl, corpus:",
        "{type: table, queries: questions.jsonl, items:",
    )
    options = [
        "backend.mode=bm25",
        "sides.query={generator: {type: text, max_new_tokens: 4}, reward: {type: tiered_rank, by: answers}}",
    ]
    assert rewards(reviews, "query", [(1, answer("yoga")), (1, answer("asthma")), (0, answer("yoga"))], *options) == [
        6,
        -2.5,
        -2.5,
    ]
    summary = train(reviews, folder / "run", f"model={tiny()}", "validation=1", "train.steps=1", *options)
    assert summary["systems"]["trained"] == {"reward": -4} != summary["systems"]["original"]


def test_screening_pays_for_fewer_records(reviews):
    pairs = [("new", answer(query)) for query in ("children", "yoga", "asthma", "absent")]
    expected = [21, 11 + 10 * math.log(51) / math.log(101), -4, -19]
    assert rewards(reviews, "query", pairs, "sides.query.reward=screening") == pytest.approx(expected)
