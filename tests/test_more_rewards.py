"""The ranking and screening rewards, weights, blocked keywords, and what suggests and searches for targets."""

import math
import random

import pytest

from qrl import testing
from qrl.api import Hits
from qrl.metrics import measure
from qrl_plugins.rewards.ndcg import Ndcg
from support import answer, qrl_json, read_jsonl, replace_text, rewards, task_of, train, write_jsonl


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


def test_a_querys_weight_counts_in_every_keyword_reward(shop):
    path = shop.parent / "shop/query.csv"
    lines = path.read_text().splitlines()
    path.write_text("\n".join([f"{lines[0]}\tweight", f"{lines[1]}\t9", *(f"{line}\t1" for line in lines[2:])]))
    # The training weights average 2. Queries 0 and 4 both want the three desks.
    assert rewards(shop, "query", [(0, "desk"), (4, "desk")]) == [4.5, 0.5]
    assert rewards(shop, "item", [(0, "other")]) == pytest.approx([(4.5 + 0.5) * (0.8 - 1)])
    assert rewards(shop, "item", [(0, "work table")], "sides.item.reward=transposed_f1") == pytest.approx([1 / 5.5])


def test_a_blocked_word_matches_nothing_in_any_form(shop):
    write_jsonl(shop.parent / "items.jsonl", [{"id": 0, "keywords": ["Toy GUNS", "手枪套", "gunmetal", "书桌"]}])
    (blocked := shop.parent / "blocked.txt").write_text("\ufeffgun\r\n手枪\r\nblue desk\r\n")
    totals = {
        query: qrl_json("search", shop, query, f"backend.blocked={blocked}")["total"]
        for query in ("toy guns", "手枪套", "blue desk 0", "gunmetal", "椅子\uff0c书桌")
    }
    assert list(totals.values()) == [0, 0, 0, 1, 1]


def test_items_that_no_training_query_wants_are_not_trained_to_hide(shop):
    labels = shop.parent / "shop/label.csv"
    labels.write_text("".join(line for line in labels.read_text().splitlines(True) if "\t11\t" not in line))
    assert rewards(shop, "item", [(11, "")])[0] > 0
    assert "11" not in {item.id for item in task_of(shop).rl_inputs("item")}
    assert len(task_of(shop, "sides.item.reward.train_cold_items=true").rl_inputs("item")) == 12


def test_the_searched_warm_start_picks_what_the_reward_likes(shop, tiny):
    options = [
        "sides.query.rewrites=null",
        "sides.query.warm_start=searched",
        "sides.item.frozen=true",
        "train.steps=0",
    ]
    train(shop, shop.parent / "run", f"model={tiny()}", *options)
    targets = [row["keywords"] for row in read_jsonl(shop.parent / "run/stages/0/query/targets.jsonl")]
    assert targets == [["desk"], ["lamp"], ["sofa"], ["rug"]] * 2


def test_feedback_shows_the_index_and_follows_it_from_stage_to_stage(shop, tiny):
    task = task_of(shop, "sides.query.generator.feedback=2")
    assert task.shown("query", task.train[:1], task.given("item"))[0].fields["feedback"] == "desk: 3"
    summary = train(shop, shop.parent / "run", f"model={tiny()}", "sides.query.generator.feedback=2", "rounds=2")
    assert "guided" in summary["systems"]
    assert all((shop.parent / f"run/stages/{stage}/query/rewrites.jsonl").exists() for stage in range(5))
    assert qrl_json("eval", shop.parent / "run") == summary


def test_suggested_clauses_keep_to_the_date_and_the_hits_asked_for(reviews):
    task = task_of(reviews, "sides.query.generator={type: boolean, feedback: 2}")
    (old,) = task.shown("query", [task.queries["old"]], {})
    assert old.fields["feedback"].endswith(": 1")
    assert rewards(reviews, "query", [("old", answer(task.recipe.sides["query"].generator.follow(old)))]) == [5]


def test_a_shared_model_serves_both_sides(shop, tiny):
    train(shop, run := shop.parent / "run", f"model={tiny()}", "shared_model=true")
    assert (run / "models/query").resolve() == (run / "models/item").resolve() == run / "stages/2/item/model"
    assert (run / "stages/1/item/rewrites.jsonl").exists() and (run / "stages/2/query/rewrites.jsonl").exists()


def test_a_frozen_side_without_rewrites_keeps_its_warm_start(shop, tiny):
    options = ["sides.item.frozen=true", "sides.item.rewrites=null", "sides.item.warm_start.type=template"]
    assert train(shop, run := shop.parent / "run", f"model={tiny()}", *options)["stages"]["planned"] == 1
    assert read_jsonl(run / "stages/0/item/targets.jsonl")[0]["keywords"] == ["home", "blue", "blue desk", "desk"]
    assert (run / "models/item").resolve() == run / "stages/0/item/model"
