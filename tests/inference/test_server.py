"""The HTTP server."""

import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from fastapi.testclient import TestClient

from qrl import load
from qrl.api import Record
from qrl.inference.server import make_app
from support.stub_model import StubModel


def test_the_server_batches_and_limits_requests(run, monkeypatch):
    model, sizes = load(run), []
    texts = [f"desk {n}" for n in range(32)]
    rewrite = model.rewrite_records
    monkeypatch.setattr(model, "rewrite_records", lambda records: sizes.append(len(records)) or rewrite(records))
    with TestClient(make_app(model), base_url="http://localhost") as client, ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda text: client.post("/rewrite", json={"inputs": [text]}).json(), texts)
        assert [reply["results"][0]["input"] for reply in replies] == texts and max(sizes) > 1
        bodies = [{}, {"text": " "}, {"text": "x" * 30_000}, {"inputs": ["x"] * 257}, {"text": "x" * 2_000_000}]
        assert [client.post("/rewrite", json=body).status_code for body in bodies] == [422, 422, 422, 422, 413]
        assert (
            client.get("/health").json()["status"] == "ok" and "/rewrite" in client.get("/openapi.json").json()["paths"]
        )
        assert client.get("/health", headers={"host": "example.org"}).status_code == 400


@pytest.fixture
def stub():
    model = StubModel()
    with TestClient(make_app(model), base_url="http://localhost") as client:
        yield model, lambda *inputs: client.post("/rewrite", json={"inputs": inputs})


def test_one_inputs_failure_stays_its_own(stub):
    model, post = stub
    sent = [["desk"], ["lamp", "crash", "unreadable", "rug"], ["outage"], ["sofa"]] * 4
    with ThreadPoolExecutor(len(sent)) as pool:
        replies = [reply.json()["results"] for reply in pool.map(lambda inputs: post(*inputs), sent)]
    assert max(model.batch_sizes) > 3, "requests should share a batch"
    assert [[result["input"] for result in results] for results in replies] == sent
    rewrites = [["DESK"], ["LAMP", None, None, "RUG"], [None], ["SOFA"]] * 4
    assert [[result["rewrite"] for result in results] for results in replies] == rewrites
    assert "ZeroDivisionError" in replies[1][1]["error"] and replies[2][0]["error"] == "the model's server failed"


def test_a_rewrite_that_is_not_valid_unicode_fails_no_other(stub):
    model, post = stub
    model.read = lambda text: Record(text, text.replace("?", "\ud800"))
    assert [result["rewrite"] for result in post("desk", "a?").json()["results"]] == ["DESK", "A\ud800"]


def test_an_invalid_input_is_named(stub):
    _, post = stub
    reply = post("desk", "")
    assert (reply.status_code, reply.json()["detail"]) == (422, "inputs[1]: an input is empty")


def test_a_model_that_fails_on_every_input_is_unavailable_until_it_recovers(stub):
    model, post = stub
    model.broken, model.batch_sizes = True, []
    assert (post(*"abcdefgh").status_code, model.batch_sizes) == (503, [8, 1])
    model.broken = False
    assert post("desk").json()["results"][0]["rewrite"] == "DESK"


def test_sigterm_finishes_whole_requests_and_drops_stalled_clients():
    command = [sys.executable, Path(__file__).parents[1] / "support/stub_model.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            port = next(int(found[1]) for line in server.stdout if (found := re.search(r"127.0.0.1:(\d+)", line)))
            with socket.create_connection(("127.0.0.1", port)) as stalled, ThreadPoolExecutor(1) as pool:
                stalled.sendall(b'POST /rewrite HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"te')
                slow = pool.submit(requests.post, f"http://127.0.0.1:{port}/rewrite", json={"text": "slow"})
                assert server.stdout.readline() == "rewriting slowly\n"
                server.terminate()
                assert server.wait(10) in (0, -signal.SIGTERM)
                assert slow.result().json()["results"][0]["rewrite"] == "SLOW"
            assert "Traceback" not in server.stdout.read()
        finally:
            server.kill()
