"""Counting memory, choosing the limits that fit, and what a user is told when none do."""

import importlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM

from qrl.api import Lengths, Prompt, Sampling, Score, Training, TrainingError
from qrl.rl import Hardware, fit_job, reading
from qrl.rl.lm import network
from qrl.rl.lm.memory import Footprint
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.trainers.torch import TorchTrainer
from support import qrl, qrl_json, refusal
from support.reference import hardware, rl_job

GB = 10**9
LIMITS = frozenset({"micro_batch_tokens", "decode_rows", "gradient_checkpointing"})
GPU = Hardware(torch.device("cuda"), torch.bfloat16, 4096, 256, False, LIMITS)
PROMPTS = {str(key): Prompt("{text}", {"text": "desk lamp " * key}) for key in range(1, 9)}


@pytest.fixture
def paper(monkeypatch):
    """For a paper's recipe as it advises for one GPU, returns it with its model's config."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    models, recipes = map(importlib.import_module, ("random_models", "paper_recipes"))
    return lambda name: (recipe := recipes.on_one_gpu(name), models.config_of(models.SHAPES[recipe.model]))


def footprint(config, side, training=None):
    chat, training = (
        SimpleNamespace(config=config, max_new_tokens=side.generator.max_new_tokens),
        training or side.train,
    )
    return Footprint("", chat, side.generator.max_prompt_tokens, trains=True, lora=training.lora, training=training)


def limit_memory(monkeypatch, size):
    monkeypatch.setattr(Hardware, "available_memory", lambda _: size)


@pytest.mark.parametrize("name", ["cogr-wands-1.7b", "cogr-wands-4b", "deepretrieval-pubmed", "deepretrieval-trials"])
def test_a_papers_advice_for_one_gpu_fits_80_gb(paper, name):
    recipe, config = paper(name)
    assert recipe.trainer.name == "torch"
    for side in recipe.sides.values():
        counted = footprint(config, side)
        chosen = counted.fit(GPU, 80 * GB)
        assert counted.peak(chosen) <= 80 * GB and not chosen.gradient_checkpointing


@pytest.mark.parametrize("name", ["cogr-wands-4b", "deepretrieval-pubmed"])
def test_the_formula_for_activations_is_what_autograd_keeps_on_the_meta_device(paper, monkeypatch, name):
    recipe, config = paper(name)
    config.num_hidden_layers, config.layer_types, config.vocab_size = 2, config.layer_types[:2], 4096
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    monkeypatch.setattr(network, "load_model", lambda *_: model)

    def fused(query, key, value, mask, scale):
        """A GPU's kernel keeps no attention weights, where the meta device's would."""
        return torch.ops.aten._scaled_dot_product_efficient_attention(query, key, value, mask, True, scale=scale)[0]

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", fused)
    side, meta = recipe.sides["query"], replace(GPU, device=torch.device("meta"))
    trained, kept = network.Network("", meta, trains=True), {}
    prompt, completion = (side.generator.max_prompt_tokens, side.generator.max_new_tokens)

    def keep(tensor):
        storage = tensor.untyped_storage()
        kept[storage._cdata] = storage
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        trained.logprobs([((first,) * prompt, (1,) * completion) for first in range(4)])
    weights = {parameter.untyped_storage()._cdata for parameter in model.parameters()}
    counted = sum(storage.nbytes() for key, storage in kept.items() if key not in weights)
    formula = 4 * (prompt + completion) * footprint(config, side, Training()).activations(meta)
    assert formula == pytest.approx(counted, rel=0.1)


def test_less_memory_gives_smaller_limits_and_never_changes_one_that_was_set(paper):
    recipe, config = paper("cogr-wands-1.7b")
    counted = footprint(config, recipe.sides["item"])
    ample, *_, tight = chosen = [counted.fit(GPU, size * GB) for size in range(400, 34, -5)]
    assert (ample.micro_batch_tokens, ample.decode_rows, ample.gradient_checkpointing) == (8192, 2048, False)
    assert tight.gradient_checkpointing and tight.decode_rows < 64
    assert all(counted.peak(each) <= size * GB for each, size in zip(chosen, range(400, 34, -5), strict=True))
    fixed = counted.fit(replace(GPU, adjustable=frozenset({"decode_rows"})), 45 * GB)
    assert (fixed.micro_batch_tokens, fixed.gradient_checkpointing) == (4096, False)


def stage(model, folder, steps, events):
    return rl_job(
        model,
        Training(steps=steps, batch_size=8, group_size=4, learning_rate=1e-3),
        out=folder / f"model-{steps}",
        checkpoint=folder / "checkpoint.pt",
        lengths=Lengths(max_new_tokens=6),
        prompts=PROMPTS,
        score=lambda pairs: [Score(len(text)) for _, text in pairs],
        extendable=True,
        report=events.append,
    )


def test_a_resumed_stage_keeps_the_limits_that_it_began_with(tiny, tmp_path, monkeypatch):
    trainer, events, (whole, broken) = TorchTrainer(precision="fp32"), [], (tmp_path / "whole", tmp_path / "broken")
    whole.mkdir(), broken.mkdir()
    limit_memory(monkeypatch, 0)
    smallest = fit_job(stage(tiny(), whole, 2, events), trainer.hardware(None))
    assert smallest.micro_batch_tokens < 768
    trainer.train(stage(tiny(), whole, 2, events))
    trainer.train(stage(tiny(), broken, 1, events))
    limit_memory(monkeypatch, 100 * GB)
    assert fit_job(stage(tiny(), broken, 2, events), trainer.hardware(None)) == smallest
    trainer.train(stage(tiny(), broken, 2, events))
    assert len({(folder / "model-2/model.safetensors").read_bytes() for folder in (whole, broken)}) == 1
    assert not [event for event in events if event.phase == "note"]
    given = TorchTrainer(micro_batch_tokens=500).hardware(None)
    assert fit_job(stage(tiny(), broken, 3, events), given).micro_batch_tokens == 500


def test_a_resumed_stage_says_when_its_limits_no_longer_fit(tiny, tmp_path, monkeypatch):
    trainer, events = TorchTrainer(), []
    trainer.train(stage(tiny(), tmp_path, 1, events))
    limit_memory(monkeypatch, 0)
    assert fit_job(stage(tiny(), tmp_path, 2, events), trainer.hardware(None)).micro_batch_tokens < 768
    assert "Less memory is free" in events[-1].text


def test_a_run_that_cannot_fit_is_refused_with_the_setting_that_would(shop, tiny, monkeypatch):
    model = f"model={tiny(hidden_size=256, intermediate_size=2048)}"
    fixed = ["trainer.micro_batch_tokens=4096", "train.batch_size=64"]

    def refused(*overrides):
        return refusal("train", shop, "--out", shop.parent / "run", model, *overrides)

    def needs(*overrides):
        return qrl_json("check", shop, model, *overrides)["estimate"]["memory"]

    limit_memory(monkeypatch, 0)
    assert "Use a smaller model" in refused("train.lora={}")
    lora, full = needs("train.lora={}"), needs()
    limit_memory(monkeypatch, lora - 1)
    assert "Even with train.lora={}, it needs 0.7 GB. Use a smaller model" in refused()
    limit_memory(monkeypatch, lora)
    assert "With train.lora={}, it needs 0.7 GB" in refused()
    limit_memory(monkeypatch, full + 10**7)
    assert "With trainer.micro_batch_tokens left unset, it needs" in refused(*fixed)
    assert not (shop.parent / "run").exists()


def exhaust(*_, **__):
    torch.empty(2**60, dtype=torch.uint8)


def test_running_out_of_memory_names_the_settings_that_need_less(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(network.Network, "sample", exhaust)
    advice = "trainer.micro_batch_tokens=384 trainer.decode_rows=128 trainer.gradient_checkpointing=true"
    with pytest.raises(TrainingError, match=f"cpu ran out of memory.*{advice}"):
        TorchTrainer().train(stage(tiny(), tmp_path, 1, []))
    with pytest.raises(TrainingError, match=r"sampler\.decode_rows=4$"):
        TorchSampler(decode_rows=8).open(tiny(), Lengths(), Sampling())([PROMPTS["1"]], [0])
    with pytest.raises(RuntimeError, match="something else"), hardware().explaining_memory("trainer"):
        raise RuntimeError("something else")


def test_running_out_of_memory_elsewhere_is_no_traceback_and_blames_no_file(shop, monkeypatch):
    with pytest.raises(RuntimeError, match="allocate"), reading(shop, "Delete it"):
        exhaust()

    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr("qrl.cli.commands.check.check", fail)
    result = qrl("check", shop)
    assert result.exit_code == 1 and result.stderr.startswith("stopped: out of memory")
