"""PubMed and ClinicalTrials.gov, as loopback servers that replay their answers and their faults."""

import json
import subprocess
import sys
import time
from itertools import pairwise

import diskcache
import pytest

from qrl import testing
from qrl.api import Record, Request, TrainingError, Unscorable, cache_folder, digest
from qrl_plugins.backends.clinicaltrials import ClinicalTrials
from qrl_plugins.backends.pubmed import PubMed
from support import answer, qrl, qrl_json, refusal, rewards, steps, train, weights, write_jsonl
from support.loopback import in_turn

KEY = "0123456789abcdef"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NCBI_API_KEY", KEY)
    monkeypatch.setenv("NCBI_EMAIL", "me@example.org")


def esearch(*ids):
    return {"esearchresult": {"count": str(len(ids)), "idlist": list(ids)}}


def studies(*ids, **more):
    return {"studies": [{"protocolSection": {"identificationModule": {"nctId": key}}} for key in ids], **more}


def backend(server, kind="pubmed", **options):
    return "backend=" + json.dumps(
        {"type": kind, "base_url": server.url, "rate": 500, "backoff": 0, "retries": 2, **options}
    )


def test_one_request_for_each_distinct_query_and_none_twice(reviews, serve):
    server = serve(lambda _: esearch("500", "1000"))
    pairs = [("old", answer(text)) for text in ("a or b and c", "(a OR b) AND c", "x&retmax=1&db=y", "((")]
    for _ in range(2):
        assert rewards(reviews, "query", pairs, backend(server, k=50)) == [6, 6, 6, -2.5]
    assert sorted(sent.form["term"] for sent in server.requests) == ["(a OR b) AND c", "x AND retmax=1 AND db=y"]
    for request in server.requests:
        assert (request.method, request.path, len(request.pairs)) == ("POST", "/esearch.fcgi", len(request.form))
        assert request.form | {"term": ""} == {
            **{"db": "pubmed", "term": "", "retmode": "json", "retmax": "50", "tool": "qrl", "email": "me@example.org"},
            **{"api_key": KEY, "datetype": "pdat", "mindate": "1970/01/01", "maxdate": "2010/01/31"},
        }
    for changed in (
        {"k": 51},
        {"k": 50, "sort": "relevance"},
        {"k": 50, "dates": False},
        {"k": 50, "cache_days": 1e-9},
    ):
        server.requests.clear()
        rewards(reviews, "query", pairs[:1], backend(server, **changed))
        assert len(server.requests) == 1


THROTTLED = {"error": "API rate limit exceeded", "api-key": KEY, "count": "11", "limit": "10"}
FAULTS = {
    "429": (429, THROTTLED),
    "throttled in a 200": THROTTLED,
    "503": (503, f"down for {KEY}"),
    "403": (403, ""),
    "redirect": (307, "", {"Location": "/elsewhere"}),
    "cut off": (200, '{"esearchresult": {"cou', {"Content-Length": 500}),
    "html": "<html>Maintenance</html>",
    "wrong shape": "[]",
    "400 from a proxy": (400, f"<html><h1>400 Bad Request</h1>Error parsing query string api_key={KEY}</html>"),
    "400 without a body": (400, ""),
    "400 from a failing backend": (400, {"esearchresult": {"ERROR": "Search Backend failed: no address"}}),
    "400 from a gateway": (400, {"error": "upstream connect error"}),
    "413 for a short query": (413, "too large"),
    "414 for a short query": (414, "too long"),
    "an error beside no hits": {"error": "shards are down", **esearch(), **studies()},
    "hits counted but not listed": {"esearchresult": {"count": "7", "idlist": []}, **studies(totalCount=7)},
    "text in place of a list": {"esearchresult": {"count": "0", "idlist": ""}, "studies": ""},
    "error with a raw newline": f'{{"esearchresult": {{"ERROR": "Search Backend failed:\n{KEY}"}}}}',
}


@pytest.mark.parametrize("service", [PubMed, ClinicalTrials])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_unscorable_and_never_cached(serve, service, fault):
    server, requests = serve(lambda _: FAULTS[fault]), [Request(Record("q", ""), "yoga")]
    search = service(base_url=server.url, rate=500, retries=1, backoff=0).open(testing.CORPUS)
    (failed,) = search(requests)
    assert isinstance(failed, Unscorable) and KEY not in failed.reason
    server.respond = lambda _: esearch("1") | studies("1")
    assert search(requests)[0].ids == ["1"]


