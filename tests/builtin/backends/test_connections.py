"""What all services share: the deadline, closing, and keeping secrets and errors out of messages and the cache."""

import json
import runpy
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from qrl import testing
from qrl.api import Hits, Outage, Record, Request, Retry, Sample, Service, UserError
from qrl_plugins.backends.clinicaltrials import ClinicalTrials
from qrl_plugins.backends.opensearch import OpenSearch
from qrl_plugins.backends.pubmed import PubMed
from support.loopback import drip, in_turn

REQUESTS = [Request(Record("q", "desk"), f"desk{n}") for n in range(3)]
NO_HITS = {
    "esearchresult": {"count": "0", "idlist": []},
    "studies": [],
    **{"timed_out": False, "_shards": {"failed": 0}, "hits": {"total": {"value": 0}, "hits": []}},
}
DRIPS = {
    "headers": drip(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"),
    "body": drip(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b" "),
    "chunks": drip(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n"),
    "body without a length": drip(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(NO_HITS).encode(), b" "),
}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=[PubMed, ClinicalTrials, OpenSearch])
def open_backend(request, tmp_path):
    (template := tmp_path / "search.json").write_text('{"query": {"match": {"title": "{{query}}"}}}')

    def opened(server, **options):
        cluster = {"url": server.url, "index": "shop", "template": template}
        address = cluster if request.param is OpenSearch else {"base_url": server.url}
        return closing(request.param(**address, rate=500, retries=0, **options).open(testing.CORPUS))

    return opened


@pytest.mark.parametrize("part", DRIPS)
def test_an_answer_that_drips_ends_at_the_timeout(open_backend, serve, part):
    with open_backend(serve(DRIPS[part]), timeout=0.1) as search:
        started = time.monotonic()
        (failed,) = search(REQUESTS[:1])
    assert "timed out after 0.1 s" in failed.reason and time.monotonic() - started < 2.5


def test_each_request_on_a_kept_connection_has_its_own_deadline(serve):
    server = serve(lambda _: {"ok": True})
    with Service(server.url, rate=500, timeout=0.3) as service:
        service.ask_json("GET")
        connections = set(server.open_connections)
        time.sleep(0.35)
        assert service.ask_json("GET") == {"ok": True} and server.open_connections == connections


def test_closing_a_backend_releases_its_connections_and_its_cache(open_backend, serve, tmp_path):
    server = serve(lambda _: NO_HITS)
    with open_backend(server, cache_days=1) as search:
        assert [hits.total for hits in search(REQUESTS)] == [0, 0, 0]
        # SQLite keeps its write-ahead log for as long as any connection to the cache is open.
        assert server.open_connections and list(tmp_path.rglob("*-wal"))
    deadline = time.monotonic() + 5
    while server.open_connections and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not server.open_connections and not list(tmp_path.rglob("*-wal"))


def test_an_error_inside_a_200_is_not_cached_or_quoted_with_its_secret(serve):
    secret = 'p"ä ss/<'
    server = serve(in_turn({"error": {"message": f"no quota for {secret}"}}, {"value": 1}))
    with Service(server.url, [secret], rate=500, retries=0) as service:
        with pytest.raises(Outage, match=r'no quota for \[secret\]"'):
            service.post_json({})
        assert [service.post_json({}), service.post_json({}), len(server.requests)] == [{"value": 1}, {"value": 1}, 2]


def test_messages_leave_out_a_token_in_the_address(serve):
    url = serve(in_turn((400, "no"), (503, ""))).url.replace("//", "//TOKEN@") + "/v1?key=TOKEN"
    with Service(url, rate=500, retries=0) as service:
        for kind in (UserError, Outage):
            with pytest.raises(kind, match="/v1") as raised:
                service.post_json({})
            assert "TOKEN" not in str(raised.value)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, 0.25),
        ({"retry-after-ms": "soon", "Retry-After": "1.5"}, 1.5),
        ({"retry-after-ms": "-5"}, 0),
        ({"Retry-After": "nan"}, 0),
        ({"Retry-After": "inf"}, 60),
    ],
)
def test_a_throttle_says_how_long_to_wait_and_why(serve, headers, wait):
    server = serve(lambda _: (429, "slow down,\nsk-secret", headers))
    with Service(server.url, ["sk-secret"], rate=500) as service, pytest.raises(Retry) as raised:
        service.ask_json("GET")
    assert (str(raised.value), raised.value.wait) == ("HTTP 429 slow down, [secret]", wait)


def test_a_batch_that_fails_keeps_the_answers_in_flight_and_retries_no_more(serve):
    arrived = threading.Barrier(3, timeout=10)

    def respond(request):
        arrived.wait()
        time.sleep(0.2 if request.json == "slow" else 0)
        return {"slow": {"value": 1}, "busy": (429, "", {"Retry-After": 30}), "bad": (400, "no")}[request.json]

    server, started = serve(respond), time.monotonic()
    with Service(server.url, rate=500) as service:

        def fetch(call):
            return service.retrying(lambda: service.ask_json("POST", json=call))

        with pytest.raises(UserError, match="400: no"):
            service.map(fetch, ["slow", "busy", "bad"])
        assert service.map(fetch, ["slow"]) == [{"value": 1}]
    assert len(server.requests) == 3 and time.monotonic() - started < 15


def test_a_cache_that_cannot_be_written_is_only_a_warning(serve, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the way")
    with Service(serve(lambda _: {"value": 1}).url, rate=500) as service:
        assert [service.post_json(n) for n in range(2)] == [{"value": 1}] * 2
    assert caplog.text.count("cannot keep answers") == 1


def test_the_example_judge_caches_verdicts_and_nothing_else(serve):
    judge = runpy.run_path(Path(__file__).parents[3] / "plugins/judge/qrl_judge.py")["judge"]
    replies = [{"choices": [{"message": {"content": content}}]} for content in (None, "Yes.")]
    server, sample = serve(in_turn(*replies)), Sample(Record("q", "desk"), "desk", Hits(["1"]), {})
    assert [judge(sample, server.url, "m", k=2, rate=500) for _ in range(2)] == [0.5, 0.5]
    assert len(server.requests) == 2
