"""Queries that another run has learnt from are never taken for held out."""

import shutil

import pytest

from support import qrl_json, refusal


@pytest.fixture
def swapped(run):
    """An override that evaluates on six queries that the run trained or validated on."""
    (run.parent / "swapped.txt").write_text("0\n1\n2\n3\n4\n5\n")
    return f"data.eval_ids={run.parent / 'swapped.txt'}"


def test_another_runs_model_or_rewrites_are_refused_even_when_copied(run, shop, swapped):
    qrl_json("export", run, "--out", run.parent / "export")
    copy = shutil.copytree(run / "models/query", run.parent / "copy")
    for source in (
        f"model={run / 'models/query'}",
        f"sides.item.model={copy}",
        f"sides.item.rewrites={run / 'stages/2/item/rewrites.jsonl'}",
        f"sides.item.rewrites={run.parent / 'export/items.jsonl'}",
        f"start_from={run / 'stages/4'}",
    ):
        message = refusal("train", shop, "--out", run.parent / "next", swapped, source)
        assert f"{source.partition('=')[0]}: that run trained on 6 of these evaluation queries" in message


def test_evaluating_with_another_runs_rewrites_counts_its_queries(run, shop, swapped):
    assert "trained_on" not in qrl_json("eval", shop, swapped)
    rewrites = f"sides.item.rewrites={run / 'stages/2/item/rewrites.jsonl'}"
    assert qrl_json("eval", shop, swapped, rewrites)["trained_on"] == 6


def test_a_run_inherits_the_queries_of_the_model_that_it_starts_from(run, shop, swapped):
    labels = shop.parent / "shop/label.csv"
    everything = labels.read_text()
    labels.write_text("".join(line for line in everything.splitlines(True) if not line.startswith(("0\t", "1\t"))))
    quick = ["train.steps=0", "sides.query.warm_start=none", "sides.item.frozen=true"]
    qrl_json("train", shop, "--out", run.parent / "next", f"model={run / 'models/query'}", *quick)
    labels.write_text(everything)
    assert qrl_json("eval", run.parent / "next", swapped)["trained_on"] == 6
