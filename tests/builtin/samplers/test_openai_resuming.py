"""The openai sampler pays for no answer twice, and returns none that other weights gave."""

import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import diskcache
import pytest

from qrl.api import Lengths, Outage, Prompt, Sampling
from qrl.runs.folder import Run
from qrl_plugins.samplers.openai import OpenAI, client
from support import answer, qrl, qrl_json, write_jsonl
from support.model_server import ModelServer, OpenAIServer, error, openai_card

PROMPTS = [Prompt("desk", {})] * 4
BUSY = error(429, "Rate limit reached")
# A process that a shell starts in the background would ignore SIGINT.
INTERRUPTIBLE_QRL = "import signal, qrl.cli; signal.signal(signal.SIGINT, signal.default_int_handler); qrl.cli.main()"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def held(cache):
    with diskcache.Cache(cache / "answers", disk=diskcache.JSONDisk) as store:
        return [store[key] for key in store]


def job(url, model="m", **options):
    sampler = OpenAI(base_url=url, rate=500, retries=0, **options)
    complete = sampler.open(model, Lengths(), Sampling())
    try:
        return complete(PROMPTS, range(len(PROMPTS)))
    finally:
        sampler.close(complete)


def interrupt(server, url, model="m", **options):
    """Run a job whose last request fails."""
    server.fail = lambda body: body["seed"] == len(PROMPTS) - 1 and BUSY
    with pytest.raises(Outage):
        job(url, model, **options)
    server.fail = lambda _: None


def times_paid(server):
    return Counter(json.dumps(body) for body in server.paid).values()


def fail_once(server, after, reply=BUSY):
    replies, lock = iter([None] * after + [reply]), threading.Lock()

    def fail(_):
        with lock:
            return next(replies, None)

    server.fail = fail


def sampler(url, chunk=256):
    return f"sampler={{type: openai, base_url: '{url}', rate: 500, retries: 0, chunk: {chunk}}}"


@pytest.fixture
def topics(reviews):
    """The recipe `reviews`, with twelve questions to evaluate."""
    pico = [{"P": f"migraine {n}", "I": "yoga", "C": "placebo", "O": "pain"} for n in range(12)]
    rows = [{"id": f"e{n}", "pico": fields, "publication_pmids": ["500"]} for n, fields in enumerate(pico)]
    write_jsonl(reviews.parent / "eval.jsonl", rows)
    return reviews


def yoga(_):
    return answer("yoga")


def test_answers_are_held_only_until_a_job_ends_well(serve, cache, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    url = serve(server := ModelServer()).url
    interrupt(server, url)
    assert len(held(cache)) == 3 and "sk-secret" not in repr(held(cache))
    assert job(url) == [f"seed {n}" for n in range(4)] and len(server.paid) == 4 and not held(cache)
    server.write = lambda _: "other weights"
    assert job(url) == ["other weights"] * 4


def test_an_open_sampler_returns_an_answer_once_and_holds_a_bounded_number(serve, cache, monkeypatch):
    monkeypatch.setattr(client, "MOST_HELD", 6)
    server = ModelServer()
    complete = OpenAI(base_url=serve(server).url, rate=500).open("m", Lengths(), Sampling())
    for first in (0, 0, 4):
        complete(PROMPTS, range(first, first + 4))
    assert (len(server.paid), len(held(cache))) == (12, 6)
    complete.close()


@pytest.mark.parametrize("cache_days", [0, 1])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"id": "m", "root": "org/first"}, {"root": "org/second"}),
        ({"id": "m:latest", "owned_by": "library", "created": 1}, {"created": 2}),
        ({"id": "any.gguf", "owned_by": "llamacpp", "meta": {"size": 1}}, {"meta": {"size": 2}}),
    ],
)
def test_answers_are_not_reused_once_the_server_lists_other_weights(serve, before, after, cache_days):
    url = serve(server := ModelServer(before)).url
    interrupt(server, url, cache_days=cache_days)
    server.cards, server.write = [before | after], lambda _: "new"
    assert job(url, cache_days=cache_days) == ["new"] * 4


def test_answers_are_not_reused_once_an_alias_has_moved(serve):
    url = serve(server := OpenAIServer(openai_card("gpt-4o"))).url
    interrupt(server, url, "gpt-4o")
    server.snapshot, server.write = "gpt-4o-2024-11-20", lambda _: "new"
    assert job(url, "gpt-4o") == ["new"] * 4 and len(server.paid) == 7


