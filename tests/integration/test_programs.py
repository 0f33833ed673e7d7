"""Real Lucene and OpenSearch. `make test-programs` installs them and runs these."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
import requests

from qrl import load, testing
from qrl.api import Corpus, Record, Request, UserError, WeightedTerms, digest
from qrl_plugins.backends.opensearch import OpenSearch
from qrl_plugins.backends.pyserini import Pyserini
from qrl_plugins.backends.top_k import RANKING_BASELINES
from support import answer, open_local, qrl, qrl_json, read_jsonl, refusal, replace_text, rewards, steps, task_of, train

pytestmark = pytest.mark.programs


@pytest.mark.parametrize(
    "query",
    [
        "asthma OR migraine AND yoga",
        "n5 NOT n2",
        '"asthma steroids" AND n3',
        "migr* AND adults",
        '"asthma ster*" AND n2',
        '"steroids asthma"[tiab:~0] AND n2',
        "yoga children OR s7",
    ],
)
def test_lucene_finds_what_the_mirror_finds(reviews, query):
    ours, lucenes = (qrl_json("search", reviews, query, f"backend={name}") for name in ("local", "pyserini"))
    assert (lucenes["total"], sorted(lucenes["ids"])) == (ours["total"], sorted(ours["ids"]))
    assert ours["total"]


def test_java_leaves_standard_output_to_json(reviews, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(reviews.parent / "cache"))
    command = [sys.executable, "-m", "qrl", "search", reviews, "yoga", "backend=pyserini", "--json"]
    assert json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["total"] == 2


def test_lucene_keeps_dates_and_the_contract(reviews):
    assert rewards(reviews, "query", [("old", answer("yoga")), ("new", answer("yoga"))], "backend=pyserini") == [5, 6]
    for mode in ("boolean", "bm25"):
        testing.check_backend(Pyserini(mode=mode))


def test_pyserini_gives_its_published_score_on_nfcorpus(real_data):
    summary = qrl_json(
        "eval", "nfcorpus", f"data.path={real_data}/nfcorpus", "backend={type: pyserini, mode: bm25, k: 10}"
    )
    assert summary["systems"]["original"]["ndcg@10"] == pytest.approx(0.3218, abs=0.001)


def load_export(url, out, items):
    """Index the catalogue as its owner has it, then follow the docs' steps."""

    def send(method, path, body):
        response = requests.request(method, url + path, data=body, headers={"Content-Type": "application/json"})
        assert response.ok and not response.json().get("errors"), response.text

    lines = (line for item in items for line in ({"index": {"_id": item.id}}, {"title": item.text}))
    send("POST", "/_bulk", "".join(json.dumps(line) + "\n" for line in lines))
    send("PUT", "/_mapping", (out / "mapping.json").read_bytes())
    for path in out.glob("bulk-*.ndjson"):
        send("POST", "/_bulk?refresh=true", path.read_bytes())


def assert_retrieves_what_qrl_scored(cluster, index, run):
    out, task = run / "export", task_of(run / "recipe.yaml")
    qrl_json("export", run, "--format", "opensearch")
    qrl_json("eval", run, "--trec", run / "trec")
    load_export(f"{cluster}/{index}", out, task.items.all)
    requests.put(f"{cluster}/_scripts/qrl", json=json.loads((out / "template.json").read_text())).raise_for_status()
    terms = {row["id"]: row["terms"] for row in read_jsonl(out / "queries.jsonl")}
    scored = [line.split() for line in (run / "trec/trained.run").read_text().splitlines()]
    assert scored
    titles = {item.id: item.text for item in task.items.all}
    for query in (row["id"] for row in read_jsonl(run / "eval.jsonl")):
        body = {"id": "qrl", "params": {"terms": terms[query], "query": " ".join(terms[query]), "size": 10_000}}
        hits = requests.post(f"{cluster}/{index}/_search/template", json=body).json()["hits"]["hits"]
        assert {hit["_id"] for hit in hits} == {line[2] for line in scored if line[0] == query}
        assert all(hit["_source"]["title"] == titles[hit["_id"]] for hit in hits)


def test_the_exported_index_retrieves_what_qrl_scored_and_a_rewriter_trains_on_it(cluster, shop, tiny):
    replace_text(shop.parent / "shop/product.csv", "red lamp 3", 'Lámpara "{{x}}" 台灯')
    replace_text(shop.parent / "shop/query.csv", "big couch", 'LÁMPARA "{{x}}" 台灯')
    (shop.parent / "shop/eval.txt").write_text("1\n2\n8\n9\n")
    train(shop, run := shop.parent / "run", f"model={tiny()}", "backend.stem=true")
    assert_retrieves_what_qrl_scored(cluster, "shop", run)

    pairs = [(0, "desks"), (0, "lamp, desk"), (3, 'a"b\\')]
    local = rewards(
        shop, "query", pairs, "backend.stem=true", f"sides.item.rewrites={run}/stages/2/item/rewrites.jsonl"
    )
    options = {"type": "opensearch", "url": cluster, "index": "shop", "template": str(run / "export/template.json")}
    shop.write_text(shop.read_text().partition("  item:")[0])
    backend = "backend=" + json.dumps(options | {"stem": True, "rate": 200})
    assert rewards(shop, "query", pairs, backend) == local
    assert local[0] > local[1] > 0 < local[2]
    train(shop, shop.parent / "live", f"model={tiny()}", backend)
    assert [row["unscorable"] for row in steps(shop.parent / "live")] == [0, 0]
    assert "index_not_found" in refusal("search", shop, "desk", backend, "backend.index=absent")


