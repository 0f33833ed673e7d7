"""The OpenSearch backend, against loopback servers that imitate a cluster's answers and its faults."""

import json
from base64 import b64encode

import pytest

from qrl import testing
from qrl.api import Record, Request, Unscorable, UserError
from qrl_plugins.backends.opensearch import PLAIN_WORDS, OpenSearch
from support import refusal, rewards

GOOD = {
    "timed_out": False,
    "_shards": {"total": 1, "failed": 0},
    "hits": {"total": {"value": 9}, "hits": [{"_id": n} for n in "012"]},
}
MATCH = '{"query": {"match": {"title": "{{query}}"}}}'
QUERY_STRING = '{"query": {"query_string": {"default_field": "title", "query": "{{query}}"}}}'


def error(kind, reason="no", cause=None, status=400):
    root = {"type": kind, "reason": reason}
    return status, {"error": {"root_cause": [root], **root, "caused_by": {"type": cause or kind, "reason": reason}}}


NOT_A_NUMBER = error("query_shard_exception", "failed to create query", "number_format_exception")
BAD_SYNTAX = error("query_shard_exception", "Failed to parse query [(]", "parse_exception")


def failing_on(word, fault):
    return lambda request: fault if word in json.dumps(request.json["query"]) else GOOD


@pytest.fixture
def options(tmp_path):
    def make(server, template=MATCH, **more):
        (path := tmp_path / "body.json").write_text(template)
        shared = {"url": server.url, "index": "shop", "template": str(path), "rate": 500, "retries": 1, "backoff": 0}
        return shared | more

    return make


@pytest.fixture
def search(options, tmp_path, monkeypatch):
    """Opens the backend, and runs one search."""
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))

    def run(server, rewrite="desk", template=MATCH, text="table", **more):
        opened = OpenSearch(**options(server, template, **more)).open(testing.CORPUS)
        return opened([Request(Record("q", text), rewrite)])[0]

    return run


FAULTS = {
    "timed out": GOOD | {"timed_out": True},
    "a failed shard": GOOD | {"_shards": {"failed": 1, "failures": [{"reason": {"type": "i_o_exception"}}]}},
    "throttled": error("rejected_execution_exception", status=429),
    "503": (503, {}),
    "no result": {},
    "an error in a 200": error("exception", status=200),
    "html": "<html>Maintenance</html>",
    "400 from a proxy": (400, "<html>parse_exception</html>"),
    "400 from a gateway": (400, {"error": "query_shard_exception"}),
    "403 from a firewall": (403, "<html>Blocked</html>"),
    "404 from a proxy": (404, "no healthy upstream"),
}


@pytest.mark.parametrize("word", ["desk", PLAIN_WORDS])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_the_cluster_is_unscorable_and_never_cached(search, serve, fault, word):
    server = serve(failing_on(word, FAULTS[fault]))
    assert isinstance(search(server, cache_days=1), Unscorable)
    server.respond = lambda _: GOOD
    assert search(server, cache_days=1).total == 9


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error("x_content_parse_exception", "unknown field [shoud]"), r"backend.template.*\[shoud\]"),
        (NOT_A_NUMBER, "backend.template.*numeric fields"),
        (GOOD | {"_shards": {"failed": 1, "failures": [{"reason": NOT_A_NUMBER[1]["error"]}]}}, "numeric fields"),
        (GOOD | {"_shards": {"total": 0, "failed": 0}}, "no index matches 'shop'"),
        (error("index_not_found_exception", status=404), "backend.index.*index_not_found"),
        (error("security_exception", status=403), "backend.index.*security"),
        ((401, "Unauthorized"), "OPENSEARCH_PASSWORD"),
        (GOOD | {"aggregations": {"index": {"fields": {"buckets": {"title": {"doc_count": 0}}}}}}, "the field title"),
    ],
)
def test_a_broken_setup_is_the_users_to_fix_even_if_the_first_query_works(search, serve, fault, message):
    with pytest.raises(UserError, match=message):
        search(serve(failing_on(PLAIN_WORDS, fault)), "42")


