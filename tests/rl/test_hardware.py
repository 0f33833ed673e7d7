"""What is done for a GPU, as far as a machine without one can show."""

import sys
from types import SimpleNamespace

import pytest
import torch

from qrl.api import Lengths, Sampling, UserError
from qrl.rl import choose_hardware
from qrl_plugins.samplers.vllm import Vllm
from qrl_plugins.trainers.torch import TorchTrainer


def test_choosing_cuda_switches_cudnns_attention_off(monkeypatch, request):
    request.addfinalizer(lambda: torch.backends.cuda.enable_cudnn_sdp(True))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    torch.backends.cuda.enable_cudnn_sdp(True)
    choose_hardware("cpu")
    assert torch.backends.cuda.cudnn_sdp_enabled()
    choose_hardware("cuda", "bf16")
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_mps_is_used_only_if_it_is_named_and_there(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UserError, match="no Apple GPU"):
        TorchTrainer(device="mps").hardware()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert str(TorchTrainer(device="mps").hardware()) == "mps in float32"
    assert TorchTrainer().hardware().device.type != "mps"


def test_the_cache_of_the_gpu_is_emptied_before_vllm_starts(tiny, monkeypatch):
    calls = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: calls.append("empty"))
    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(LLM=lambda *_, **__: calls.append("start")))
    platform = SimpleNamespace(is_cuda=lambda: False)
    monkeypatch.setitem(sys.modules, "vllm.platforms", SimpleNamespace(current_platform=platform))
    monkeypatch.setenv("VLLM_LOGGING_STREAM", "ext://sys.stderr")
    Vllm().open(tiny(), Lengths(), Sampling())
    assert calls == ["empty", "start"]
