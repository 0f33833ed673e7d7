"""The samplers, on a real vLLM engine and its OpenAI-compatible server. `make test-vllm` runs these."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import requests
from huggingface_hub import snapshot_download

from qrl.api import Lengths, Prompt, Sampling, Truncated
from qrl_plugins.samplers.openai import OpenAI
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.samplers.vllm import Vllm
from support import SMOL

pytestmark = [pytest.mark.vllm, pytest.mark.usefixtures("offline")]

PROMPTS = [Prompt("What is the capital of {land}?", {"land": land}) for land in ("France", "Japan", "Italy")]
PROMPTS.append(Prompt("Tell a long story.", {}))
LENGTHS = Lengths(max_new_tokens=12)


@pytest.fixture
def model(monkeypatch):
    settings = {
        "NO_USAGE_STATS": "1",
        "HOST_IP": "127.0.0.1",
        "CPU_KVCACHE_SPACE": "1",
        "CPU_OMP_THREADS_BIND": "nobind",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"VLLM_{name}", value)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    return snapshot_download(SMOL, local_files_only=True, allow_patterns=["config.json"])


def greedy(sampler, model):
    complete = sampler.open(model, LENGTHS, Sampling())
    written = complete(PROMPTS, range(len(PROMPTS)))
    sampler.close(complete)
    return [(text, isinstance(text, Truncated)) for text in written]


def test_vllm_writes_what_torch_writes_and_frees_its_engine(model):
    written = greedy(Vllm(engine={"enforce_eager": True, "dtype": "float32"}), model)
    assert written == greedy(TorchSampler(precision="fp32"), model) and "Paris" in written[0][0] and written[-1][1]
    assert not [child for child in psutil.Process().children(recursive=True) if "EngineCore" in child.name()]


def test_an_openai_server_writes_what_torch_writes(model):
    options = [
        "--model",
        model,
        "--host=127.0.0.1",
        "--port=8431",
        "--enforce-eager",
        "--dtype=float32",
        "--max-model-len=512",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "vllm.entrypoints.openai.api_server", *options, "--served-model-name=smol"]
    )
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get("http://127.0.0.1:8431/health").raise_for_status()
                break
            time.sleep(1)
        sampler = OpenAI(base_url="http://127.0.0.1:8431/v1")
        assert greedy(sampler, model) == greedy(sampler, "smol") == greedy(TorchSampler(precision="fp32"), model)
    finally:
        server.terminate()
        server.wait()
