"""`qrl refresh`: a run's models over a changed catalogue."""

import json
import re
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from qrl import load, refresh
from qrl.encoding.network import SentenceNetwork
from qrl.inference.server import make_app
from qrl.training import refresh as refreshing
from qrl_plugins.policies import lm
from support import qrl, qrl_json, read_jsonl, refusal, replace_text, train, weights
from support.pages import report_of
from support.selector import shorten_fits, write_selector_recipe

pytestmark = pytest.mark.usefixtures("quick_fits", "undrawn_charts")

NEW_PRODUCTS = {"900": "Velvit Hammock", "901": "Velvit Rope Hammock", "902": "Velvit Garden Hammock"}
"""The brand is one letter from "velvet", which many old products have."""


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def changed_shop(shop, out):
    """A copy with the new products, and without any sectional."""
    products = shutil.copytree(shop, out) / "product.csv"
    kept = [line for line in products.read_text().splitlines() if "sectional" not in line.lower()]
    added = [f"{key}\t{title}\tOutdoor\tHangs between two trees." for key, title in NEW_PRODUCTS.items()]
    products.write_text("\n".join([*kept, *added, ""]))
    return f"data.path={out}"


def page_results(run, text):
    with TestClient(make_app(load(run)), base_url="http://localhost") as client:
        return client.post("/page/compare", json={"text": text}).json()["after"]["results"]


def rewrite_of(run, text):
    return load(run).rewrite([text])[0].rewrite


@pytest.fixture(scope="module")
def runs(tmp_path_factory, tiny_encoder):
    """For a generator: a selector's run, and its refresh. The encoder that the recipe names has gone by then."""
    made = {}

    def get(generator):
        if generator not in made:
            folder = tmp_path_factory.mktemp(generator)
            old, new, encoder = folder / "old", folder / "new", shutil.copytree(tiny_encoder, folder / "encoder")
            with pytest.MonkeyPatch.context() as patch:
                shorten_fits(patch)
                train(write_selector_recipe(folder, generator, encoder, queries=80), old, "validation=0")
                shutil.rmtree(encoder)
                before = contents(old)
                refresh(old, changed_shop(folder / "shop", folder / "changed"), out=new, progress=False)
            assert contents(old) == before
            made[generator] = old, new
        return made[generator]

    return get


@pytest.mark.parametrize("generator", ["terms", "keywords"])
def test_a_new_brand_is_no_longer_corrected_and_finds_its_products(runs, generator):
    old, new = runs(generator)
    # A barely trained selector may guess any word, but at a far lower weight than a correction has.
    before, after = (re.sub(r"\S+\^0\.1\d?", "", str(rewrite_of(run, "velvit"))) for run in (old, new))
    assert "velvet" in before and "velvit" in after and "velvet" not in after
    assert {result["id"] for result in page_results(new, "velvit")[:3]} == NEW_PRODUCTS.keys()
    assert "hammock" not in str(rewrite_of(old, "hamock")) and "hammock" in str(rewrite_of(new, "hamock"))


@pytest.mark.parametrize("generator", ["terms", "keywords"])
def test_removed_products_are_neither_found_nor_suggested(runs, generator):
    old, new = runs(generator)
    for text in ("sectional", "sectionel"):
        assert "Sectional" in str(page_results(old, text)) and "Sectional" not in str(page_results(new, text))
    assert "sectional" in str(rewrite_of(old, "sectionel")) and "sectional" not in str(rewrite_of(new, "sectionel"))


def test_both_sides_meet_in_the_export(runs, tmp_path):
    old, new = runs("keywords")
    qrl_json("export", new, "--out", tmp_path)
    items = {row["id"]: row for row in read_jsonl(tmp_path / "items.jsonl")}
    assert not any("Sectional" in row["text"] for row in items.values())

    def found(run):
        terms = set(load(run).rewrite(["velvit hamock"])[0].terms)
        return {key for key in NEW_PRODUCTS if terms & set(items[key]["terms"])}

    assert found(new) == NEW_PRODUCTS.keys()
    assert "hammock" not in rewrite_of(old, "velvit hamock")


@pytest.mark.parametrize("generator", ["terms", "keywords"])
def test_the_same_data_gives_the_same_models_and_scores(runs, generator, tmp_path):
    old, _ = runs(generator)
    summary = qrl_json("refresh", old, "--out", tmp_path)
    assert summary == json.loads((old / "eval.json").read_text()) | {"trained_in": str(old), "run": str(tmp_path)}
    assert weights(tmp_path) == weights(old) and read_jsonl(tmp_path / "eval.jsonl") == read_jsonl(old / "eval.jsonl")


@pytest.mark.parametrize("queries", [["sides.query={frozen: true}"], []])
def test_new_items_get_weighted_terms(tiny_encoder, tmp_path, queries):
    old, new = tmp_path / "old", tmp_path / "new"
    items = "sides.item={policy: selector, generator: terms, reward: marginal_ndcg}"
    before = train(write_selector_recipe(tmp_path, "terms", tiny_encoder, 80), old, items, *queries, "validation=0")
    summary = qrl_json("refresh", old, changed_shop(tmp_path / "shop", tmp_path / "changed"), "--out", new)
    assert summary["stages"] == before["stages"] and weights(new) == weights(old)
    stored = read_jsonl(new / f"stages/{summary['stages']['best']}/item/rewrites.jsonl")
    assert {row["id"] for row in stored} >= NEW_PRODUCTS.keys() and "is a refresh" in report_of(new)


