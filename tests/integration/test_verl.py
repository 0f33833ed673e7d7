"""Stock verl trains a tiny model on the CPU. `make test-verl` sets up its environment and runs these."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

from qrl.rl import Chat
from support import qrl, qrl_json, read_jsonl, refusal, replace_text, steps, task_of, write_jsonl

pytestmark = [pytest.mark.verl, pytest.mark.usefixtures("offline")]

REWARD = """
import re
from qrl.api import Unscorable

def spelling(sample):
    text = re.sub("<[|][a-z_]+[|]>|[^a-z]", "", "".join(sample.rewrite))
    return Unscorable("down") if sample.record.id == "3" else sum(map(ord, text)) % 17 / 8
"""


@pytest.fixture
def command(shop, tiny, monkeypatch):
    """Makes the arguments of `qrl train`, for some ranks and overrides."""
    for name, value in {
        "VERL_USE_EXTERNAL_MODULES": "cpu_platform",
        "VERL_ENGINE_DEVICE": "cuda",  # This chooses the stock FSDP engine.
        "TORCHDYNAMO_DISABLE": 1,
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": 1,
        "HOME": shop.parent,
        "QRL_TEST_PROMPTS": shop.parent / "prompts.jsonl",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "verl_cpu"), prepend=os.pathsep)
    (shop.parent / "spelling.py").write_text(REWARD)
    replace_text(shop, "no/such-model", tiny(template="chatml"))
    replace_text(shop, "reward: f1", "reward: [f1, 'spelling.py:spelling']")
    replace_text(shop, "reward: marginal_f1", "reward: [marginal_f1, 'spelling.py:spelling']")

    def make(ranks, *overrides):
        ray = {
            "num_cpus": 16,
            "+num_gpus": ranks,
            "+_node_ip_address": "127.0.0.1",
            "+object_store_memory": 200_000_000,
        }
        on_cpu = {
            "trainer.device": "cpu",
            "trainer.rollout_data_dir": str(shop.parent / "received"),
            "trainer.v1.sampler.poll_interval": 0.1,
            "actor_rollout_ref.rollout.name": "cpu",
            "actor_rollout_ref.rollout.agent.num_workers": 1,
            "transfer_queue.backend.SimpleStorage.num_data_storage_units": 1,
            **{f"{'+' * key.count('+')}ray_kwargs.ray_init.{key.lstrip('+')}": value for key, value in ray.items()},
        }
        trainer = {
            "type": "verl",
            "gpus": ranks,
            "save_every": 1,
            "overrides": on_cpu,
            "sft_overrides": {"trainer.device": "cpu"},
        }
        untaught = [f"sides.{side}.warm_start=none" for side in ("query", "item")]
        return [
            "train",
            shop,
            "--out",
            shop.parent / "run",
            f"trainer={json.dumps(trainer)}",
            *untaught,
            "train.learning_rate=1e-2",
            *overrides,
        ]

    return make


def assert_moved(before, after):
    """By more than the merger's rounding to bf16."""
    old, new = (load_file(folder / "model/model.safetensors") for folder in (before, after))
    rounding = max((old[name].bfloat16().float() - old[name].float()).abs().max() for name in old)
    assert all(weight.isfinite().all() for weight in new.values())
    assert max((new[name].float() - old[name].float()).abs().max() for name in old) > max(2 * rounding, 0.005)


def assert_rewards_are_qrl_scores(run, stage):
    rows = [row for row in read_jsonl(run / "rollouts.jsonl") if row["stage"] == stage]
    scored = qrl_json("score", run, "--stage", stage, write_jsonl(run.parent / "again.jsonl", rows))
    assert [row["reward"] for row in scored] == [row["reward"] for row in rows] != []


def assert_verl_received_qrl_scores(run, stage):
    """Every sample of the last stage, from verl's own record.

    That drops control tokens, so the reward ignores them, and a sample may or may not have reached the token limit.
    """
    received = [row for path in (run.parent / "received").glob("*.jsonl") for row in read_jsonl(path)]
    generator = task_of(run / "recipe.yaml").recipe.sides["query"].generator

    def rewards(read):
        lines = [{"id": row["gts"], "completion": read(row["output"])} for row in received]
        scored = qrl_json("score", run, "--stage", stage, write_jsonl(run.parent / "again.jsonl", lines))
        return [pytest.approx(row["reward"] or 0, abs=1e-6) for row in scored]

    for row, stopped, cut_off in zip(received, rewards(str), rewards(generator.drop_unfinished), strict=True):
        assert row["score"] in (stopped, cut_off)
    assert len({row["score"] for row in received}) > 2 and "3" in {row["gts"] for row in received}


def ray_processes():
    alive = (
        process.info for process in psutil.process_iter(["cmdline", "status"]) if process.info["status"] != "zombie"
    )
    return [
        info["cmdline"]
        for info in alive
        if any("ray" in part.lower().split("/") or part.startswith("ray::") for part in info["cmdline"][:2])
    ]


def test_shortest_grpo_stage(command, shop):
    result = qrl(
        *command(
            1, "sides.item.frozen=true", "validation=2", "train.kl=0.01", "train.batch_size=6", "train.validate_every=1"
        )
    )
    assert result.exit_code == 0, result.stderr
    run = shop.parent / "run"
    assert_moved(run / "stages/0/query", run / "stages/1/query")
    assert_rewards_are_qrl_scores(run, 1)
    assert_verl_received_qrl_scores(run, 1)
    assert [(row["step"], row["unscorable"], row["grad_norm"] > 0) for row in steps(run)] == [
        (n, pytest.approx(1 / 6), True) for n in (1, 2)
    ]
    assert (
        sum(row["phase"] == "validation" and row["side"] == "query" for row in read_jsonl(run / "metrics.jsonl")) == 2
    )
    task = task_of(run / "recipe.yaml")
    generator = task.recipe.sides["query"].generator
    chat = Chat(task.recipe.model, generator)
    expected = {
        chat.encode(generator.render(query, "query")) for query in (*task.splits.train, *task.splits.validation)
    }
    assert set(map(tuple, read_jsonl(shop.parent / "prompts.jsonl"))) == expected
    assert qrl("report", run).exit_code == 0 and not ray_processes()


