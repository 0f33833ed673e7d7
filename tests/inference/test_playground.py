"""What the server's page is told, and the API's own page. A browser tests how they behave."""

import re
import shutil

from fastapi.testclient import TestClient

from qrl import load
from qrl.inference.server import make_app
from support import replace_text
from support.stub_model import StubModel


def client_of(model):
    return TestClient(make_app(model), base_url="http://localhost")


def ask(client, path, text):
    return client.post(f"/page/{path}", json={"text": text}).json()


def test_the_api_page_is_served_whole_and_its_example_works():
    with client_of(StubModel()) as client:
        files = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
        assert len(files) == 3 and all(file.startswith("/") and client.get(file).is_success for file in files)
        (example,) = client.get("/openapi.json").json()["components"]["schemas"]["Question"]["examples"]
        assert client.post("/rewrite", json=example).json()["results"][0]["rewrite"] == "OAK DESK"


def test_a_selector_explains_and_compares_without_its_data(terms_run, tmp_path):
    run = shutil.copytree(terms_run, tmp_path / "run", symlinks=True)
    replace_text(run / "recipe.yaml", str(terms_run.parent), str(tmp_path / "gone"))
    with client_of(load(run, "backend.k=5")) as client:
        assert "<textarea" in client.get("/").text
        (term,) = ask(client, "explain", "lamp")["account"]["terms"]
        assert term == {"text": "lamp", "weight": 1, "sources": ["its own words"]}
        before, after = ask(client, "compare", "lamp").values()
        assert (before["system"], after["searched"]) == ("original", "lamp^1")
        assert {result["title"] for result in after["results"]} == {"red lamp 3", "blue lamp 4", "red lamp 5"}
        assert [result["other_rank"] for result in after["results"]] == [1, 2, 3]
        assert ask(client, "explain", " ") == {"detail": "an input is empty"}


def test_the_start_stands_in_where_the_typed_query_finds_nothing(keywords_run):
    with client_of(load(keywords_run)) as client:
        before, after = ask(client, "compare", "cheap lamps").values()
    assert (before["system"], before["total"], after["total"], after["matching"]) == ("start", 3, 3, ["lamp"])


def test_a_language_model_has_results_only_while_its_data_is_there(run):
    with client_of(load(run)) as client:
        before, after = ask(client, "compare", "desk").values()
        assert (before["system"], before["total"], after["system"]) == ("original", 3, "trained")
    shutil.rmtree(run.parent / "shop")
    with client_of(load(run)) as client:
        assert ask(client, "explain", "desk")["account"]["text"] == after["searched"]
        assert "this run has no index here" in ask(client, "compare", "desk")["detail"]


def test_the_item_side_has_keywords_and_no_results(keywords_run):
    with client_of(load(keywords_run, side="item")) as client:
        assert "oak desk" in [term["text"] for term in ask(client, "explain", "Oak desk")["account"]["terms"]]
        assert ask(client, "compare", "Oak desk") == {"detail": "only a query has results"}