def test_an_empty_catalogue_is_refused(runs, tmp_path):
    old, _ = runs("terms")
    products = shutil.copytree(old.parent / "shop", tmp_path / "shop") / "product.csv"
    products.write_text(products.read_text().partition("\n")[0])
    assert "no items" in refusal("refresh", old, f"data.path={products.parent}", "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_only_new_items_are_encoded(runs, tmp_path, monkeypatch):
    (old, _), encoded, embed = runs("terms"), [], SentenceNetwork.embed

    def spy(network, texts, role):
        encoded.extend(texts if role == "document" else ())
        return embed(network, texts, role)

    monkeypatch.setattr(SentenceNetwork, "embed", spy)
    shop = shutil.copytree(old.parent / "shop", tmp_path / "shop")
    with (shop / "product.csv").open("a") as products:
        products.write("903\tTeak Swing\tOutdoor\tHangs from a tree.\n")
    refresh(old, f"data.path={shop}", out=tmp_path / "new", progress=False)
    assert [text for text in encoded if " " in text] == ["Teak Swing Outdoor Hangs from a tree."]


def test_a_selectors_items_are_rewritten_with_the_new_suggestions(runs, tmp_path):
    old = shutil.copytree(runs("keywords")[0], tmp_path / "old", symlinks=True)
    stored = old / "stages/2/item/rewrites.jsonl"
    replace_text(stored, '"keywords": [', '"keywords": ["stale", ')
    refresh(old, out=tmp_path / "new", progress=False)
    assert "stale" not in (tmp_path / "new" / stored.relative_to(old)).read_text()


def test_a_refresh_is_an_ordinary_run_that_says_where_it_was_trained(runs, tmp_path):
    old, new = runs("terms")
    moved = shutil.copytree(new, tmp_path / "shop-refresh9", symlinks=True)
    result = qrl("refresh", moved)
    assert f"those of {old}, with no further RL" in result.stdout and f"is {tmp_path}/shop-refresh10." in result.stdout
    again = tmp_path / "shop-refresh10"
    shutil.rmtree(moved)
    assert qrl_json("eval", again) == json.loads((new / "eval.json").read_text())
    assert "is a refresh of <code>old</code>" in report_of(again)
    assert weights(again) == weights(old) and (again / "models/query").resolve() == again / "stages/1/query/model"
    assert f"start_from={again}/stages/1" in refusal("train", again / "recipe.yaml", "--out", again, "model=null")


@pytest.fixture
def prompted(monkeypatch):
    """The texts that a language model is asked to rewrite."""
    texts, rewrite = [], lm._rewrite

    def spy(side, complete, records):
        texts.extend(record.text for record in records)
        return rewrite(side, complete, records)

    monkeypatch.setattr(lm, "_rewrite", spy)
    return texts


def test_a_language_model_rewrites_only_new_and_changed_items(run, prompted):
    products, before = run.parent / "shop/product.csv", json.loads((run / "eval.json").read_text())
    replace_text(products, "red desk 1\t", "green desk 1\t")
    replace_text(products, "11\tred rug 11", "12\tteak bench")
    summary = qrl_json("refresh", run)
    new, best = Path(summary["run"]), summary["stages"]["best"]
    assert new == run.with_name("run-refresh1") and summary["stages"] == before["stages"]
    assert set(prompted) == {"green desk 1", "teak bench", "red desk", "big couch"}
    assert weights(new).items() <= weights(run).items() and load(new).stage == best
    assert {row["id"] for row in read_jsonl(new / "stages/0/item/rewrites.jsonl")} == {*map(str, range(11)), "12"}
    prompted.clear()
    assert qrl_json("export", new)["items"] == 12 and not {"green desk 1", "teak bench"} & set(prompted)


def test_queries_that_the_models_have_seen_are_not_taken_for_held_out(run):
    (run.parent / "shop/eval.txt").write_text("0\n8\n9\n")
    first = qrl_json("refresh", run)
    assert first["trained_on"] == qrl_json("refresh", first["run"])["trained_on"] == 1


def test_an_interrupted_refresh_leaves_nothing_and_can_be_repeated(run, monkeypatch):
    def interrupt(models):
        raise KeyboardInterrupt

    before = contents(run.parent)
    with monkeypatch.context() as patch:
        patch.setattr(refreshing, "evaluate_and_store", interrupt)
        assert qrl("refresh", run).exit_code == 130
    assert contents(run.parent) == before
    # This is what a process that is killed leaves.
    (killed := run.with_name(".run-refresh1.partial")).mkdir()
    (killed / ".qrl-scratch.lock").touch()
    shutil.copytree(run, killed / "new-run-refresh1")
    assert qrl_json("refresh", run)["systems"] == json.loads((run / "eval.json").read_text())["systems"]
    assert run.with_name("run-refresh1").is_dir() and not killed.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--out=run"], "never changes run"),
        (["run", "--out=run/next"], "never changes run"),
        (["run", "--out=shop"], "shop exists"),
        (["run", "--out=shop.yaml"], "shop.yaml exists"),
        (["run", "sides.item.generator.max_new_tokens=9"], "a refresh keeps the run's models"),
        (["run", "new.csv"], "is not an override"),
        (["run", "data.path=nowhere"], "nowhere"),
        (["shop"], "shop is not a run folder"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(run, monkeypatch, arguments, message):
    monkeypatch.chdir(run.parent)
    before = contents(run.parent)
    assert message in refusal("refresh", *arguments)
    assert contents(run.parent) == before