def test_a_warm_start_and_ppo_on_two_ranks(command, shop):
    taught = "sides.query.warm_start={epochs: 3, batch_size: 4, learning_rate: 1e-2}"
    result = qrl(
        *command(
            2, "sides.item.frozen=true", taught, "train.algorithm=ppo", "train.kl=0.001", "train.mini_batch_size=2"
        )
    )
    assert result.exit_code == 0, result.stderr
    run = shop.parent / "run"
    losses = [row["loss"] for row in read_jsonl(run / "metrics.jsonl") if row["phase"] == "sft"]
    assert len(losses) == 6 and losses[-1] < losses[0]
    assert_moved(run / "stages/0/query", run / "stages/1/query")
    assert_verl_received_qrl_scores(run, 1)
    assert all(row["value_loss"] > 0 for row in steps(run)) and not ray_processes()


def test_two_sides_for_two_rounds_resume_after_a_kill(command, shop):
    arguments, run = command(1, "rounds=2", "train.steps=3"), shop.parent / "run"
    process = subprocess.Popen([sys.executable, "-m", "qrl", *map(str, arguments)])
    while not ((run / "metrics.jsonl").exists() and any(row["stage"] == 2 for row in steps(run))):
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    done = steps(run)
    assert not (run / "stages/2/stage.json").exists()
    for _ in range(60):
        if ray_processes():
            time.sleep(1)
    assert not ray_processes()

    result = qrl(*arguments)
    assert result.exit_code == 0, result.stderr
    assert steps(run)[: len(done)] == done and steps(run)[-1]["stage"] == 4
    assert len({(row["stage"], row["step"]) for row in steps(run)}) == len(steps(run)) >= 11
    for stage in (1, 2, 3, 4):
        assert_rewards_are_qrl_scores(run, stage)
    assert_verl_received_qrl_scores(run, 4)
    assert_moved(run / "stages/0/query", run / "stages/3/query")
    assert_moved(run / "stages/2/item", run / "stages/4/item")


def test_lora_on_an_existing_cluster(command, shop, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray = Path(sys.executable).with_name("ray")
    head = ["--head", "--block", "--port=6399", "--node-ip-address=127.0.0.1", "--num-cpus=16", "--num-gpus=1"]
    cluster = subprocess.Popen(
        [ray, "start", *head, "--include-dashboard=false", "--disable-usage-stats", "--object-store-memory=200000000"]
    )
    try:
        arguments = command(
            1,
            "sides.item.frozen=true",
            "train.lora={rank: 4}",
            "sides.query.warm_start={epochs: 1, batch_size: 4, learning_rate: 1e-2}",
        )
        trainer = json.loads(arguments[4].partition("=")[2]) | {"ray_address": "127.0.0.1:6399", "host": "127.0.0.1"}
        trainer["overrides"] = {key: value for key, value in trainer["overrides"].items() if "ray_init" not in key}
        trainer["overrides"]["actor_rollout_ref.model.lora.merge"] = True  # The test's rollout takes whole weights.
        arguments[4] = f"trainer={json.dumps(trainer)}"
        result = qrl(*arguments)
        assert result.exit_code == 0, result.stderr
        assert_moved(shop.parent / "run/stages/0/query", shop.parent / "run/stages/1/query")
        assert cluster.poll() is None and len(steps(shop.parent / "run")) == 2
    finally:
        cluster.terminate()
        cluster.wait()


def test_a_failure_shows_its_cause_and_keeps_the_finished_stage(command, shop):
    assert "clip_raito" in refusal(*command(1, "trainer.overrides.actor_rollout_ref.actor.clip_raito=1"))
    result = qrl(
        *command(
            1,
            "trainer.overrides.actor_rollout_ref.actor.ppo_micro_batch_size=3",
            "trainer.overrides.actor_rollout_ref.actor.use_dynamic_bsz=false",
            "trainer.overrides.actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu=2",
        )
    )
    assert result.exit_code == 1 and "verl failed" in result.stderr and "ppo_micro_batch_size" in result.stderr
    assert (shop.parent / "run/stages/0/stage.json").exists() and not ray_processes()


@pytest.mark.parametrize(("scale", "expected"), [(False, [1, 0, -1, -2, 2]), (True, [1.5, 0, -1.5, -0.5, 0.5])])
def test_advantages_skip_unscorable_samples_and_keep_the_weights(monkeypatch, scale, expected):
    from types import SimpleNamespace

    from qrl_plugins.trainers.verl import workers

    monkeypatch.setenv(workers.ENDPOINT_VARIABLE, "unused")
    monkeypatch.setattr(workers, "ask_once", lambda *_: {"a": 1.5, "b": 0.5})
    rewards = torch.tensor([[0, 5.0], [0, 0], [3, 0], [0, 0], [0, 4]])
    mask = torch.tensor([[1, 1], [0, 0], [1, 0], [1, 1], [1, 1]])
    advantages, _ = workers.grpo(rewards, mask, list("aaabb"), SimpleNamespace(norm_adv_by_std_in_grpo=scale))
    spread = 2**0.5 if scale else 1
    torch.testing.assert_close(advantages, torch.tensor(expected)[:, None] * mask / spread, atol=1e-3, rtol=0)
