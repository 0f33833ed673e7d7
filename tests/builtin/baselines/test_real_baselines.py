"""The baselines' scores on real data."""

import pytest

from support import qrl_json


def test_baselines_on_real_wands(real_data):
    wands = real_data / "wands"
    summary = qrl_json("eval", "wands-cpu", f"data.path={wands}", f"data.eval_ids={wands}/dev_ids.txt")
    assert summary["counts"]["scored"] == 50
    assert summary["systems"]["bm25"]["f1"] >= 0.40
    assert summary["systems"]["bm25_tuned"]["f1"] >= 0.57


def test_baselines_on_the_real_pico_pool(real_data):
    files = {"train": "train.jsonl", "eval": "dev.jsonl", "corpus": "corpus.jsonl.gz"}
    systems = qrl_json("eval", "pico-lm", *(f"data.{key}={real_data}/pico/{name}" for key, name in files.items()))[
        "systems"
    ]
    recall = [systems[name]["recall@100"] for name in ("original", "rare_words", "bm25")]
    assert recall == pytest.approx([0, 0.29, 0.66], abs=0.025)
