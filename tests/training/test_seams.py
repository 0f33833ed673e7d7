"""What plugins of each kind can and cannot do in a run."""

from contextlib import nullcontext

import pytest
import yaml

import qrl as library
from qrl.api import Cost, Outage, Policy, Unscorable, UserError
from qrl_plugins.backends.keywords import KeywordBackend
from support import offering, qrl_json, read_jsonl, refusal, rewards, task_of, train

LOCAL_PLUGINS = """
from qrl import api
from qrl_plugins.generators.keywords import Keywords

def synonyms(record, path: api.InputPath):
    for line in path.read_text().splitlines():
        word, synonym = line.split("=")
        if word in record.text:
            yield synonym

class Mine(Keywords):
    name = "mine"

class Everything(api.Baseline):
    name = "everything"

    def retrieve(self, job):
        return [api.Hits([item.id for item in job.corpus.read()]) for _ in job.queries]
"""


class Lookup(Policy):
    """Learns each training query's best single keyword by trying them all. It has no torch, prompt or completion."""

    name = "lookup"
    default_model = "none"

    def reads_suggestions(self, generator):
        return False

    def start(self, job):
        job.out.mkdir(parents=True)
        (job.out / "table.yaml").write_text("{}")

    def train(self, job):
        def best(record):
            words = ["desk", "lamp", "sofa", "rug"]
            scores = [outcome.value for outcome in job.score([(record.id, (word,)) for word in words])]
            return words[scores.index(max(scores))]

        with pytest.raises(UserError, match="no query with the id '8'"):
            job.score([("8", ("desk",))])
        table = {record.text: best(record) for record in job.inputs}
        job.out.mkdir(parents=True)
        (job.out / "table.yaml").write_text(yaml.safe_dump(table))

    def load(self, side, model, sampling):
        with open(f"{model}/table.yaml") as stream:  # noqa: PTH123
            table = yaml.safe_load(stream)
        return nullcontext(lambda records: [tuple(table[w] for w in r.text.split() if w in table) for r in records])

    def estimate(self, side, workload):
        return Cost(0, 0, 1, 0, 0, "anything")


LOOKUP = [
    "sides.query.policy=lookup",
    "sides.query.rewrites=null",
    "sides.query.warm_start=none",
    "sides.item.frozen=true",
]


def train_lookup(shop, *overrides, backend=None):
    plugins = [offering("policy", Lookup), *([offering("backend", backend)] if backend else [])]
    return train(shop, shop.parent / "run", *LOOKUP, *overrides, plugins=plugins)


def test_a_policy_without_text_trains_on_training_ids_alone(shop):
    systems = train_lookup(shop)["systems"]
    assert (systems["start"]["f1"], systems["trained"]["f1"]) == (0, 1)


def test_a_backend_is_opened_once_for_each_corpus_and_set_of_rewrites_and_is_closed(shop, tiny):
    opened, closed = [], []

    class Counted(KeywordBackend):
        name = "counted"

        def open(self, corpus):
            search, key = super().open(corpus), (corpus.fingerprint(), dict(corpus.rewrites))
            opened.append(key)
            methods = {"__call__": lambda _, requests: search(requests), "close": lambda _: closed.append(key)}
            return type("Search", (), methods)()

    options = [f"model={tiny()}", "backend=counted", "validation=2", "sides.query.generator.feedback=2", "rounds=2"]
    train(shop, shop.parent / "run", *options, plugins=[offering("backend", Counted)])
    assert all(opened.count(key) == closed.count(key) == 1 for key in opened) and len(opened) >= 2


def test_a_failed_validation_is_asked_again_and_never_stored_as_null(shop):
    failures = {"left": 3}

    class Flaky(KeywordBackend):
        name = "flaky"

        def open(self, corpus):
            search = super().open(corpus)

            def flaky(requests):
                found = list(search(requests))
                if len(requests) <= 2 and failures["left"]:
                    failures["left"] -= 1
                    found[0] = Unscorable("down")
                return found

            return flaky

    with pytest.raises(Outage, match=r"validation failed 3 times \(down\)"):
        train_lookup(shop, "backend=flaky", "validation=2", backend=Flaky)
    assert not list(shop.parent.glob("run/stages/*/stage.json"))
    failures["left"] = 2
    train_lookup(shop, "backend=flaky", "validation=2", backend=Flaky)
    assert [yaml.safe_load(path.read_text())["validation"] for path in shop.parent.glob("run/stages/*/stage.json")] == [
        0.5,
        0.5,
    ]


