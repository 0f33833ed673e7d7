"""The server's cache of repeats, and its metrics."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from qrl import load
from qrl.inference.repeats import ENTRY_BYTES, LIFE_SECONDS, Repeats
from qrl.inference.server import make_app
from support.stub_model import StubModel


def client_of(model, **options):
    return TestClient(make_app(model, **options), base_url="http://localhost")


def rewrites(client, *inputs):
    return [result["rewrite"] for result in client.post("/rewrite", json={"inputs": inputs}).json()["results"]]


def figures(client):
    """Each sample's value, by its name followed by its labels' values."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {" ".join([one.name, *one.labels.values()]): one.value for family in families for one in family.samples}


@pytest.mark.parametrize(("options", "batches"), [({}, [2, 1]), ({"cache_bytes": 0}, [2, 3, 1])])
def test_only_new_inputs_reach_the_model(options, batches):
    with client_of(model := StubModel(), **options) as client:
        model.batch_sizes.clear()
        assert rewrites(client, "desk", "lamp") == ["DESK", "LAMP"]
        assert rewrites(client, "lamp", "rug", "desk") == ["LAMP", "RUG", "DESK"]
        assert rewrites(client, "rug") == ["RUG"]
    assert model.batch_sizes == batches


def test_a_repeat_has_the_first_answer_and_fields_tell_inputs_apart(keywords_run):
    inputs = ["red desk", {"text": "red desk", "room": "study"}, '{"text": "red desk", "room": "study"}']
    model = load(keywords_run)
    with client_of(model) as client:
        first, again = ([client.post("/rewrite", json={"inputs": [one]}) for one in inputs] for _ in range(2))
        assert figures(client)["qrl_cache_hits_total"] == 3
    assert [reply.content for reply in first] == [reply.content for reply in again]
    assert [reply.json()["results"][0]["id"] for reply in again] == [result.id for result in model.rewrite(inputs)]


def test_failures_and_fallbacks_are_tried_again():
    with client_of(model := StubModel()) as client:
        assert rewrites(client, "outage", "unreadable", "garbled") == [None, None, "GARBLED"]
        model.broken = True
        assert client.post("/rewrite", json={"text": "desk"}).status_code == 503
        assert figures(client)["qrl_cache_entries"] == 0
        model.broken = False
        assert rewrites(client, "desk") == ["DESK"]


def test_a_repeat_is_answered_while_the_model_is_busy():
    model, busy, released = StubModel(), Event(), Event()
    with client_of(model) as client, ThreadPoolExecutor(1) as pool:
        rewrites(client, "desk")
        rewrite = model.rewrite_records
        model.rewrite_records = lambda records: busy.set() or (released.wait(60) and rewrite(records))
        waiting = pool.submit(rewrites, client, "lamp")
        assert busy.wait(60)
        assert rewrites(client, "desk") == ["DESK"] and figures(client)["qrl_queue_length"] == 1
        released.set()
        assert waiting.result() == ["LAMP"]


def test_the_least_recently_used_answers_make_room():
    repeats = Repeats(3 * (ENTRY_BYTES + 2))
    for key in "abca":
        repeats.keep(key, key.upper())
    repeats.get("b")
    repeats.keep("d", "D")
    repeats.keep("too long", "x" * 1000)
    assert [repeats.get(key) for key in ("a", "b", "c", "d", "too long")] == ["A", "B", None, "D", None]
    repeats.keep("long", "x" * 400)
    assert (len(repeats), repeats.bytes) == (1, ENTRY_BYTES + 404)


@pytest.mark.parametrize("length", [1, 300, 20_000])
def test_the_cache_takes_about_the_memory_that_it_is_given(length):
    tracemalloc.start()
    try:
        repeats = Repeats(1_000_000)
        for number in range(20_000):
            repeats.keep(str(number), str(number).ljust(length))
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 700_000 < taken < 1_100_000


def test_an_answer_expires(monkeypatch):
    repeats, now = Repeats(1000), 0
    monkeypatch.setattr("qrl.inference.repeats.monotonic", lambda: now)
    repeats.keep("a", "A")
    now = LIFE_SECONDS - 1
    assert repeats.get("a") == "A"
    now = LIFE_SECONDS
    assert repeats.get("a") is None


def test_the_metrics_count_what_happened_and_hold_no_text_of_a_client():
    with client_of(StubModel()) as client:
        rewrites(client, "secret", "garbled", "crash")
        rewrites(client, "secret")
        client.post("/rewrite", json={"secret": 1})
        client.post("/rewrite", json={"text": "secret" * 200_000})
        for number in range(3):
            client.get(f"/secret/{number}?q=secret")
        client.get("/health", headers={"host": "secret.example"})
        found, reply = figures(client), client.get("/metrics")
    assert "secret" not in reply.text and reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    counted = {name.partition(" ")[2]: count for name, count in found.items() if name.startswith("qrl_requests_total")}
    assert counted == {"/rewrite 200": 2, "/rewrite 422": 1, "/rewrite 413": 1, "other 404": 3, "/health 400": 1}
    names = "cache_hits_total", "cache_misses_total", "fallbacks_total", "failures_total", "cache_entries"
    assert [found[f"qrl_{name}"] for name in names] == [1, 3, 1, 1, 1]
    assert found["qrl_request_seconds_count /rewrite"] == 4 and found["process_resident_memory_bytes"] > 1e7
