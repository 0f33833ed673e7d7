"""What can be checked of the verl trainer without verl."""

import shlex
import sys

import pytest

from support import qrl, qrl_json, refusal


def test_check_prints_each_command_with_the_recipes_settings(shop, tiny):
    options = [
        f"model={tiny()}",
        "trainer={type: verl, gpus: 2}",
        "trainer.overrides.actor_rollout_ref.rollout.enforce_eager=true",
    ]
    commands = qrl_json("check", shop, *options, "--out", shop.parent / "a run")["commands"]
    assert list(commands) == [
        "warm start, item side",
        "warm start, query side",
        "stage 1, query side",
        "stage 2, item side",
    ]
    assert {
        "verl.trainer.main_ppo",
        "data.train_batch_size=4",
        "actor_rollout_ref.rollout.n=4",
        "actor_rollout_ref.rollout.enforce_eager=true",
        f'actor_rollout_ref.model.path="{shop.parent}/a run/stages/0/item/model"',
    } <= set(shlex.split(commands["stage 2, item side"]))
    assert "verl.trainer.main_ppo" in qrl("check", shop, *options).stdout


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["train.mini_batch_size=3"], "train.mini_batch_size: verl needs 3 to divide batch_size, 4"),
        (["train.batch_size=3", "train.group_size=3"], "train.batch_size: verl cannot share an update's 3 inputs of 3"),
        (["sides.item.warm_start.batch_size=5"], "warm_start.batch_size: verl cannot share 5 examples among 2 GPUs"),
        (["train.algorithm=ppo", "train.scale_advantages=false"], "train.scale_advantages"),
        (["trainer.overrides.data.train_batch_size=9"], "qrl sets data.train_batch_size itself"),
        (["trainer.nodes=2"], "need trainer.ray_address"),
        (["trainer.device=cpu"], "trainer.device: unknown key"),
    ],
)
def test_what_verl_cannot_honour_is_refused_by_name(shop, tiny, overrides, cause):
    assert cause in refusal("check", shop, f"model={tiny()}", "trainer={type: verl, gpus: 2}", *overrides)


@pytest.mark.parametrize(("override", "extra"), [("trainer=verl", "verl"), ("sampler=vllm", "vllm")])
def test_a_missing_extra_gives_its_install_command(shop, override, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)  # This makes the module unimportable, even where it is installed.
    assert f"pip install '.[{extra}]'" in refusal("train", shop, "--out", shop.parent / "run", override)
