"""Stock verl trains a tiny model on the CPU. `make test-verl` sets up its environment and runs these."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM

from qrl.rl import Chat
from qrl_plugins.trainers.verl import machines
from qrl_plugins.trainers.verl.config import PLAIN_HEADS, can_fuse_head
from qrl_plugins.trainers.verl.machines import cpus_needed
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
        ray = {"num_gpus": ranks, "_node_ip_address": "127.0.0.1", "object_store_memory": 200_000_000}
        on_cpu = {
            "trainer.device": "cpu",
            "trainer.rollout_data_dir": str(shop.parent / "received"),
            "actor_rollout_ref.rollout.name": "cpu",
            **{f"+ray_kwargs.ray_init.{key}": value for key, value in ray.items()},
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


def largest_change(before, after):
    old, new = (load_file(Path(folder, "model.safetensors")) for folder in (before, after))
    assert all(weight.isfinite().all() for weight in new.values())
    return max((new[name] - old[name]).abs().max() for name in old)


def assert_moved(before, after):
    assert largest_change(before / "model", after / "model") > 0.005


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


def test_a_warm_start_and_ppo_on_two_ranks(command, shop, tiny):
    model = tiny("qwen2", "chatml", tie_word_embeddings=True)  # The papers' models have one matrix for both ends.
    taught = "sides.query.warm_start={epochs: 3, batch_size: 4, learning_rate: 1e-2}"
    ppo = ["train.algorithm=ppo", "train.kl=0.001", "train.mini_batch_size=2"]
    result = qrl(*command(2, f"model={model}", "sides.item.frozen=true", taught, *ppo))
    assert result.exit_code == 0, result.stderr
    run = shop.parent / "run"
    losses = [row["loss"] for row in read_jsonl(run / "metrics.jsonl") if row["phase"] == "sft"]
    assert len(losses) == 6 and losses[-1] < losses[0]
    assert_moved(run / "stages/0/query", run / "stages/1/query")
    assert_verl_received_qrl_scores(run, 1)
    assert all(row["value_loss"] > 0 for row in steps(run)) and not ray_processes()


def test_changes_below_bf16s_rounding_survive_each_stage_of_a_model_with_an_unfused_head(command, shop, tiny):
    base, run = tiny("gemma2", "chatml"), shop.parent / "run"
    taught = "sides.query.warm_start={epochs: 1, batch_size: 4, learning_rate: 1e-6}"
    result = qrl(*command(1, f"model={base}", "sides.item.frozen=true", taught, "train.learning_rate=1e-6"))
    assert result.exit_code == 0, result.stderr
    warm, trained = (run / f"stages/{stage}/query/model" for stage in (0, 1))
    # Rounding to bf16, in loading or in merging, would move these weights by about 1e-3.
    assert 5e-7 < largest_change(base, warm) < 1e-5 and 5e-7 < largest_change(warm, trained) < 1e-5
    assert AutoModelForCausalLM.from_pretrained(trained).dtype == torch.float32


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


@contextmanager
def cluster(monkeypatch, cpus):
    """A Ray cluster of one node with one GPU."""
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray = Path(sys.executable).with_name("ray")
    head = ["--head", "--block", "--port=6399", "--node-ip-address=127.0.0.1", f"--num-cpus={cpus}", "--num-gpus=1"]
    process = subprocess.Popen(
        [ray, "start", *head, "--include-dashboard=false", "--disable-usage-stats", "--object-store-memory=200000000"]
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def on_cluster(arguments):
    trainer = json.loads(arguments[4].partition("=")[2]) | {"ray_address": "127.0.0.1:6399", "host": "127.0.0.1"}
    trainer["overrides"] = {key: value for key, value in trainer["overrides"].items() if "ray_init" not in key}
    trainer["overrides"]["actor_rollout_ref.model.lora.merge"] = True  # The test's rollout takes whole weights.
    return [*arguments[:4], f"trainer={json.dumps(trainer)}", *arguments[5:]]


def test_lora_on_an_existing_cluster_with_the_fewest_cpus(command, shop, monkeypatch):
    taught = "sides.query.warm_start={epochs: 1, batch_size: 4, learning_rate: 1e-2}"
    with cluster(monkeypatch, cpus_needed(1)) as process:
        result = qrl(*on_cluster(command(1, "sides.item.frozen=true", "train.lora={rank: 4}", taught)))
        assert result.exit_code == 0, result.stderr
        assert_moved(shop.parent / "run/stages/0/query", shop.parent / "run/stages/1/query")
        assert process.poll() is None and len(steps(shop.parent / "run")) == 2


def test_a_cluster_that_is_too_small_is_refused_before_any_work(command, shop, monkeypatch):
    with cluster(monkeypatch, cpus_needed(1) - 1):
        assert "ray start --num-cpus=6" in refusal(*on_cluster(command(1)))
        assert "0 of the cluster's nodes have that many GPUs" in refusal(*on_cluster(command(2)))
    assert not (shop.parent / "run").exists()


def test_a_silent_cluster_is_given_up_on(command, monkeypatch):
    monkeypatch.setattr(machines, "CLUSTER_SECONDS", 5)
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"no cluster answered at {address}" in refusal(*command(1, f"trainer.ray_address={address}"))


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
    from qrl_plugins.trainers.verl import workers

    monkeypatch.setenv(workers.ENDPOINT_VARIABLE, "unused")
    monkeypatch.setattr(workers, "ask_once", lambda *_: {"a": 1.5, "b": 0.5})
    rewards = torch.tensor([[0, 5.0], [0, 0], [3, 0], [0, 0], [0, 4]])
    mask = torch.tensor([[1, 1], [0, 0], [1, 0], [1, 1], [1, 1]])
    advantages, _ = workers.grpo(rewards, mask, list("aaabb"), SimpleNamespace(norm_adv_by_std_in_grpo=scale))
    spread = 2**0.5 if scale else 1
    torch.testing.assert_close(advantages, torch.tensor(expected)[:, None] * mask / spread, atol=1e-3, rtol=0)


@pytest.mark.parametrize("architecture", [*PLAIN_HEADS, "gemma2", "cohere", "phi"])
def test_the_head_is_fused_only_where_that_gives_the_models_own_logprobs(tiny, architecture):
    from verl.models.transformers.dense_common import forward_with_torch_backend

    experts = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16} if "moe" in architecture else {}
    folder = tiny(architecture, "chatml", **experts)
    model, tokens = AutoModelForCausalLM.from_pretrained(folder), torch.arange(10, 26).view(2, 8)
    if model.lm_head.bias is not None:
        torch.nn.init.normal_(model.lm_head.bias)
    expected = model(tokens).logits[:, :-1].log_softmax(-1).gather(-1, tokens[:, 1:, None])[..., 0]
    fused = forward_with_torch_backend(model, tokens).log_probs[:, :-1]
    assert ((fused - expected).abs().max() < 1e-5) == can_fuse_head(AutoConfig.from_pretrained(folder), None)


def test_an_unfused_head_takes_one_softmax_for_each_chunk_of_tokens():
    from verl.utils import torch_functional

    from qrl_plugins.trainers.verl import patches  # noqa: F401

    logits, labels = torch.randn(2, 2500, 16, dtype=torch.bfloat16, requires_grad=True), torch.randint(16, (5000,))
    with torch.profiler.profile(record_shapes=True) as profile:
        logprobs = torch_functional.logprobs_from_logits(logits.flatten(0, 1), labels)
        entropy = torch_functional.entropy_from_logits(logits)
    softmaxes = [event for event in profile.events() if event.name in ("aten::_softmax", "aten::_log_softmax")]
    assert Counter(event.input_shapes[0][0] for event in softmaxes) == {2048: 4, 904: 2}
    exact = torch.distributions.Categorical(logits=logits.float())
    expected = exact.log_prob(labels.view(2, -1)).flatten()
    torch.testing.assert_close((logprobs, entropy), (expected, exact.entropy()))
    torch.testing.assert_close(*(torch.autograd.grad(values.sum(), logits) for values in (logprobs, expected)))


def test_prompts_take_turns_to_fill_the_last_batch(tmp_path):
    import pyarrow
    from pyarrow import parquet

    from qrl_plugins.trainers.verl.workers import Prompts

    def ids(validation, epochs):
        rows = [{"id": str(number), "validation": validation} for number in range(5)]
        parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "rows")
        prompts = Prompts(data_files=tmp_path / "rows", config=SimpleNamespace(train_batch_size=4, seed=0))
        return Counter(prompts[index]["qrl"]["id"] for _ in range(epochs) for index in range(len(prompts)))

    assert ids(validation=False, epochs=5) == dict.fromkeys("01234", 8)
    assert ids(validation=True, epochs=1) == dict.fromkeys("01234", 1)
