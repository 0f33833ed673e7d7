import multiprocessing
import os
import random
import resource
import signal
import sys
from pathlib import Path

import pytest
import torch

from qrl.api import TrainingError, UserError
from qrl.runs import rewrite_store
from qrl.runs.folder import Run
from support import logs, refusal, replace_text, train, weights

# Children start from a server that has imported torch once, so each costs little.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["qrl.rl.lm.stage", "support", "qrl_plugins", "peft", "transformers.models.llama.modeling_llama"]
)


@pytest.fixture
def options(tiny):
    sides = [f"sides.{side}.{each}" for side in ("query", "item") for each in ("reward=length", "warm_start.epochs=3")]
    return [f"model={tiny()}", *sides, "sides.item.rewrites=null", "validation=2", "trainer.checkpoint_seconds=0"]


def train_until_killed(recipe, out, options, writes):
    """Die by SIGKILL at the `writes`-th change to the run folder. A file about to be renamed is left cut in half."""

    def audit(event, arguments):
        nonlocal writes
        changes = event in ("os.rename", "os.symlink", "shutil.rmtree") or (
            event == "open" and "a" in str(arguments[1])
        )
        if changes and str(arguments[0]).startswith(str(out)) and os.path.lexists(arguments[0]):
            writes -= 1
            if writes == 0:
                if event == "os.rename" and (scratch := Path(arguments[0])).is_file():
                    os.truncate(scratch, scratch.stat().st_size // 2)
                os.kill(os.getpid(), signal.SIGKILL)

    rewrite_store.SAVE_SECONDS = 0
    sys.addaudithook(audit)
    train(recipe, out, *options, "sampler.chunk=5")


def in_child(target, *arguments):
    child = PROCESSES.Process(target=target, args=arguments)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize(
    ("more", "most_writes"),
    [
        (["rounds=2", "train.validate_every=1"], 20),
        (["train.algorithm=ppo", "train.lora={rank: 2}", "train.kl=0.1", "trainer.precision=fp32"], 15),
    ],
    ids=["grpo", "ppo with lora"],
)
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(shop, options, more, most_writes):
    whole, broken, rng = shop.parent / "whole", shop.parent / "broken", random.Random(0)
    assert in_child(train_until_killed, shop, whole, options + more, -1) == 0
    kills = 0
    while code := in_child(train_until_killed, shop, broken, options + more, rng.randint(1, most_writes)):
        kills += 1
        assert code == -signal.SIGKILL and kills < 100
    assert kills >= 10
    assert weights(broken) == weights(whole) and len(set(weights(whole).values())) >= 4
    assert logs(broken) == logs(whole)
    assert (broken / "eval.json").read_text() == (whole / "eval.json").read_text()


@pytest.mark.parametrize("phase", ["sft", "rl"])
def test_ctrl_c_saves_first(shop, options, phase):
    def interrupt(event):
        if (event.phase, event.side, event.step) == (phase, "query", 1):
            signal.raise_signal(signal.SIGINT)

    run, steps, options = shop.parent / "run", [], [*options, "trainer.checkpoint_seconds=1000"]
    with pytest.raises(KeyboardInterrupt):
        train(shop, run, *options, watch=interrupt)
    train(
        shop,
        run,
        *options,
        "trainer.micro_batch_tokens=30",
        watch=lambda event: steps.append((event.phase, event.side, event.step)),
    )
    assert (phase, "query", 1) not in steps and (phase, "query", 2) in steps


def test_a_longer_schedule_goes_on_to_the_same_weights(shop, options):
    options = [*options, "sides.item.frozen=true", "validation=0"]
    train(shop, shop.parent / "whole", *options, "train.steps=4", "rounds=2")
    steps = []
    for schedule in (["train.steps=2"], ["train.steps=4"], ["train.steps=4", "rounds=2"]):
        train(
            shop,
            shop.parent / "run",
            *options,
            *schedule,
            watch=lambda event: event.phase == "rl" and steps.append(event.step),
        )
    assert steps == [1, 2, 3, 4, 1, 2, 3, 4]
    assert weights(shop.parent / "run") == weights(shop.parent / "whole")


def test_any_other_difference_is_refused_by_name(shop, options):
    run = shop.parent / "run"
    train(shop, run, *options)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    for change, cause in [
        ("train.learning_rate=0.5", "sides.query.train.learning_rate was 0.001 and is now 0.5"),
        ("seed=3", "seed was 0 and is now 3"),
        ("backend.stem=true", "backend.stem was False"),
        ("train.steps=1", "steps fell from 2 to 1"),
        ("sides.query.rewrites=null", "sides.query.rewrites is gone"),
    ]:
        with pytest.raises(UserError, match=cause):
            train(shop, run, *options, change)
    replace_text(shop.parent / "shop/label.csv", "0\t1\tExact", "0\t4\tExact")
    with pytest.raises(UserError, match=r"data.label.csv changed"):
        train(shop, run, *options)
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_a_folder_in_use_or_of_other_files_is_refused(shop, tiny):
    with Run(shop.parent / "run").locked():
        assert "in use by another process" in refusal("train", shop, "--out", shop.parent / "run", f"model={tiny()}")
    assert "is not a run" in refusal("train", shop, "--out", shop.parent / "shop", f"model={tiny()}")
    assert "not a run folder" in refusal("eval", shop.parent / "shop")
    (shop.parent / "run/run.json").write_text('{"format": 99}')
    assert "run format 99" in refusal("eval", shop.parent / "run")


def train_until_full(recipe, out, options, phase, step):
    def fill(event):
        if (event.phase, event.side, event.step) == (phase, "query", step):
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with pytest.raises(TrainingError, match="disk full"):
        train(recipe, out, *options, watch=fill)


@pytest.mark.parametrize("step", [2, 3], ids=["in a checkpoint", "in the model"])
def test_a_full_disk_leaves_the_last_checkpoint_whole(shop, options, step):
    run, options = shop.parent / "run", [*options, "train.steps=3"]
    assert in_child(train_until_full, shop, run, options, "rl", step) == 0
    assert torch.load(run / "checkpoints/1-query")["step"] == step - 1
    assert not list(run.rglob("*.partial"))
    assert train(shop, run, *options)["stages"]["finished"] == 2