@pytest.mark.parametrize(
    ("overrides", "metric"),
    [
        ([], "f1"),
        (["sides.query.reward={type: ndcg, k: 5}"], "ndcg@5"),
        (["sides.query.reward=screening"], "reward"),
        (["sides.query.reward=[f1, ndcg]"], "reward"),
        (["primary_metric=map@10"], "map@10"),
    ],
)
def test_the_metric_that_picks_checkpoints_follows_the_reward(shop, overrides, metric):
    summary = train_lookup(shop, "validation=2", *overrides)
    row = next(row for row in read_jsonl(shop.parent / "run/metrics.jsonl") if row["stage"] == 1)
    assert yaml.safe_load((shop.parent / "run/stages/1/stage.json").read_text())["validation"] == row[metric]
    assert summary["metric"] == summary["rl_gain"]["metric"] == ("f1" if metric == "reward" else metric)


def test_a_recipe_chooses_its_baselines_and_metrics(shop):
    (file := shop.parent / "mine.py").write_text(LOCAL_PLUGINS)
    systems = qrl_json("eval", shop, f"baselines=[bm25, '{file}:Everything']", "metrics=[recall, success@1]")["systems"]
    assert list(systems) == ["original", "bm25", "everything"]
    assert systems["everything"] == {"f1": 0.4, "recall": 1, "success@1": 0.5}
    assert "did you mean" in refusal("eval", shop, "metrics=ndgc@10")


def test_a_local_generator_and_suggester_do_all_that_installed_ones_do(shop, tiny):
    (file := shop.parent / "mine.py").write_text(LOCAL_PLUGINS)
    (table := shop.parent / "synonyms.txt").write_text("couch=sofa\nred=desk\n")
    options = [
        f"model={tiny()}",
        f"sides.query.generator={{type: '{file}:Mine', feedback: 1, max_new_tokens: 4}}",
        f"sides.query.suggesters={{type: '{file}:synonyms', path: {table}}}",
    ]
    assert task_of(shop, *options).recipe.sides["query"].warm_start.name == "frequent"
    summary = train(shop, run := shop.parent / "run", *options, "train.steps=0")
    assert summary["systems"]["guided"]["f1"] == 1
    table.write_text("couch=rug\n")
    assert qrl_json("eval", run) == summary
    assert "suggesters.0.path changed" in refusal("train", shop, "--out", run, *options, "train.steps=0")


@pytest.mark.parametrize("reward", ["f1", "ndcg", "screening", "tiered_recall"])
def test_a_querys_weight_multiplies_any_reward(shop, reward):
    pairs, chosen = [(0, "desk"), (0, "rug"), (0, "x" * 400)], f"sides.query.reward={reward}"
    plain = rewards(shop, "query", pairs, chosen)
    header, first, *rest = (path := shop.parent / "shop/query.csv").read_text().splitlines()
    path.write_text("\n".join([f"{header}\tweight", f"{first}\t9", *(f"{line}\t1" for line in rest)]))
    assert rewards(shop, "query", pairs, chosen) == pytest.approx([4.5 * value for value in plain])


def test_python_trains_and_evaluates_a_mapping_as_the_commands_do(shop, tiny, monkeypatch):
    monkeypatch.chdir(shop.parent)
    recipe = yaml.safe_load(shop.read_text().replace("1e-", "1.0e-")) | {"model": tiny()}
    trained = library.train(recipe, "train.steps=1", out="run", progress=False)
    assert trained.summary() == library.evaluate("run").summary() == qrl_json("eval", "run")
    assert library.evaluate(recipe).summary() == qrl_json("eval", shop)
    assert repr(trained).startswith("<Evaluation of 2 queries by f1: original 0.000")
    with pytest.raises(UserError, match="give `out`"):
        library.train(recipe)


@pytest.mark.parametrize("url", ["https://me:hunter2@host:9200", "http://me:hun/ter2@host/x", "me:hunter2@host:9200"])
def test_a_password_in_a_url_is_refused_before_anything_is_written(shop, url):
    message = refusal("train", shop, "--out", shop.parent / "run", f"sampler={{type: openai, base_url: '{url}'}}")
    assert "sampler.base_url" in message and "ter2" not in message and not (shop.parent / "run").exists()
