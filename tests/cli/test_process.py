"""What a command does to the process that it owns, and what it releases before it ends."""

import sys

import pytest

import qrl.rl
from qrl import cli
from qrl.api import Lengths, Sampling, Service
from qrl_plugins.samplers.torch import TorchSampler
from support import answer, qrl_json

LAZY_BACKEND = """
from qrl import api

class Lazy(api.Backend):
    name = "lazy"
    languages = ("boolean",)

    def open(self, corpus):
        index = ["500"]

        class Found(api.Hits):
            ids = property(lambda self: list(index))

        class Search:
            close = index.clear

            def __call__(self, requests):
                return [Found(total=1) for _ in requests]

        return Search()
"""


def test_only_the_program_lets_a_model_on_a_cpu_tune_the_allocator(monkeypatch):
    calls = []
    monkeypatch.setenv("QRL_KEEP_FREED_MEMORY", "")  # This makes pytest undo what `main` sets.
    monkeypatch.delenv("QRL_KEEP_FREED_MEMORY")
    monkeypatch.setitem(vars(qrl.rl), "keep_freed_memory", lambda: calls.append("tuned"))
    monkeypatch.setitem(vars(qrl.rl), "open_sampler", lambda *_: calls.append("loaded"))
    monkeypatch.setattr(sys, "argv", ["qrl", "--help"])
    TorchSampler(device="cpu").open("model", Lengths(), Sampling())
    with pytest.raises(SystemExit):
        cli.main()
    assert calls == ["loaded"]
    TorchSampler(device="cpu").open("model", Lengths(), Sampling())
    assert calls == ["loaded", "tuned", "loaded"]


def test_the_openai_sampler_closes_its_service(reviews, serve, monkeypatch):
    closed = []
    monkeypatch.setattr(Service, "close", lambda service: closed.append(service.url))
    server = serve(lambda _: {"choices": [{"message": {"content": answer("yoga")}}]})
    qrl_json(
        "eval", reviews, "--prompted", "model=any", f"sampler={{type: openai, base_url: '{server.url}', rate: 500}}"
    )
    assert closed == [f"{server.url}/{route}" for route in ("models", "models", "chat/completions")]


def test_search_reads_its_hits_before_it_closes_the_backend(reviews):
    (file := reviews.parent / "lazy.py").write_text(LAZY_BACKEND)
    assert qrl_json("search", reviews, "yoga", f"backend={file}:Lazy") == {"total": 1, "ids": ["500"]}