@pytest.mark.parametrize("by_folder", [False, True])
def test_answers_are_not_reused_once_a_folder_has_new_weights(serve, tiny, tmp_path, by_folder):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    url = serve(server := ModelServer({"id": "m"} if by_folder else {"id": "m", "root": str(folder)})).url
    model, options = (str(folder), {"served_as": {folder: "m"}}) if by_folder else ("m", {})
    interrupt(server, url, model, **options)
    (folder / "model.safetensors").write_bytes(b"trained further")
    server.write = lambda _: "new"
    assert job(url, model, **options) == ["new"] * 4


@pytest.mark.parametrize("reply", [BUSY, error(429, "No credit", type="insufficient_quota")])
def test_a_prompted_baseline_pays_once_though_a_request_fails(topics, serve, reply):
    server = OpenAIServer(openai_card("gpt-4o"), write=yoga)
    command = ["eval", topics, "--prompted", "model=gpt-4o", sampler(serve(server).url)]
    fail_once(server, 5, reply)
    assert reply[1]["error"]["message"] in qrl(*command).stderr and 5 <= len(server.paid) < 12
    for _ in range(2):
        assert qrl_json(*command)["systems"]["prompted"]["recall@100"] == 1
    assert list(times_paid(server)) == [1] * 12


def test_a_prompted_baseline_is_made_again_for_other_weights(topics, serve):
    server = ModelServer({"id": "m", "root": "org/first"}, write=yoga)
    command = ["eval", topics, "--prompted", "model=m", sampler(serve(server).url)]
    assert [qrl_json(*command)["systems"]["prompted"]["recall@100"] for _ in range(2)] == [1, 1]
    assert len(server.paid) == 12
    server.cards, server.write = [{"id": "m", "root": "org/second"}], lambda _: answer("asthma")
    assert qrl_json(*command)["systems"]["prompted"]["recall@100"] == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_prompted_baseline_pays_once_though_its_process_is_stopped(topics, serve, cache, stop):
    """The signal comes in the second chunk, with one request waiting for its retry and another in flight."""
    server, signalled = ModelServer(write=yoga), threading.Event()

    def fail(body):
        if "migraine 10" in str(body):
            return error(429, "Rate limit reached", {"Retry-After": 60})
        if "migraine 11" in str(body):
            signalled.wait(60)
            time.sleep(0.2)
            return BUSY if stop == signal.SIGKILL else None
        return None

    server.fail, loopback = fail, serve(server)
    command = ["eval", topics, "--prompted", "model=m", sampler(loopback.url, chunk=6), "sampler.retries=1"]
    with subprocess.Popen([sys.executable, "-c", INTERRUPTIBLE_QRL, *command]) as process:
        try:
            deadline = time.monotonic() + 60
            while sum(bool(request.json) for request in loopback.requests) < 12 or len(held(cache)) < 10:
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.05)
            process.send_signal(stop)
            signalled.set()
            assert process.wait(30) == (130 if stop == signal.SIGINT else -stop)
        finally:
            process.kill()
    server.fail = lambda _: None
    assert qrl_json(*command)["systems"]["prompted"]["recall@100"] == 1
    assert list(times_paid(server)) == [1] * 12


def test_training_pays_once_for_a_sampled_warm_start(shop, tiny, serve):
    out = shop.parent / "run"
    models = [tiny(), *(Run(out).model(stage, side) for stage in range(3) for side in ("query", "item"))]
    server = ModelServer(*({"id": str(model)} for model in models), write=lambda _: "desk, home")
    command = ["train", shop, "--out", out, f"model={tiny()}", sampler(serve(server).url), "train.steps=0"]
    command += ["sides.item.rewrites=null", "sides.item.warm_start={type: sampled, epochs: 1}"]
    fail_once(server, 5)
    assert "Rate limit reached" in qrl(*command).stderr and len(server.paid) == 11
    qrl_json(*command)
    assert set(times_paid(server)) == {1}


@pytest.mark.parametrize("name", ["rewrite", "export"])
def test_rewriting_and_exporting_pay_once(run, serve, name):
    best = Run(run).best()
    cards = [{"id": side, "root": str(Run(run).model_at(best, side))} for side in ("query", "item")]
    server = ModelServer(*cards, write=lambda _: "desk, home")
    (file := run.parent / "queries.txt").write_text("".join(f"stool {n}\n" for n in range(8)))
    # Another temperature makes every stored rewrite out of date.
    command = [name, run, *([file] if name == "rewrite" else []), sampler(serve(server).url), "sampling.temperature=1"]
    fail_once(server, 3)
    assert "Rate limit reached" in qrl(*command).stderr and len(server.paid) >= 7
    qrl_json(*command)
    assert list(times_paid(server)) == [1] * (8 if name == "rewrite" else 11 + 12)