@pytest.fixture(scope="module")
def furniture(cluster):
    """Eight desks: three families of two, and two in no family. In `furniture-old`, the price is text."""
    for index, price in (("furniture", "integer"), ("furniture-old", "text")):
        types = {"title": "text", "family": "keyword", "price": price, "made": "date"}
        mappings = {"properties": {field: {"type": kind} for field, kind in types.items()}}
        requests.put(f"{cluster}/{index}", json={"mappings": mappings}).raise_for_status()
        for n in range(8):
            desk = {"title": f"oak desk {n}", "price": n, "made": "2020", "family": f"f{n // 2}" if n < 6 else None}
            requests.put(f"{cluster}/{index}/_doc/{n}?refresh=true", json=desk).raise_for_status()
    return {"url": cluster, "index": "furniture", "rate": 200, "backoff": 0}


@pytest.fixture
def search_furniture(furniture, tmp_path):
    def search(body, rewrite, text="table", **options):
        (template := tmp_path / "search.json").write_text(json.dumps(body))
        with closing(OpenSearch(template=template, **furniture | options).open(testing.CORPUS)) as opened:
            return opened([Request(Record("q", text), rewrite)])[0]

    return search


TITLE = {"query": {"match": {"title": "{{query}}"}}}
QUERY_STRING = {"query": {"query_string": {"default_field": "title", "query": "{{{query}}}"}}}


def across(*fields, **options):
    return {"query": {"multi_match": {"query": "{{query}}", "fields": fields, **options}}}


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ({"query": {"bool": {"mast": TITLE["query"]}}}, {}, "mast"),
        (TITLE | {"sort": [{"rating": "desc"}]}, {}, "rating"),
        (TITLE | {"sort": ["title"]}, {}, "title"),
        (TITLE | {"collapse": {"field": "series"}}, {}, "series"),
        (TITLE | {"collapse": {"field": "title"}}, {}, "title"),
        (TITLE | {"terminate_after": 1}, {"rewrite": "desk"}, "terminate_after"),
        (across("title", "price"), {}, "numeric fields"),
        (across("title", "price"), {"index": "furniture*"}, "numeric fields"),
        (across("title", "made"), {"rewrite": "2020"}, "date field"),
        (across("titel^2", "text"), {}, "has the field titel or text"),
        ({"query": {"script_score": TITLE | {"script": {"source": "doc['rating'].value"}}}}, {}, "rating"),
        (TITLE, {"index": "nothing-*"}, "no index matches"),
        (TITLE, {"index": "nothing"}, "index_not_found"),
        (TITLE, {"k": 20_000}, "max_result_window"),
    ],
)
def test_opensearch_blames_the_user_for_a_broken_setup(search_furniture, body, options, message):
    with pytest.raises(UserError, match=message):
        search_furniture(body, **{"rewrite": "3"} | options)


@pytest.mark.parametrize(
    "body", [TITLE, QUERY_STRING, across("title", "price", lenient=True), across("*"), across("tit*", "brand")]
)
def test_opensearch_runs_a_sound_template(search_furniture, body):
    assert search_furniture(body, "desk").total == 8


def test_opensearch_rejects_only_what_the_rewrite_broke(search_furniture):
    many = " ".join(f"w{n}" for n in range(1100))
    for rewrite in ("((", "price:cheap", "made:lately", "/[/", many):
        assert search_furniture(QUERY_STRING, rewrite).rejected
    assert search_furniture(across("title", "title^2", "family"), many).rejected
    assert "whatever the rewrite" in search_furniture(QUERY_STRING, ("desk",), text='table 48"').reason


@pytest.mark.parametrize("k", [2, 4, 100])
def test_opensearch_counts_collapsed_groups(search_furniture, k):
    collapsed = TITLE | {"collapse": {"field": "family"}}
    assert search_furniture(collapsed, "desk", k=k).total == 4
    assert search_furniture(collapsed | {"post_filter": {"range": {"price": {"lt": 5}}}}, "desk", k=k).total == 3


