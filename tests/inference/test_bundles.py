"""A bundle gives its run's answers, from anywhere, with nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from fastapi.testclient import TestClient

from qrl import load
from qrl.api import Backend, Record, Request
from qrl.inference.model import Model
from qrl.inference.server import make_app
from qrl.runs import bundle as bundles
from qrl.runs import provenance
from qrl.runs.folder import Run
from qrl.task import snapshot, suggesters
from qrl_plugins.backends.local import Local
from support import install, qrl, qrl_json, read_jsonl, refusal, train, write_jsonl
from support.pages import train_review, train_shop
from support.selector import shorten_fits, write_selector_recipe

QUERIES = ["red desk", "wooden dsek", "cheap lamps 18v", "sofa", "红色", "zzzz"]
ITEMS = [{"title": "Walnut writing desk", "category": "Desks"}, "brass floor lamp"]
TERMS_FOR_ITEMS = "sides.item={policy: selector, generator: terms, reward: marginal_ndcg}"
METHODS = {
    "terms": ("terms",),
    "keywords": ("keywords", "backend.blocked=BLOCKED"),
    "both sides' terms": ("terms", TERMS_FOR_ITEMS),
}


def export(run, out, *overrides):
    qrl_json("export", run, "--format", "bundle", "--out", out, *overrides)
    return out


def answers(source, side="query", inputs=QUERIES):
    return load(source, side=side).rewrite(inputs)


def pages(source, texts):
    with TestClient(make_app(Model.open(source, or_as_typed=True)), base_url="http://localhost") as client:
        assert "<textarea" in client.get("/").text
        paths = ("/page/explain", "/page/compare", "/rewrite")
        return [client.post(path, json={"text": text}).json() for text in texts for path in paths]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def without_cache(tmp_path, monkeypatch):
    """Call it to put the cache where nothing can be written."""

    def block():
        (tmp_path / "file").touch()
        monkeypatch.setenv("QRL_CACHE", str(tmp_path / "file/cache"))

    return block


@pytest.fixture(scope="module", params=METHODS)
def shipped(request, tmp_path_factory, tiny_encoder):
    """A moved bundle, and what its run said before the run and the data were deleted."""
    folder, (generator, *overrides) = tmp_path_factory.mktemp("trained"), METHODS[request.param]
    (folder / "blocked.txt").write_text("lamp\n")
    encoder = shutil.copytree(tiny_encoder, folder / "encoder")
    overrides = [text.replace("BLOCKED", str(folder / "blocked.txt")) for text in overrides]
    with pytest.MonkeyPatch.context() as patch:
        shorten_fits(patch)
        train(write_selector_recipe(folder, generator, encoder, 60), run := folder / "run", *overrides)
    sides = Run(run).read_recipe().trained_sides()
    expected = {
        "answers": {side: answers(run, side, QUERIES if side == "query" else ITEMS) for side in sides},
        "evaluated": {row["text"]: row["rewrites"]["trained"] for row in read_jsonl(run / "eval.jsonl")},
        "pages": pages(run, QUERIES[:3]),
        "provenance": provenance.of_run(Run(run)),
    }
    moved = shutil.move(export(run, folder / "bundle"), tmp_path_factory.mktemp("elsewhere") / "bundle")
    shutil.rmtree(folder)
    return Path(moved), expected


@pytest.fixture
def bundle(terms_run, tmp_path):
    return export(terms_run, tmp_path / "bundle")


def test_it_gives_the_runs_answers_without_reading_a_corpus(shipped, without_cache, monkeypatch, caplog):
    (bundle, expected), before = shipped, contents(shipped[0])
    without_cache()
    monkeypatch.setattr(snapshot.Snapshot, "_read", lambda _: pytest.fail("the corpus was read"))
    for side, results in expected["answers"].items():
        assert answers(bundle, side, QUERIES if side == "query" else ITEMS) == results
    assert contents(bundle) == before and not caplog.text


def test_one_query_at_a_time_gives_what_was_evaluated(shipped):
    model, evaluated = load(shipped[0]), shipped[1]["evaluated"]
    results = {text: model.rewrite([text])[0].rewrite for text in evaluated}
    allowed = model.recipe.backend.open_terms()
    assert results == {
        text: allowed(model.read(text), rewrite if isinstance(rewrite, str) else tuple(rewrite))[0]
        for text, rewrite in evaluated.items()
    }


def test_its_page_is_the_runs(shipped, without_cache):
    without_cache()
    found = pages(shipped[0], QUERIES[:3])
    assert found == shipped[1]["pages"] and found[1]["after"]["results"]


def test_the_command_rewrites_a_file_and_writes_nothing(shipped, tmp_path, monkeypatch):
    (bundle, expected), before = shipped, contents(shipped[0])
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    (file := tmp_path / "queries.txt").write_text("\n".join(QUERIES), encoding="utf-8")
    rewrites = json.loads(json.dumps([result.rewrite for result in expected["answers"]["query"]]))
    assert [row["rewrite"] for row in qrl_json("rewrite", bundle, file)] == rewrites
    assert contents(bundle) == before and not (tmp_path / "cache").exists()


def test_it_has_provenance_an_encoder_only_if_it_is_used_and_no_path_or_link(shipped, tmp_path_factory):
    bundle, expected = shipped
    assert provenance.of_path(bundle) == expected["provenance"] and expected["provenance"].trained
    assert len(list(bundle.rglob("model.safetensors"))) == ("item" in expected["answers"])
    assert not any(path.is_symlink() or (path.is_dir() and not any(path.iterdir())) for path in bundle.rglob("*"))
    root = str(tmp_path_factory.getbasetemp()).encode()
    assert [name for name, content in contents(bundle).items() if root in content] == []


@pytest.mark.parametrize(
    ("shipped", "library"),
    [("terms", "torch"), ("terms", "transformers"), ("keywords", "transformers")],
    indirect=["shipped"],
)
def test_a_selector_starts_without_a_slow_import(shipped, library):
    script = "import sys, qrl; qrl.load(sys.argv[1]).rewrite(['desk']); print(sys.argv[2] in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, shipped[0], library], text=True) == "False\n"


@pytest.mark.parametrize("shipped", ["keywords"], indirect=True)
def test_other_keyword_options_are_not_served_from_the_saved_index(shipped):
    with TestClient(make_app(load(shipped[0], "backend.blocked=[]")), base_url="http://localhost") as client:
        assert client.post("/page/compare", json={"text": "lamp"}).json()["after"]["total"] > 0
    assert pages(shipped[0], ["lamp"])[1]["after"]["total"] == 0


def test_frozen_queries_leave_the_item_side_and_the_page(tmp_path, tiny_encoder, without_cache):
    recipe = write_selector_recipe(tmp_path, "terms", tiny_encoder, 60)
    train(recipe, run := tmp_path / "run", "sides.query={frozen: true}", TERMS_FOR_ITEMS)
    expected, page = qrl_json("rewrite", run, "oak desk", "--side", "item"), pages(run, ["desk"])
    shutil.rmtree(tmp_path / "shop")
    assert pages(run, ["desk"]) == page and page[1]["after"]["results"]
    bundle = export(run, tmp_path / "bundle")
    without_cache()
    assert pages(bundle, ["desk"]) == page
    assert qrl_json("rewrite", bundle, "oak desk", "--side", "item") == expected
    assert "as they were typed" in refusal("rewrite", bundle, "oak desk")


def test_a_run_for_a_cluster_gives_a_bundle_that_needs_none(tmp_path, tiny_encoder, without_cache, serve, caplog):
    run = train_shop(tmp_path, "terms", tiny_encoder, "backend.k=100", "sides.query.suggesters=[words, first_search]")
    expected, cluster = answers(run), serve(lambda *_: pytest.fail("the cluster was asked"))
    (template := tmp_path / "search.json").write_text('{"query": {"match": {"title": "{{query}}"}}}')
    backend = {"type": "opensearch", "url": cluster.url, "index": "shop", "template": str(template)}
    tree = yaml.safe_load((run / "recipe.yaml").read_text()) | {"backend": backend}
    (run / "recipe.yaml").write_text(yaml.safe_dump(tree, sort_keys=False))
    bundle = export(run, tmp_path / "bundle")
    template.unlink()
    without_cache()
    assert answers(bundle) == expected and "saves no index" not in caplog.text
    assert '"title"' in load(bundle).recipe.backend.template.read_text()


def test_a_backend_that_saves_no_index_is_warned_of(tmp_path, tiny_encoder, monkeypatch, caplog):
    run = train_shop(tmp_path, "terms", tiny_encoder, "sides.query.suggesters=[words, first_search]")
    monkeypatch.setattr(Local, "save_index", Backend.save_index)
    assert answers(export(run, tmp_path / "bundle")) == answers(run)
    assert "the backend 'local', which saves no index" in caplog.text


def test_a_frozen_item_side_keeps_its_given_keywords(tmp_path, tiny_encoder):
    given = write_jsonl(tmp_path / "given.jsonl", [{"id": str(n), "keywords": ["bargain"]} for n in range(6)])
    run = train_shop(tmp_path, "keywords", tiny_encoder, "sides.item.frozen=true", f"sides.item.rewrites={given}")
    expected, bundle = pages(run, ["bargain"]), export(run, tmp_path / "bundle")
    given.unlink()
    shutil.rmtree(tmp_path / "shop")
    assert pages(bundle, ["bargain"]) == expected and expected[1]["before"]["total"] == 6


def test_a_frozen_item_side_keeps_its_given_terms(tmp_path, tiny_encoder):
    given = write_jsonl(tmp_path / "given.jsonl", [{"id": str(n), "query": "bargain^1"} for n in range(6)])
    run = train_shop(
        tmp_path, "terms", tiny_encoder, TERMS_FOR_ITEMS, "sides.item.frozen=true", f"sides.item.rewrites={given}"
    )
    expected = pages(run, ["bargain"])
    given.unlink()
    shutil.rmtree(tmp_path / "shop")
    assert pages(run, ["bargain"]) == expected and expected[1]["after"]["total"] == 6
    assert pages(export(run, tmp_path / "bundle"), ["bargain"]) == expected


def test_language_models_bundle_with_only_their_best_weights(run, tmp_path, without_cache, monkeypatch):
    monkeypatch.setattr("qrl.inference.bundle_export.SMALL_MODEL", 0)
    expected = [answers(run, side, QUERIES[:2]) for side in ("query", "item")]
    bundle = export(run, tmp_path / "bundle")
    for folder in (run, tmp_path / "shop"):
        shutil.rmtree(folder)
    without_cache()
    assert [answers(bundle, side, QUERIES[:2]) for side in ("query", "item")] == expected
    assert len(list(bundle.rglob("*.safetensors"))) == 2
    assert not any(str(tmp_path.parent).encode() in content for content in contents(bundle).values())
    explained, compared, _ = pages(bundle, ["desk"])
    assert "account" in explained and "only if its run kept a copy" in compared["detail"]


def test_a_strategys_bundle_fits_seeds_on_its_mirror(review_run, tmp_path, without_cache):
    (seeds := tmp_path / "seeds.txt").write_text("21\n22\n")
    question = ["--field", "P=migraine", "--field", "I=yoga", "--seeds", seeds]
    expected, bundle = qrl_json("rewrite", review_run, *question), export(review_run, tmp_path / "bundle")
    without_cache()
    assert qrl_json("rewrite", bundle, *question) == expected


def test_a_phrase_is_found_in_an_index_whose_lock_cannot_be_written(review_run, tmp_path, monkeypatch):
    """Permissions do not bind the superuser, so a folder stands in the lock's way."""
    task = load(export(review_run, tmp_path / "bundle")).models.task
    (lock,) = (tmp_path / "bundle").rglob(".tantivy-meta.lock")
    lock.unlink()
    lock.mkdir()
    monkeypatch.setattr(os, "access", lambda *_: False)
    (hits,) = task.searcher("item")([Request(Record("", ""), '"rest for migraine"[ti]')])
    assert hits.ids == ["12"]


