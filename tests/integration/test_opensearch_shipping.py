"""From a trained run to a shop's own search on a real OpenSearch."""

import json
from contextlib import closing

import pytest
import requests

from qrl import load
from qrl.api import Corpus, Request, WeightedTerms
from qrl_plugins.backends.opensearch import OpenSearch
from support import qrl, qrl_json, read_jsonl, refusal, steps, task_of
from support.selector import shorten_fits, write_selector_recipe

pytestmark = pytest.mark.programs

BOTH_SIDES = "sides.query={policy: selector, generator: terms, reward: ndcg}"
WORDS = {"multi_match": {"query": "{{query}}", "fields": ["title^2", "description"], "type": "most_fields"}}
IN_STOCK = {"term": {"in_stock": True}}
SEARCHES = {
    "filtered": {"bool": {"must": WORDS, "filter": IN_STOCK, "should": {"match_phrase": {"title": "{{query}}"}}}},
    "by popularity": {"function_score": {"query": WORDS, "field_value_factor": {"field": "popularity"}}},
    "every word": {"match": {"title": {"query": "{{query}}", "operator": "and"}}},
    "all words first": {
        "bool": {"should": [{"match": {"title": {"query": "{{query}}", "operator": "and", "boost": 5}}}, WORDS]}
    },
    "query string": {"simple_query_string": {"query": "{{{query}}}", "fields": ["title"]}},
}
TYPED = [
    "couch",
    "grey sofa",
    "oak dsek",
    "sofa -linen",
    "couch not grey",
    "2.5 seat couch",
    "3-drawer oak dresser",
    'rug 48" \\ {{size}}',
]


class Shop:
    def __init__(self, cluster, recipe):
        self.cluster, self.recipe, self.run = cluster, recipe, recipe.parent / "run"
        self.items = task_of(recipe).items.all
        words = {"type": "text", "analyzer": "english"}
        self.send("PUT", "/ranked", json.dumps({"mappings": {"properties": {"title": words, "description": words}}}))
        lines = []
        for n, item in enumerate(self.items):
            text = " ".join(value for name, value in item.fields.items() if name != "title")
            document = {"title": item.text, "description": text, "in_stock": n % 3 > 0, "popularity": 1 + n % 5}
            lines += [{"index": {"_id": item.id}}, document]
        self.send("POST", "/ranked/_bulk?refresh=true", "".join(json.dumps(line) + "\n" for line in lines))

    def send(self, method, path, body):
        response = requests.request(
            method, self.cluster + path, data=body, headers={"Content-Type": "application/json"}
        )
        assert response.ok and not response.json().get("errors"), response.text
        return response.json()

    def ship(self, search, folder):
        """Follow the guide's steps, and return the file of the shop's own search."""
        source = json.dumps({"query": search, "size": 500}).replace('"RANKS"', "{{#toJson}}ranks{{/toJson}}")
        (own := folder / "search.json").write_text(source)
        qrl_json("export", self.run, "--format", "opensearch", f"exporter.template={own}", "--out", folder / "export")
        self.send("PUT", "/ranked/_mapping", (folder / "export/mapping.json").read_bytes())
        self.send("POST", "/ranked/_bulk?refresh=true", (folder / "export/bulk-0001.ndjson").read_bytes())
        self.send("PUT", "/_scripts/qrl", (folder / "export/template.json").read_bytes())
        return own

    def scores(self, **template):
        hits = self.send("POST", "/ranked/_search/template", json.dumps(template))["hits"]["hits"]
        return {hit["_id"]: hit["_score"] for hit in hits}


@pytest.fixture(scope="module")
def shop(cluster, tmp_path_factory, tiny_encoder):
    recipe = write_selector_recipe(tmp_path_factory.mktemp("ranked"), "item terms", tiny_encoder)
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_fits(monkeypatch)
        budget = "sides.query.train.steps=20", "sides.item.train.steps=80", "train.learning_rate=0.01"
        qrl_json("train", recipe, "--out", recipe.parent / "run", BOTH_SIDES, *budget)
    return Shop(cluster, recipe)