@pytest.mark.parametrize("kind", ["pubmed", "clinicaltrials"])
def test_a_fault_is_retried_and_gets_no_reward(reviews, serve, kind):
    server = serve(in_turn(*[FAULTS["400 from a proxy"]] * 5, esearch("1000") | studies("1000")))
    file = write_jsonl(reviews.parent / "lines.jsonl", [{"id": "new", "completion": answer("yoga")}])
    (failed,), (recovered,) = (qrl_json("score", reviews, file, backend(server, kind)) for _ in range(2))
    assert (failed["reward"], recovered["reward"], len(server.requests)) == (None, 6, 6)


def test_a_time_out_is_unscorable_and_retry_after_is_obeyed(reviews, serve):
    slow = serve(lambda _: time.sleep(0.3) or esearch())
    assert rewards(reviews, "query", [("new", answer("a"))], backend(slow, timeout=0.05)) == [None]
    busy = serve(in_turn((429, "", {"Retry-After": 1}), esearch()))
    rewards(reviews, "query", [("new", answer("a"))], backend(busy))
    assert busy.requests[1].at - busy.requests[0].at >= 1


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("pubmed", (400, {"esearchresult": {"ERROR": "Invalid query"}})),
        (
            "pubmed",
            {"esearchresult": {"ERROR": "Search Backend failed: temporarily, the number of wildcards is over 256"}},
        ),
        ("clinicaltrials", (400, "Too complicated query")),
        ("clinicaltrials", (400, "Error parsing query in Other terms: missing ')'")),
    ],
)
def test_the_querys_own_fault_is_scored_and_not_retried(reviews, serve, kind, reply):
    server = serve(lambda _: reply)
    assert (rewards(reviews, "query", [("new", answer("a"))], backend(server, kind)), len(server.requests)) == (
        [-2.5],
        1,
    )


@pytest.mark.parametrize(("service", "status"), [(PubMed, 413), (ClinicalTrials, 414)])
def test_a_long_query_that_is_refused_for_its_length_is_rejected(serve, service, status):
    search = service(base_url=serve(lambda _: (status, "")).url, rate=500).open(testing.CORPUS)
    (hits,) = search([Request(Record("q", ""), " OR ".join(f"word{n}" for n in range(400)))])
    assert "too long" in hits.rejected


@pytest.mark.parametrize("error", ["`fields` is unknown parameter", "Error parsing query in advanced filter: bad date"])
def test_a_refusal_of_what_qrl_adds_to_a_query_is_no_penalty(reviews, serve, error):
    assert error in refusal("search", reviews, "a", backend(serve(lambda _: (400, error)), "clinicaltrials"))


@pytest.mark.parametrize(("service", "path"), [(PubMed, "/esearch.fcgi"), (ClinicalTrials, "/api/v2/studies")])
def test_a_rejection_cached_under_the_first_key_format_is_not_served(serve, service, path):
    server, request = serve(lambda _: esearch("1") | studies("1")), Request(Record("q", ""), "yoga")
    options = service(base_url=server.url, rate=500)
    with diskcache.Cache(cache_folder() / "answers", disk=diskcache.JSONDisk) as cache:
        key = digest([server.url + path, options.translate(request)[0]])
        cache[key] = [time.time(), {"ids": [], "total": 0, "rejected": "Bad Request"}]
    (hits,) = options.open(testing.CORPUS)([request])
    assert (hits.ids, hits.rejected) == (["1"], None)


def test_a_bad_key_is_the_users_to_fix(reviews, serve):
    message = refusal(
        "search", reviews, "a", backend(serve(lambda _: (400, {"error": "API key invalid", "api-key": KEY})))
    )
    assert "NCBI_API_KEY" in message and KEY not in message
    assert "9999" in refusal("search", reviews, "a", backend(serve(None), k=10_000))


def test_trials_are_paged_to_k_through_an_empty_page_and_have_no_date(reviews, serve):
    pages = {
        None: studies("1", "2", nextPageToken="b", totalCount=9),
        "b": studies(nextPageToken="c"),
        "c": studies("3", "4", nextPageToken="d"),
    }
    server = serve(lambda request: pages[request.form.get("pageToken")])
    assert qrl_json("search", reviews, "a OR b NOT c", backend(server, "clinicaltrials", k=3)) == {
        "total": 9,
        "ids": ["1", "2", "3"],
    }
    assert {(sent.path, sent.form["query.term"], sent.form["fields"]) for sent in server.requests} == {
        ("/api/v2/studies", "(a OR b) AND NOT c", "NCTId")
    }
    rewards(reviews, "query", [("old", answer("a"))], backend(server, "clinicaltrials", k=1))
    assert "2010" not in str(server.requests[-1].form)
    pages["c"] = (500, "")
    assert rewards(reviews, "query", [("old", answer("z"))], backend(server, "clinicaltrials", k=3)) == [None]