@pytest.mark.parametrize("writable", [True, False])
def test_a_copy_without_hidden_files_finds_a_phrase(review_run, tmp_path, monkeypatch, writable):
    bundle = export(review_run, tmp_path / "bundle")
    copy = shutil.copytree(bundle, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    before = contents(copy)
    monkeypatch.setattr(os, "access", lambda *_: writable)
    (hits,) = load(copy).models.task.searcher("item")([Request(Record("", ""), '"rest for migraine"[ti]')])
    assert hits.ids == ["12"] and (writable or contents(copy) == before)


def test_a_strategys_bundle_leaves_out_a_large_mirror(tmp_path, monkeypatch):
    monkeypatch.setattr(suggesters, "LARGEST_SNAPSHOT", 0)
    run = train_review(tmp_path)
    expected, bundle = answers(run, inputs=["P: migraine I: yoga"]), export(run, tmp_path / "bundle")
    (tmp_path / "corpus.jsonl").unlink()
    assert answers(bundle, inputs=["P: migraine I: yoga"]) == expected and not list(bundle.rglob("indexes"))


def test_a_corpus_too_large_to_copy_is_still_searched(tmp_path, tiny_encoder, without_cache, monkeypatch):
    monkeypatch.setattr(suggesters, "LARGEST_SNAPSHOT", 0)
    run = train_shop(tmp_path, "terms", tiny_encoder, "sides.query.suggesters=[words, first_search]")
    expected, bundle = answers(run), export(run, tmp_path / "bundle")
    shutil.rmtree(tmp_path / "shop")
    without_cache()
    assert answers(bundle) == expected and pages(bundle, ["lamp"])[1]["after"]["total"] == 3


@pytest.mark.parametrize("command", ["train", "eval", "report", "export", "check", "index", "refresh"])
def test_other_commands_refuse_it(bundle, command):
    assert "is a bundle, which only" in refusal(command, bundle)


def test_nothing_trains_into_it_or_from_it(bundle, terms_run, tmp_path):
    recipe, before = terms_run.parent / "shop.yaml", contents(bundle)
    assert "is a bundle" in refusal("train", recipe, "--out", bundle)
    assert "is a bundle" in refusal("train", recipe, "--out", tmp_path / "next", f"start_from={bundle}/stages/0")
    assert contents(bundle) == before


def test_any_damaged_file_is_named(bundle):
    for name in json.loads((bundle / "bundle.json").read_text())["files"]:
        whole = (bundle / name).read_bytes()
        flipped = whole[:-1] + bytes([whole[-1] ^ 1]) if whole else b"x"
        for damaged in (flipped, None):
            (bundle / name).write_bytes(damaged) if damaged else (bundle / name).unlink()
            assert name in refusal("rewrite", bundle, "desk")
        (bundle / name).write_bytes(whole)
    assert qrl("rewrite", bundle, "desk").exit_code == 0


def test_files_too_large_to_hash_are_still_measured(bundle, monkeypatch):
    monkeypatch.setattr(bundles, "HASHED_BYTES", 0)
    (state,) = bundle.rglob("words.npz")
    state.write_bytes(state.read_bytes()[:-1])
    assert "words.npz is damaged" in refusal("rewrite", bundle, "desk")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 9}, "has bundle format 9"), ({"files": [1]}, "is damaged"), ({"stage": "one"}, "is damaged")],
)
def test_a_manifest_that_cannot_be_used_is_refused(bundle, change, message):
    manifest = bundle / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert message in refusal("rewrite", bundle, "desk")