@pytest.mark.parametrize("name", SEARCHES)
def test_the_exported_search_scores_as_the_backend_measures_and_keeps_the_shops_rules(shop, name, tmp_path):
    own = shop.ship(SEARCHES[name], tmp_path)
    qrl_json("export", shop.run, "--out", tmp_path / "tables")
    terms = {row["id"]: row["query"] for row in read_jsonl(tmp_path / "tables/items.jsonl")}
    backend, model = OpenSearch(url=shop.cluster, index="ranked", template=own, rate=500), load(shop.run)
    source, found = own.read_text().replace("{{{query}}}", "{{query}}"), {}
    with closing(backend.open(Corpus(lambda: shop.items, str, terms))) as search:
        for typed, result in zip(TYPED, model.rewrite(TYPED), strict=True):
            before = shop.scores(source=source, params={"query": typed})
            found[typed] = after = shop.scores(id="qrl", params=result.params)
            (hits,) = search([Request(model.read(typed), WeightedTerms(result.rewrite))])
            assert after == pytest.approx(dict(zip(hits.ids, hits.scores, strict=True)), abs=0.05)
            assert (
                after.keys() == before.keys()
                if name in ("every word", "query string")
                else after.keys() >= before.keys()
            )
    assert bool(found["couch"]) == (name not in ("every word", "query string"))
    if name == "filtered":
        in_stock = {item.id for n, item in enumerate(shop.items) if n % 3}
        assert found["couch"] and all(hits.keys() <= in_stock for hits in found.values())


def test_in_the_cluster_an_items_terms_count_only_if_it_meets_the_constraints(shop, tmp_path):
    own = shop.ship(SEARCHES["by popularity"], tmp_path).read_text()
    qrl_json("export", shop.run, "--out", tmp_path / "tables")
    given = [(row["id"], WeightedTerms(row["query"])) for row in read_jsonl(tmp_path / "tables/items.jsonl")]
    linen = {item.id for item in shop.items if "Linen" in item.text}
    of_linen, of_others = (
        {word for key, rewrite in given if (key in linen) == wanted for word, _ in rewrite.terms}
        for wanted in (True, False)
    )
    term = min(word for word in of_linen & of_others if not shop.scores(source=own, params={"query": word}))

    def lifted(rest):
        without, with_term = (shop.scores(id="qrl", params={"query": f"{word} {rest}"}) for word in ("zz", term))
        return {item for item, score in with_term.items() if score > without.get(item, 0) + 0.01}

    assert lifted("linen") == lifted("") & linen != lifted("")
    assert lifted("linen") and lifted("9999") == lifted("") and not lifted("not linen")


def test_without_terms_the_exported_search_is_the_shops_own(shop, tmp_path):
    own = shop.ship(SEARCHES["by popularity"], tmp_path)
    before = shop.scores(source=own.read_text(), params={"query": "lumo"})
    assert before and shop.scores(id="qrl", params={"query": "lumo"}) == pytest.approx(before)


def test_the_shops_other_parameters_are_left_for_the_cluster_to_fill(shop, tmp_path):
    rules = [{"term": {"in_stock": "{{stocked}}"}}, {"terms": {"popularity": "RANKS"}}]
    shop.ship({"bool": {"must": WORDS, "filter": rules}}, tmp_path)
    found = shop.scores(id="qrl", params={"query": "sofa", "stocked": True, "ranks": [2, 9]})
    assert found and found.keys() <= {item.id for item in shop.items[1::5]}


def test_a_search_of_every_field_is_refused_since_the_new_field_would_change_it(shop, tmp_path):
    (own := tmp_path / "search.json").write_text('{"query": {"multi_match": {"query": "{{query}}"}}}')
    assert "name them" in refusal("export", shop.run, "--format", "opensearch", f"exporter.template={own}")
    assert "exporter.template=FILE" in qrl("export", shop.run, "--format", "opensearch").stderr


def test_items_train_against_the_cluster_through_its_template(shop, tmp_path):
    (own := tmp_path / "search.json").write_text(json.dumps({"query": SEARCHES["filtered"]}))
    backend = {"type": "opensearch", "url": shop.cluster, "index": "ranked", "template": str(own), "rate": 1000}
    overrides = "backend=" + json.dumps(backend), "train.steps=80", "train.learning_rate=0.01"
    summary = qrl_json("train", shop.recipe, "--out", tmp_path / "run", *overrides)
    assert {row["unscorable"] for row in steps(tmp_path / "run")} == {0}
    assert summary["rl_gain"]["interval"][0] > 0
