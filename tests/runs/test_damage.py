"""A damaged or read-only run gives the right answer or a plain message, and loses nothing."""

import sqlite3

import pytest

from support import qrl, qrl_json, refusal, weights

AGAIN = ["rounds=2", "validation=2", "train.temperature=1.5"]


@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "recipe.yaml",
        "stages/4/stage.json",
        "stages/0/item/rewrites.jsonl",
        "models/query/model.safetensors",
        "models/query/config.json",
        "models/query/tokenizer.json",
    ],
)
def test_a_truncated_file_is_named(run, name):
    path = (run / name).resolve()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    command = ["rewrite", run, "a new query"] if name.startswith("models") else ["eval", run]
    assert (path.parent.name if name.startswith("models") else path.name) in refusal(*command)


def test_raising_steps_keeps_the_finished_stage_if_its_checkpoint_is_damaged(run, shop):
    def files():
        return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}

    checkpoint = run / "checkpoints/4-item"
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:1000])
    before, models = files(), weights(run)
    assert "4-item" in refusal("train", shop, "--out", run, *AGAIN, "train.steps=3")
    assert files() == before
    checkpoint.write_bytes(whole)
    assert qrl_json("train", shop, "--out", run, *AGAIN, "train.steps=3")["stages"]["finished"] == 4
    assert weights(run).keys() == models.keys() and not list(run.glob("stages/*.next"))


def test_a_cut_log_does_not_stop_a_resume(run, shop):
    for log in (run / "metrics.jsonl", run / "rollouts.jsonl"):
        log.write_bytes(log.read_bytes()[:-9])
    assert qrl("train", shop, "--out", run, *AGAIN, "rounds=3").exit_code == 0


def test_a_file_is_rewritten_when_the_run_cannot_be_written(run, monkeypatch):
    (file := run.parent / "new.txt").write_text("green desk\nbig lamp\n")

    def read_only(*_, **__):
        raise sqlite3.OperationalError("unable to open database file")

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", read_only)
        results = qrl_json("rewrite", run, file)
    assert results == qrl_json("rewrite", run, file) and len(results) == 2
    for cache in run.rglob("bulk.sqlite"):
        cache.write_bytes(b"damaged" * 100)
    assert results == qrl_json("rewrite", run, file)