def test_it_replaces_an_earlier_bundle_and_no_file_of_the_users(bundle, keywords_run, terms_run, tmp_path):
    assert answers(export(keywords_run, bundle)) == answers(keywords_run)
    assert answers(export(terms_run, bundle)) == answers(terms_run)
    assert not (bundle / "suggesters/item").exists()
    (tmp_path / "recipe.yaml").write_text("mine")
    assert "recipe.yaml exists" in refusal("export", terms_run, "--format", "bundle", "--out", tmp_path)
    assert (tmp_path / "recipe.yaml").read_text() == "mine"


def test_a_recipe_or_another_backend_is_refused(terms_run, tmp_path):
    command = ["--format", "bundle", "--out", tmp_path / "bundle"]
    assert "is not a run" in refusal("export", terms_run.parent / "shop.yaml", *command)
    assert "was trained with" in refusal("export", terms_run, *command, "backend=pubmed")


LOCAL = """
import pickle
from qrl.api import Candidate, Suggester

def length(sample):
    return len(sample.rewrite)

class Fixed(Suggester):
    name = "fixed"

    def fit(self, job):
        (job.folder / "state").write_bytes(pickle.dumps("desk"))

    def open(self, context):
        return lambda records: [[Candidate("desk")] for _ in records]
"""