@pytest.mark.parametrize(
    ("template", "fault"),
    [(QUERY_STRING, BAD_SYNTAX), (QUERY_STRING, NOT_A_NUMBER), (MATCH, error("too_many_clauses", status=500))],
)
def test_a_rewrites_own_mistake_is_a_rejection(search, serve, template, fault):
    assert "refused the query" in search(serve(failing_on("desk", fault)), template=template).rejected


def test_a_template_without_query_syntax_is_to_blame_when_only_some_rewrites_break_it(search, serve):
    with pytest.raises(UserError, match="some rewrites"):
        search(serve(failing_on("desk", NOT_A_NUMBER)))


def test_an_input_that_breaks_the_template_is_no_penalty(search, serve):
    server = serve(failing_on("(", BAD_SYNTAX))
    assert "whatever the rewrite" in search(server, ("desk",), QUERY_STRING, text="table (oak").reason
    assert search(server, ("desk (oak",), QUERY_STRING).rejected


@pytest.mark.parametrize("slot", ["{{query}}", "{{{query}}}", "{{& query }}"])
def test_a_rewrite_only_fills_a_value_of_a_search(search, serve, slot):
    server = serve(lambda _: GOOD)
    search(server, '"}} {{text}} \\', MATCH.replace("{{query}}", f"mustache {slot}"))
    assert {request.path for request in server.requests} == {"/shop/_search"}
    assert server.requests[-1].json["query"] == {"match": {"title": 'mustache "}} {{text}} \\'}}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (MATCH.replace("{{query}}", "{{qeury}}"), "qeury"),
        (MATCH.replace("{{query}}", "{{query}} {{#boost}}x{{/boost}}"), "#boost"),
        (MATCH.replace("title", "{{text}}"), "only values"),
        (MATCH.replace("{{query}}", "{{text}}"), "never uses the rewrite"),
        ('{"query": {"script": {"script": {"source": "\'{{query}}\' == \'a\'"}}}}', "run as code"),
        ('{"query": {"match": {"title": "{{query}}"}, "match": {"text": "{{query}}"}}}', "'match' twice"),
        ("[]", "search body"),
    ],
)
def test_a_template_that_cannot_be_filled_is_refused_on_opening(options, serve, template, message):
    with pytest.raises(UserError, match=f"backend.template.*{message}"):
        OpenSearch(**options(serve(None), template)).open(testing.CORPUS)


def test_the_total_of_a_collapsed_search_counts_groups(search, serve):
    counts = {"matches": {"groups": {"value": 4}, "ungrouped": {"doc_count": 2}}}
    server, template = serve(lambda _: GOOD | {"aggregations": counts}), MATCH[:-1] + ', "collapse": {"field": "kind"}}'
    assert [search(server, template=template, k=k).total for k in (3, 10)] == [5, 3]


def test_the_login_reaches_the_cluster_and_no_message(shop, options, serve, monkeypatch):
    password, proxy = 'pä"ss€', serve(lambda _: GOOD)
    token = b64encode(f"me:{password}".encode()).decode()
    for name, value in {"OPENSEARCH_USER": "me", "OPENSEARCH_PASSWORD": password, "http_proxy": proxy.url}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "")
    server = serve(lambda _: GOOD)
    shop.write_text(shop.read_text().partition("  item:")[0])
    backend = "backend=" + json.dumps({"type": "opensearch"} | options(server))
    assert rewards(shop, "query", [(0, "desk")], backend) == [0.5]
    assert {request.headers["Authorization"] for request in server.requests} == {f"Basic {token}"}
    server.respond = lambda _: error("parsing_exception", f"{password} {token}")
    assert "parsing_exception: [secret] [secret]" in " ".join(refusal("search", shop, "desk", backend).split())
