"""Weights, blocked keywords, cold items, and how the sides share or freeze their models."""

import pytest

from support import qrl_json, read_jsonl, rewards, task_of, train, write_jsonl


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


def test_a_shared_model_serves_both_sides(shop, tiny):
    train(shop, run := shop.parent / "run", f"model={tiny()}", "shared_model=true")
    assert (run / "models/query").resolve() == (run / "models/item").resolve() == run / "stages/2/item/model"
    assert (run / "stages/1/item/rewrites.jsonl").exists() and (run / "stages/2/query/rewrites.jsonl").exists()


def test_a_frozen_side_without_rewrites_keeps_its_warm_start(shop, tiny):
    options = ["sides.item.frozen=true", "sides.item.rewrites=null", "sides.item.warm_start.type=template"]
    assert train(shop, run := shop.parent / "run", f"model={tiny()}", *options)["stages"]["planned"] == 1
    assert read_jsonl(run / "stages/0/item/targets.jsonl")[0]["keywords"] == ["home", "blue", "blue desk", "desk"]
    assert (run / "models/item").resolve() == run / "stages/0/item/model"