def test_a_local_reward_is_left_out(tmp_path, tiny_encoder):
    (plugin := tmp_path / "mine.py").write_text(LOCAL)
    run = train_shop(tmp_path, "terms", tiny_encoder, f"sides.query.reward={plugin}:length")
    expected, bundle = answers(run), export(run, tmp_path / "bundle")
    plugin.unlink()
    assert answers(bundle) == expected and not any(b"mine.py" in content for content in contents(bundle).values())


def test_a_local_suggester_must_be_installed_and_must_not_pickle(tmp_path, tiny_encoder, monkeypatch):
    (plugin := tmp_path / "mine.py").write_text(LOCAL)
    run = train_shop(tmp_path, "terms", tiny_encoder, f"sides.query.suggesters=[words, '{plugin}:Fixed']")
    command = ["export", run, "--format", "bundle", "--out", tmp_path / "bundle"]
    assert "sides.query.suggesters.1: mine.py:Fixed is a local plugin" in refusal(*command)

    hook = "from qrl.api import hookimpl\n@hookimpl\ndef qrl_suggesters():\n    return [Fixed]\n"
    install(tmp_path, monkeypatch, "bundled_fixed", LOCAL + hook)
    command.append("sides.query.suggesters.1.type=fixed")
    assert "suggesters/query/fixed/state is code or a pickle" in refusal(*command)
    assert not list((tmp_path / "bundle").rglob("*"))
    (run / "suggesters/query/fixed/state").unlink()
    qrl_json(*command)
    assert answers(tmp_path / "bundle") == answers(run)
