"""A run that was stopped between its steps, moved, or started from another, goes on with the right state."""

import shutil

import pytest

from qrl.runs.folder import Run
from support import qrl, qrl_json, read_jsonl, refusal, replace_text

POLICY = '''
from contextlib import nullcontext
from qrl import api

class Copying(api.Policy):
    """Rewrites an item into its title's words, and a query into its suggestions."""

    name = "copying"
    default_model = "none"

    def reads_suggestions(self, generator):
        return generator.feedback > 0

    def default_suggesters(self, side, generator, language, judged):
        return ["index_keywords"] if side == "query" else []

    def start(self, job):
        job.out.mkdir(parents=True)

    def train(self, job):
        job.out.mkdir(parents=True)
        (job.out / "steps").write_text(str(job.training.steps))

    def rewrite(self, side, records):
        if side.name == "item":
            return [tuple(record.text.split()) for record in records]
        return [tuple(candidate.text for candidate in best) for best in side.best_candidates(records)]

    def input_hashes(self, side, records, sampling):
        return [api.digest(rewrite) for rewrite in self.rewrite(side, records)]

    def load(self, side, model, sampling):
        return nullcontext(lambda records: self.rewrite(side, records))

    def estimate(self, side, workload):
        return api.Cost(0, 0, 1, 0, 0, "anything")
'''
RECIPE = """
data: {type: wands, path: shop, eval_ids: shop/eval.txt}
backend: keywords
baselines: []
validation: 0
train: {steps: 2}
sides:
  query: {policy: policy.py:Copying, generator: {type: keywords, feedback: 1}, reward: f1, warm_start: none}
  item: {policy: policy.py:Copying, generator: keywords, reward: marginal_f1, warm_start: none}
"""


@pytest.fixture
def recipe(shop):
    (shop.parent / "policy.py").write_text(POLICY)
    shop.write_text(RECIPE)
    return shop


def train(recipe, name, *overrides):
    qrl_json("train", recipe, "--out", recipe.parent / name, *overrides)
    return recipe.parent / name


def stop_in(method, monkeypatch, *command):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Run, method, interrupt)
        assert qrl(*command).exit_code == 130


def rename_desks(recipe):
    replace_text(recipe.parent / "shop/product.csv", " desk ", " bureau ")


def test_suggesters_of_an_abandoned_start_are_kept_only_for_the_same_data(recipe, monkeypatch):
    run = recipe.parent / "run"
    state = run / "suggesters/query/corpus.json"
    stop_in("targets", monkeypatch, "train", recipe, "--out", run)
    fitted, description = state.stat().st_mtime_ns, state.read_text()
    stop_in("targets", monkeypatch, "train", recipe, "--out", run)
    assert state.stat().st_mtime_ns == fitted
    rename_desks(recipe)
    train(recipe, "run")
    assert state.read_text() == (train(recipe, "fresh") / state.relative_to(run)).read_text() != description


def test_start_from_suggests_from_the_items_as_they_now_are(recipe):
    first = train(recipe, "first")
    rename_desks(recipe)
    options = [f"start_from={first / 'stages/2'}", f"sides.query.rewrites={recipe.parent / 'queries.jsonl'}"]
    rows = read_jsonl(train(recipe, "next", *options) / "stages/1/query/rewrites.jsonl")
    assert rows[0]["keywords"] == ["bureau"]


def test_a_stage_that_the_run_has_moved_past_is_not_lengthened(recipe, monkeypatch):
    run = train(recipe, "run")
    stop_in("prune", monkeypatch, "train", recipe, "--out", run, "rounds=2")
    train(recipe, "run", "rounds=2", "train.steps=5")
    assert (run / "stages/2/item/model/steps").read_text() == "2"
    assert (run / "stages/4/item/model/steps").read_text() == "5"


def test_a_moved_project_with_a_local_plugin_rewrites_and_resumes(recipe, tmp_path_factory):
    expected = qrl_json("rewrite", train(recipe, "run"), "desk")
    moved = tmp_path_factory.mktemp("moved") / "project"
    shutil.move(recipe.parent, moved)
    assert qrl_json("rewrite", moved / "run", "desk") == expected
    assert 4 in Run(train(moved / recipe.name, "run", "rounds=2")).finished()
    replace_text(moved / "policy.py", '"anything"', '"nothing"')
    assert "copying changed" in refusal("train", moved / recipe.name, "--out", moved / "run", "rounds=2")


def test_a_folder_with_a_users_run_json_is_left_alone(recipe):
    (mine := recipe.parent / "run.json").write_text('{"name": "my experiment"}')
    assert "qrl did not write its run.json" in refusal("train", recipe, "--out", recipe.parent)
    assert mine.read_text() == '{"name": "my experiment"}' and not (recipe.parent / "recipe.yaml").exists()


def test_a_run_without_saved_suggesters_names_changed_or_missing_data(recipe):
    shutil.rmtree((run := train(recipe, "run")) / "suggesters")
    assert qrl("rewrite", run, "desk").stderr == ""
    replace_text(recipe.parent / "shop/label.csv", "0\t1\tExact", "0\t4\tExact")
    assert "data.label.csv changed" in qrl("rewrite", run, "desk").stderr
    shutil.rmtree(recipe.parent / "shop")
    assert "needs its data files" in refusal("rewrite", run, "desk")