def test_captured_answers_are_read(reviews, serve, real_data):
    def replayed(kind, *names, status=200, **options):
        server = serve(in_turn(*((status, (real_data / "api_responses" / name).read_text()) for name in names)))
        return qrl("search", reviews, "a", backend(server, kind, **options), "--json")

    many = replayed("pubmed", "pubmed/esearch_many_hits.json")
    assert (json.loads(many.stdout)["total"], "did not find p.E1317Q" in many.stderr) == (40362, True)
    assert json.loads(replayed("pubmed", "pubmed/esearch_quoted_phrase_not_found.json").stdout) == {
        "total": 0,
        "ids": [],
    }
    for name in ("esearch_backend_error_http200.json", "rate_limit_429.json", "esearch_normal.xml"):
        assert replayed("pubmed", f"pubmed/{name}").exit_code == 1
    paged = replayed(
        "clinicaltrials", "ctgov/search_phelan_limit5_20260811.json", "ctgov/search_phelan_next_20260811.json", k=10
    )
    assert len(json.loads(paged.stdout)["ids"]) == 10
    assert "Error parsing" in replayed("clinicaltrials", "ctgov/error_400_dangling_operator.txt", status=400).stderr


def test_two_processes_together_keep_to_the_rate(reviews, serve):
    server = serve(lambda _: time.sleep(0.25) or esearch())
    files = [
        write_jsonl(
            reviews.parent / f"{n}.jsonl", [{"id": "new", "completion": answer(f"p{n} w{m}")} for m in range(12)]
        )
        for n in range(2)
    ]
    command = [sys.executable, "-m", "qrl", "score", reviews]
    running = [subprocess.Popen([*command, file, backend(server, rate=5)], stdout=subprocess.DEVNULL) for file in files]
    assert [process.wait() for process in running] == [0, 0]
    times = sorted(sent.at for sent in server.requests)
    assert len(times) == 24 and times[-1] - times[0] >= 23 / 5
    assert any(later - earlier < 0.25 for earlier, later in pairwise(times)), "requests should overlap"


def test_both_keep_the_backend_contract(serve):
    testing.check_backend(PubMed(base_url=serve(lambda _: esearch("1")).url, rate=500))
    testing.check_backend(ClinicalTrials(base_url=serve(lambda _: studies("1")).url, rate=500))


@pytest.mark.parametrize("kind", ["pubmed", "clinicaltrials"])
def test_training_stops_in_an_outage_and_resumes_as_if_there_had_been_none(reviews, serve, tiny, kind):
    def respond(request):
        ids = ["500", "1000"][: len(str(request.form)) % 3]
        return esearch(*ids) if kind == "pubmed" else studies(*ids)

    server, folder = serve(respond), reviews.parent
    options = [f"model={tiny()}", backend(server, kind, cache_days=0), "data.corpus=null"]
    options += [
        "train={steps: 4, group_size: 4, patience: 2, temperature: 1.1}",
        "sides.query.generator.prompt='{P} {I}'",
    ]
    options += ["sides.query.warm_start={epochs: 120, learning_rate: 1e-2}", "sides.query.generator.reasoning=false"]
    train(reviews, folder / "whole", *options)
    assert any(row["format_errors"] < 1 for row in steps(folder / "whole"))

    def fail_after_step_two(event):
        if (event.phase, event.step) == ("rl", 2):
            server.respond = lambda _: (503, KEY)

    with pytest.raises(TrainingError, match="when the service is back"):
        train(reviews, folder / "run", *options, watch=fail_after_step_two)
    server.respond = respond
    train(reviews, folder / "run", *options)
    assert weights(folder / "run") == weights(folder / "whole")
    assert qrl_json("eval", folder / "run", backend(server, kind))["counts"]["scored"] == 2
    assert not [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.live
@pytest.mark.parametrize("service", [PubMed, ClinicalTrials])
def test_the_real_service(service, monkeypatch):
    monkeypatch.undo()
    (hits,) = service(k=5, cache_days=0).open(testing.CORPUS)(
        [Request(Record("q", "", date="2015"), "asthma AND budesonide")]
    )
    assert len(hits.ids) == 5 < hits.total
