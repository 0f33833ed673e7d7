import json

import pytest

from support import refusal, replace_text, rewards
from support.loopback import in_turn

GOOD = {
    "timed_out": False,
    "_shards": {"failed": 0},
    "hits": {"total": {"value": 9}, "hits": [{"_id": n} for n in "012"]},
}


@pytest.fixture
def asking(shop, serve):
    def overrides(respond):
        server = serve(respond)
        options = {"type": "opensearch", "url": server.url, "index": "shop", "template": str(shop.parent / "body.json")}
        return server, "backend=" + json.dumps(options | {"rate": 500, "retries": 1, "backoff": 0})

    (shop.parent / "body.json").write_text('{"query": {"match": {"title": "find {{query}}"}}}')
    shop.write_text(shop.read_text().partition("  item:")[0])
    return overrides


@pytest.mark.parametrize(
    "fault", [GOOD | {"timed_out": True}, GOOD | {"_shards": {"failed": 1}}, (429, {}), (503, {}), {}]
)
def test_a_partial_answer_is_unscorable(shop, asking, fault):
    _, backend = asking(in_turn(fault, fault, GOOD))
    assert [rewards(shop, "query", [(0, "desk")], backend) for _ in range(2)] == [[None], [0.5]]


def test_a_rewrite_only_fills_a_value_of_a_search(shop, asking):
    server, backend = asking(lambda _: GOOD)
    rewards(shop, "query", [(0, '"}} {{text}} \\')], backend)
    (request,) = server.requests
    assert (request.path, request.json["query"]) == ("/shop/_search", {"match": {"title": 'find "}} {{text}} \\ desk'}})
    replace_text(shop.parent / "body.json", "{{query}}", "{{qeury}}")
    assert "backend.template" in refusal("search", shop, "desk", backend)
