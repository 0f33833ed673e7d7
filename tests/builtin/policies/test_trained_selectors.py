"""What a selector learns on the bundled shop, and how its run is used once all that it was made from has gone."""

import json
import shutil
from statistics import fmean

import pytest
from fastapi.testclient import TestClient

from qrl import load
from qrl.api import UserError, WeightedTerms
from qrl.inference.server import make_app
from support import qrl, qrl_json, read_jsonl, steps, write_jsonl
from support.selector import shorten_fits, write_selector_recipe

BUDGET = 8
OPTIONS = {
    "terms": [f"sides.query.generator={{type: terms, max_terms: {BUDGET}}}"],
    "keywords": [f"sides.query.generator={{type: keywords, max_keywords: {BUDGET}}}", "backend.blocked=[velvet]"],
}
ODD_QUERIES = [
    "the of and",
    "?!",
    "红色沙发",
    "диван серый",
    "أريكة",
    "🛋️",
    "sofa^2 -oak (a, b)",
    "x" * 5000,
    " ".join(f"oak{n} sofa desk" for n in range(1000)),
]
BOTH = pytest.mark.parametrize("generator", ["terms", "keywords"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_encoder):
    """A run for each generator, with its own data and encoder beside it."""
    runs = {}
    for generator, options in OPTIONS.items():
        folder = tmp_path_factory.mktemp(generator)
        recipe = write_selector_recipe(folder, generator, shutil.copytree(tiny_encoder, folder / "encoder"), 120)
        with pytest.MonkeyPatch.context() as monkeypatch:
            shorten_fits(monkeypatch, steps=100)
            qrl_json("train", recipe, "--out", folder / "run", "train.steps=60", *options)
        runs[generator] = folder / "run"
    return runs


@pytest.fixture
def alone(trained, generator, tmp_path, monkeypatch):
    """A copy of a run, while its data, its encoder and the cache are out of reach."""
    run = shutil.copytree(trained[generator], tmp_path / "moved", symlinks=True)
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    folder = trained[generator].parent
    hidden = folder.rename(folder.with_suffix(".hidden"))
    yield run
    hidden.rename(folder)


def parts(rewrite):
    return [term for term, _ in WeightedTerms(rewrite).terms] if isinstance(rewrite, str) else list(rewrite)


@pytest.mark.parametrize(("generator", "metric"), [("terms", "ndcg@10"), ("keywords", "f1")])
def test_the_reward_rises_and_unseen_queries_gain(trained, generator, metric):
    rewards = [row["reward"] for row in steps(trained[generator]) if row["side"] == "query"]
    assert fmean(rewards[-15:]) > fmean(rewards[:15]) + 0.05
    systems = json.loads((trained[generator] / "eval.json").read_text())["systems"]
    assert min(systems["trained"][metric], systems["guided"][metric]) > systems["start"][metric] + 0.1


def test_the_items_reward_rises_too(trained):
    rewards = [row["reward"] for row in steps(trained["keywords"]) if row["side"] == "item"]
    assert fmean(rewards[-15:]) > fmean(rewards[:15])


@BOTH
def test_the_logged_samples_get_the_same_rewards_from_qrl_score(trained, generator, tmp_path):
    logged = read_jsonl(trained[generator] / "rollouts.jsonl")
    rows = [row for row in logged if row["stage"] == logged[-1]["stage"]]
    scored = qrl_json("score", trained[generator], "--stage", rows[0]["stage"], write_jsonl(tmp_path / "a.jsonl", rows))
    assert [row["reward"] for row in scored] == pytest.approx([row["reward"] for row in rows])


@BOTH
def test_a_run_by_itself_answers_as_it_did_in_evaluation(alone, tmp_path):
    rows = read_jsonl(alone / "eval.jsonl")
    texts, expected = [row["text"] for row in rows], [row["rewrites"]["trained"] for row in rows]
    model = load(alone)

    def as_json(results):
        return json.loads(json.dumps([result.rewrite for result in results]))

    assert as_json(model.rewrite(texts)) == expected
    assert as_json(model.rewrite([text])[0] for text in texts) == expected
    with TestClient(make_app(model), base_url="http://localhost") as client:
        assert [row["rewrite"] for row in client.post("/rewrite", json={"inputs": texts}).json()["results"]] == expected
    (tmp_path / "queries.txt").write_text("\n".join(texts))
    assert [row["rewrite"] for row in qrl_json("rewrite", alone, tmp_path / "queries.txt")] == expected


@BOTH
def test_any_query_gets_a_rewrite_within_the_budget(trained, generator):
    model = load(trained[generator])
    results = model.rewrite(ODD_QUERIES)
    assert results == [model.rewrite([text])[0] for text in ODD_QUERIES]
    assert max(len(parts(result.rewrite)) for result in results) <= BUDGET
    for result in results:
        assert result.rewrite or result.fallback or result.terms or not any(map(str.isalnum, result.input)), result
    for empty in ("", " \n"):
        with pytest.raises(UserError, match="empty"):
            model.rewrite([empty])


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("72 in oak desk", ["72", "in"]),
        ("1/2 inch sofa leg", ["1/2", "inch"]),
        ("2.5 ft rug", ["2.5", "ft"]),
        ("lamp DCD771C2", ["dcd771c2"]),
        ("grey couch sc-141", ["sc-141"]),
    ],
)
def test_numbers_units_and_model_codes_are_kept(trained, query, kept):
    assert set(kept) <= set(parts(load(trained["terms"]).rewrite([query])[0].rewrite))