SPICES = [
    Record("1", "cinnamon rolls", date="2001"),
    Record("2", "diabetes care", date="2002"),
    Record("3", "cinnamon for diabetes in the elderly", date="2003"),
    Record("4", "t-cell counts", date="2004"),
    Record("5", "1/2 inch pipe", date="2005"),
]
WEIGHTED_RANKINGS = {
    "cinnamon^1 diabetes^0.03": ["1", "3", "2"],
    "cinnamon^0.03 diabetes^1": ["2", "3", "1"],
    "t-cell^1 1/2^0.2": ["4", "5"],
    "t-cell^0.2 1/2^1": ["5", "4"],
    "the^0.1 rolls^1 care^0": ["1", "3"],
    'rolls^2 {{text}}^1 "(^1': ["1"],
}


def assert_ranks_by_weight(search):
    found = search([Request(Record("q", "?"), WeightedTerms(rewrite)) for rewrite in WEIGHTED_RANKINGS])
    assert [list(hits.ids) for hits in found] == list(WEIGHTED_RANKINGS.values())
    assert [hits.total for hits in found] == list(map(len, WEIGHTED_RANKINGS.values()))


def test_lucene_weighs_terms_as_the_local_backend_does():
    search, query = Pyserini().open(Corpus(lambda: SPICES, lambda: digest([repr(SPICES)]))), Record("q", "?")
    for ranker in (open_local(SPICES), search, search.rank):
        assert_ranks_by_weight(ranker)
    plain, halved = search.rank([Request(query, "cinnamon"), Request(query, WeightedTerms("cinnamon^0.5"))])
    assert halved.scores == pytest.approx([score / 2 for score in plain.scores], abs=1e-3) and len(plain.scores) == 2
    assert set(search.rank([Request(query, "rolls^2")])[0].ids) == {"1", "5"}
    limited = Record("q", "?", date="2002", excluded=("2",))
    assert search([Request(limited, WeightedTerms("diabetes cinnamon^0.5"))])[0].ids == ["1"]
    assert search([Request(query, WeightedTerms(""))])[0].total == 0


@pytest.mark.parametrize(
    "body",
    [
        TITLE,
        across("title^2", "title.keyword", type="most_fields"),
        {"query": {"bool": {"must": {"match": {"title": {"query": "{{query}}", "boost": 3}}}}}, "sort": ["_score"]},
    ],
)
def test_opensearch_weighs_terms_as_the_local_backend_does(cluster, tmp_path, body):
    for item in SPICES:
        requests.put(f"{cluster}/spices/_doc/{item.id}?refresh=true", json={"title": item.text}).raise_for_status()
    (template := tmp_path / "search.json").write_text(json.dumps(body))
    with closing(OpenSearch(url=cluster, index="spices", template=template, rate=200).open(testing.CORPUS)) as search:
        assert_ranks_by_weight(search)


def assert_a_selector_trains(shop, backend):
    """Returns the summary of a run of three steps, with the default encoder, suggesters and baselines."""
    side = {"policy": {"type": "selector", "follow": "similar_queries"}, "generator": "terms", "reward": "ndcg"}
    keys = {"data": {"type": "wands", "path": "shop"}, "backend": backend, "sides": {"query": side}, "validation": 2}
    shop.write_text(json.dumps(keys | {"train": {"steps": 3, "batch_size": 4, "group_size": 8}}))
    summary = qrl_json("train", shop, "--out", run := shop.parent / "run")
    assert [(row["unscorable"], row["reward"] > 0) for row in steps(run)] == [(0, True)] * 3
    assert summary["metric"] == "ndcg@10" and summary["systems"]["trained"]["ndcg@10"] > 0
    assert "desk" in dict(WeightedTerms(load(run).rewrite(["oak desk"])[0].rewrite).terms)
    return summary


def test_a_selector_trains_on_lucene(shop):
    summary = assert_a_selector_trains(shop, {"type": "pyserini", "mode": "bm25", "k": 10})
    assert {"guided", *RANKING_BASELINES} <= summary["systems"].keys()


def test_a_selector_trains_on_opensearch(cluster, shop):
    for item in task_of(shop).items.all:
        requests.put(f"{cluster}/selected/_doc/{item.id}?refresh=true", json={"title": item.text}).raise_for_status()
    (template := shop.parent / "search.json").write_text(json.dumps(TITLE))
    backend = {"type": "opensearch", "url": cluster, "index": "selected", "template": str(template), "rate": 1000}
    assert "guided" in assert_a_selector_trains(shop, backend)["systems"]


def test_check_refuses_a_broken_opensearch_template(furniture, shop, tiny):
    (template := shop.parent / "search.json").write_text(json.dumps(across("title", "price")))
    shop.write_text(shop.read_text().partition("  item:")[0])
    backend = "backend=" + json.dumps({"type": "opensearch", "template": str(template), **furniture})
    result = qrl("check", shop, f"model={tiny()}", backend)
    assert result.exit_code == 2 and "backend.template" in result.stderr
