"""What can be checked of the verl trainer without verl."""

import importlib
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoConfig

from qrl.api import Lora
from qrl.recipe.loading import load_recipe
from qrl_plugins.trainers.verl import machines, trainer
from qrl_plugins.trainers.verl.config import VLLM_SHARE, can_fuse_head
from qrl_plugins.trainers.verl.memory import GB, GpuBudget
from support import qrl, qrl_json, refusal

ROOT = Path(__file__).parents[2]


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


def settings_of(command):
    return dict(argument.split("=", 1) for argument in shlex.split(command) if "=" in argument)


def test_a_warm_start_saves_four_times_and_the_critic_follows_the_micro_batch(shop, tiny):
    options = ["trainer={type: verl, gpus: 2, save_every: 1, micro_batch_tokens: 3000}", "train.algorithm=ppo"]
    commands = qrl_json("check", shop, f"model={tiny()}", *options, "sides.item.warm_start.epochs=50")["commands"]
    sft, rl = settings_of(commands["warm start, item side"]), settings_of(commands["stage 1, query side"])
    steps, every = int(sft["trainer.total_training_steps"]), int(sft["trainer.save_freq"])
    assert steps >= 50 and 3 * every < steps <= 4 * every
    assert rl["trainer.save_freq"] == "1" and rl["+critic.ppo_infer_max_token_len_per_gpu"] == "3000"


def test_an_adapter_on_the_head_is_not_fused_away():
    config = AutoConfig.for_model("qwen3")
    assert can_fuse_head(config, Lora()) and not can_fuse_head(config, Lora(modules=["q_proj", "lm_head"]))


@pytest.fixture
def refused(shop, tiny, monkeypatch):
    """Why `qrl train` does not start, on a machine that has verl and some GPUs."""

    def refuse(*overrides, gpus=0, python=(3, 12)):
        monkeypatch.setattr(trainer.Verl, "requires", {})
        monkeypatch.setattr(trainer, "sys", SimpleNamespace(version_info=python))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        cause = refusal("train", shop, "--out", shop.parent / "run", f"model={tiny()}", *overrides)
        assert not (shop.parent / "run").exists()
        return cause

    return refuse


def test_the_python_and_the_gpus_are_checked_before_any_work(refused, shop, tiny):
    eight = "trainer={type: verl, gpus: 8}"
    assert "needs Python 3.12, and this is 3.13" in refused(eight, gpus=8, python=(3, 13))
    assert "verl needs a GPU, and torch sees none" in refused("trainer=verl")
    assert "asks for 8, and torch sees 2. Add trainer.gpus=2" in refused(eight, gpus=2)
    result = qrl("check", shop, f"model={tiny()}", eight)
    assert result.exit_code == 0 and "verl.trainer.main_ppo" in result.stdout and "torch sees 2" in result.stderr


def test_each_node_of_a_cluster_needs_its_own_cpus(refused, monkeypatch):
    nodes = [{"CPU": 100}, {"CPU": 9, "GPU": 2}, {"CPU": 8, "GPU": 2}]
    monkeypatch.setattr(machines, "_cluster_nodes", lambda _: nodes)
    cause = refused("trainer={type: verl, ray_address: auto, nodes: 2, gpus: 2}")
    assert "reserves 9 CPUs on each node, and 1 of the cluster's nodes have that many" in cause


def test_a_run_that_cannot_fit_is_refused_with_a_setting_that_would(refused, shop, tiny):
    model = f"model={tiny(hidden_size=256, intermediate_size=65536, num_hidden_layers=1)}"
    options = [model, "trainer={type: verl, gpus: 1, gpu_memory_gb: 8}", "train.batch_size=64"]
    cause = refused(*options, gpus=1)
    advice = cause.partition("With ")[2].partition(", it needs")[0].split(" and ")
    assert "8.0 GB is available" in cause and advice[0].startswith("trainer.micro_batch_tokens=")
    before, after = (qrl_json("check", shop, *options, *more)["estimate"]["memory"] for more in ([], advice))
    assert after <= 8 * GB < before


@pytest.fixture
def paper(monkeypatch):
    """Each side's budget in a paper's recipe, with prompts about as short and as long as its data gives."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    models = importlib.import_module("random_models")

    def budgets(name, *overrides):
        topics = [f"data.{split}={models.DATA}/reviews/{split}.jsonl" for split in ("train", "eval")]
        recipe = load_recipe(name, ["trainer.gpu_memory_gb=80", *overrides, *topics * name.startswith("deep")])
        config = models.config_of(models.SHAPES[recipe.model])
        for side_name, side in recipe.sides.items():
            lengths = [25, 70] if (recipe.data.name, side_name) == ("wands", "query") else [150, 500]
            chat = SimpleNamespace(config=config, max_new_tokens=side.generator.max_new_tokens)
            yield GpuBudget("", chat, lengths, side.train, recipe.trainer)

    return budgets


@pytest.mark.parametrize("name", ["cogr-wands-1.7b", "cogr-wands-4b", "deepretrieval-pubmed", "deepretrieval-trials"])
def test_a_papers_recipe_fits_its_gpus_beside_vllm(paper, name):
    for budget in paper(name):
        counted, vllm = budget.footprint, budget.vllm_share() * 80 * GB
        weights_and_moments = 12 * counted.networks * counted.parameters / budget.options.gpus
        assert 2 * counted.parameters < vllm and weights_and_moments + vllm < budget.peak() <= 75 * GB


def test_advice_for_deepretrieval(paper):
    def advice(*overrides):
        return next(paper("deepretrieval-pubmed", *overrides)).advice()

    assert advice() is None and advice("trainer.gpus=1").startswith("With train.lora={}, it needs")
    assert advice(f"trainer.overrides.{VLLM_SHARE}=0.99").startswith(f"Lower {VLLM_SHARE}")
    assert advice("trainer.gpu_memory_gb=10") == "Use more nodes or a smaller model."
    assert advice("trainer.gpus=1", "trainer.overrides.critic.fsdp.optimizer_offload=true") is None