def test_an_export_has_the_runs_keywords_and_no_blocked_one(trained, tmp_path):
    run = trained["keywords"]
    assert qrl_json("export", run, "--out", tmp_path / "export")["malformed"] == 0
    items, queries = (read_jsonl(tmp_path / f"export/{name}.jsonl") for name in ("items", "queries"))
    assert len(items) == 128 and all(item["keywords"] for item in items)
    assert any("Velvet" in item["text"] for item in items)
    assert "velvet" not in str([(row["keywords"], row["terms"]) for row in items + queries]).lower()
    results = load(run).rewrite([row["text"] for row in queries])
    assert [list(result.rewrite) for result in results] == [row["keywords"] for row in queries]
    assert "velvet" not in qrl("rewrite", run, "velvet sofa").stdout
    assert "velvet" not in qrl("rewrite", run, "--side", "item", "Lumo Velvet Sofa").stdout


def test_a_run_without_an_item_side_exports_a_table_for_a_list_of_queries(trained, tmp_path):
    (frequent := tmp_path / "frequent.txt").write_text("oak dsek\n\n=sofa\n")
    expected = load(trained["terms"]).rewrite(["oak dsek", "=sofa"])
    assert qrl_json("export", trained["terms"], "--queries", frequent, "--out", tmp_path / "out")["queries"] == 2
    rows = read_jsonl(tmp_path / "out/queries.jsonl")
    assert [(row["query"], row["params"]) for row in rows] == [(one.rewrite, one.params) for one in expected]
    files = qrl_json("export", trained["terms"], "--queries", frequent, "--format", "csv", "--out", tmp_path / "csv")
    assert files["files"] == [str(table := tmp_path / "csv/queries.csv")]
    assert f'"\'=sofa","{expected[1].rewrite}"' in table.read_text()


def test_a_recipe_rewrites_as_guided_does(trained, monkeypatch):
    shorten_fits(monkeypatch, steps=100)
    row = read_jsonl(trained["terms"] / "eval.jsonl")[0]
    (result,) = qrl_json("rewrite", trained["terms"].parent / "recipe.yaml", row["text"], *OPTIONS["terms"])
    assert result["rewrite"] == row["rewrites"]["guided"]
