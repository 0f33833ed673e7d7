"""The share of a GPU that the `vllm` sampler asks for, with a stand-in for vLLM that keeps its arguments."""

import sys
from types import SimpleNamespace

import pytest

from qrl.api import Lengths, Sampling
from qrl_plugins.samplers.vllm import Vllm


@pytest.mark.parametrize(
    ("gpu_gb", "engine", "share"),
    [
        (80, {"enforce_eager": True}, 0.45),
        (80, {"gpu_memory_utilization": 0.8}, 0.8),
        (80, {"dtype": "float32"}, None),
        (16, {}, None),
        (0, {}, None),
    ],
)
def test_only_a_model_that_fits_well_is_held_to_a_part_of_the_gpu(tiny, monkeypatch, gpu_gb, engine, share):
    platform = SimpleNamespace(is_cuda=lambda: gpu_gb > 0, get_device_total_memory=lambda: gpu_gb * 10**9)
    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(LLM=lambda _, **options: options))
    monkeypatch.setitem(sys.modules, "vllm.platforms", SimpleNamespace(current_platform=platform))
    monkeypatch.setenv("VLLM_LOGGING_STREAM", "ext://sys.stderr")
    assert Vllm(engine=engine).open(tiny(), Lengths(), Sampling()).engine.get("gpu_memory_utilization") == share
