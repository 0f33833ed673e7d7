"""Training selectors through the engine: resuming, the objectives, and plugins that know nothing of selectors."""

import signal

import pytest

from qrl import load
from qrl.recipe.loading import load_recipe
from qrl_plugins.backends.local import Local
from qrl_plugins.languages.terms import TermsLanguage
from qrl_plugins.rewards.ndcg import Ndcg
from support import logs, offering, qrl, qrl_json, refusal, steps, train, weights
from support.selector import write_selector_recipe

pytestmark = pytest.mark.usefixtures("quick_fits")

BOTH = pytest.mark.parametrize("generator", ["terms", "keywords"])


@pytest.fixture
def generator():
    return "terms"


@pytest.fixture
def recipe(tmp_path, generator, tiny_encoder):
    return write_selector_recipe(tmp_path, generator, tiny_encoder, queries=16)


@pytest.mark.parametrize(
    ("generator", "options"),
    [("terms", ["train.algorithm=ppo", "train.kl=0.1"]), ("keywords", ["train.validate_every=2"])],
)
def test_an_interrupted_run_ends_as_an_unbroken_one(recipe, options):
    whole, broken, taken = recipe.parent / "whole", recipe.parent / "broken", []

    def interrupt(event):
        if event.phase == "rl":
            taken.append((event.stage, event.step))
            if event.step == 3:
                signal.raise_signal(signal.SIGINT)

    expected = train(recipe, whole, *options)
    for _ in range(expected["stages"]["finished"]):
        with pytest.raises(KeyboardInterrupt):
            train(recipe, broken, *options, watch=interrupt)
    assert train(recipe, broken, *options, watch=interrupt) == expected
    assert taken == [(row["stage"], row["step"]) for row in steps(whole)], "no step should be taken twice"
    assert weights(broken) == weights(whole) and logs(broken) == logs(whole)


def test_on_a_service_the_start_follows_similar_queries(recipe):
    def added_at_the_start(*options):
        train(recipe, run := recipe.parent / str(len(options)), "train.steps=0", *options)
        return sum(len(one.rewrite.terms) - len(one.input.split()) for one in load(run).rewrite(["sofa", "oak desk"]))

    (template := recipe.parent / "search.json").write_text('{"query": {"match": {"title": "{{query}}"}}}')
    cluster = f"backend={{type: opensearch, url: 'http://localhost:9200', index: shop, template: {template}}}"
    follow = load_recipe(recipe, [cluster]).sides["query"].policy.follow
    assert load_recipe(recipe, [cluster, "sides.query.policy.follow=null"]).sides["query"].policy.follow is None
    assert added_at_the_start() == 0 < added_at_the_start(f"sides.query.policy.follow={follow}")


def test_raising_the_steps_goes_on_to_the_same_weights(recipe):
    whole, longer, taken = recipe.parent / "whole", recipe.parent / "longer", []
    train(recipe, whole, "validation=0", "train.steps=6")
    for count in (3, 6):
        options = "validation=0", f"train.steps={count}"
        train(recipe, longer, *options, watch=lambda event: event.phase == "rl" and taken.append(event.step))
    assert taken == [1, 2, 3, 4, 5, 6]
    assert weights(longer) == weights(whole) and len(set(weights(whole).values())) == 2


def test_few_queries_cut_the_default_budget_short_but_not_one_that_is_given(recipe):
    def budget(queries, *overrides):
        return load_recipe("ranked-selector", [data, *overrides]).sides["query"].train.total_steps(queries)

    data = f"data={{type: wands, path: {recipe.parent / 'shop'}}}"
    assert (budget(300), budget(5000), budget(300, "train.max_epochs=2")) == (150, 1000, 20)
    assert budget(300, "train.steps=900") == budget(300, "sides.query.train.epochs=90") == 900

    train(recipe, run := recipe.parent / "run", "train={batch_size: 8, max_epochs: 1}")
    assert len(steps(run)) == 2
    assert load_recipe(run / "recipe.yaml", ["train.max_epochs=3"]).sides["query"].train.total_steps(16) == 6
    train(recipe, run, "train={batch_size: 8, steps: 5}")
    assert [row["step"] for row in steps(run)] == [1, 2, 3, 4, 5]


def test_a_heavier_kl_term_keeps_the_policy_nearer_its_start(recipe):
    def distance(kl):
        run = recipe.parent / f"run-{kl}"
        train(recipe, run, "train.steps=20", f"train.kl={kl}")
        assert steps(run)[0]["kl"] == pytest.approx(0, abs=1e-6)
        return sum(row["kl"] for row in steps(run)[10:])

    assert 0 < distance(10) < distance(0.0001) / 2


@pytest.mark.parametrize("generator", ["keywords"])
def test_ppo_raises_the_reward(recipe):
    run = recipe.parent / "run"
    train(recipe, run, "train.algorithm=ppo", "sides.item.frozen=true", "train.steps=40", "train.batch_size=12")
    rewards = [row["reward"] for row in steps(run)]
    assert sum(rewards[-5:]) > 1.1 * sum(rewards[:5])


class PlainNdcg(Ndcg):
    """It hides the group ability of what it prepares, as `PlainLocal` does of what it opens."""

    name = "plain_ndcg"

    def prepare(self, stage):
        score = super().prepare(stage)
        return lambda samples: score(samples)


class PlainLocal(Local):
    name = "plain_local"

    def open(self, corpus):
        search = super().open(corpus)
        return lambda requests: search(requests)


def test_a_reward_or_a_backend_without_group_scoring_trains_the_same_weights(recipe):
    plugins, results = [offering("reward", PlainNdcg), offering("backend", PlainLocal)], []
    plain_backend = "backend={type: plain_local, mode: bm25, k: 100}"
    for number, options in enumerate([[], ["sides.query.reward=plain_ndcg"], [plain_backend]]):
        run = recipe.parent / f"run{number}"
        summary = train(recipe, run, "validation=0", *options, plugins=plugins)
        results.append((weights(run), [row["reward"] for row in steps(run)], summary["systems"]))
    # The plain backend cannot check a finished rewrite's constraints, so only its training is the same.
    assert results[0] == results[1] and results[0][:2] == results[2][:2]


SYNONYMS = """
from qrl.api import InputPath


def synonyms(record, path: InputPath):
    for line in path.read_text().splitlines():
        word, *others = line.split(",")
        if word in record.text.lower().split():
            yield from others
"""


@BOTH
def test_a_selector_learns_to_trust_a_file_of_synonyms(recipe):
    folder, run = recipe.parent, recipe.parent / "run"
    (folder / "synonyms.py").write_text(SYNONYMS)
    (folder / "synonyms.csv").write_text("couch,sofa\nsettee,sofa\ndavenport,sofa\n")
    suggesters = f"[words, {{type: '{folder}/synonyms.py:synonyms', path: '{folder}/synonyms.csv'}}]"
    options = f"sides.query.suggesters={suggesters}", "validation=0", "sides.query.train.steps=40"
    qrl_json("train", recipe, "--out", run, *options)
    (folder / "synonyms.csv").unlink()
    known, unknown = (str(result.rewrite) for result in load(run).rewrite(["davenport", "chesterfield"]))
    assert "sofa" in known and "sofa" not in unknown, "no training query has either word"


@pytest.mark.parametrize("command", ["check", "train"])
def test_a_language_model_is_refused_as_the_encoder(recipe, tiny, command):
    assert "it is a language model" in refusal(command, recipe, f"model={tiny()}", "--out", recipe.parent / "run")
    assert not (recipe.parent / "run").exists()


@pytest.mark.parametrize(
    ("generator", "option", "message"),
    [
        ("terms", "sides.query.generator=boolean", "'selector' does not suit"),
        ("terms", "sides.query.warm_start=template", "takes no warm start"),
        ("terms", "sides.query.policy.start_with=[wrods]", "did you mean 'words'"),
        ("terms", "sides.query.policy.follow=speling", "did you mean 'spelling'"),
        ("terms", "data={type: table, queries: shop/query.csv, judgments: shop/label.csv}", "there are no items"),
        ("keywords", "shared_model=true", "each needs a selector"),
    ],
)
def test_a_setting_that_a_selector_cannot_follow_is_refused(recipe, option, message, monkeypatch):
    monkeypatch.chdir(recipe.parent)
    assert message in refusal("train", recipe, option, "--out", recipe.parent / "run")


def test_a_run_outlives_a_change_of_the_default_suggesters(recipe, monkeypatch):
    train(recipe, run := recipe.parent / "run", "sides.query.policy.follow=similar_queries")
    expected = load(run).rewrite(["sofa", "oak desk"])
    monkeypatch.setattr(TermsLanguage, "selector_suggesters", {"query": ("words",)})
    assert list(load_recipe(recipe).suggesters_of("query")) == ["words"]
    assert load(run).rewrite(["sofa", "oak desk"]) == expected
    assert "also needs similar_queries" in refusal("rewrite", run, "sofa", "sides.query.suggesters=[words, spelling]")


def test_a_reward_that_needs_no_judgments_gets_suggesters_that_need_none(recipe):
    judged = load_recipe(recipe).suggesters_of("query")
    unjudged = load_recipe(recipe, ["sides.query.reward={type: tiered_rank, by: answers}"]).suggesters_of("query")
    assert unjudged.keys() - judged.keys() == {"vocabulary", "first_search"}


def test_judgments_that_name_no_item_are_refused(recipe):
    (recipe.parent / "shop/product.csv").write_text("product_id\tproduct_name\nA1\tOak desk\n")
    assert "ids are missing from the corpus" in refusal("train", recipe, "--out", recipe.parent / "run")


def test_start_from_takes_a_selectors_weights_and_warns_of_a_new_suggester(recipe):
    first, second = recipe.parent / "first", recipe.parent / "second"
    train(recipe, first, "sides.query.suggesters=[words]")
    options = f"start_from={first}/stages/1", "sides.query.suggesters=[words, vocabulary]"
    assert "without the suggester 'vocabulary'" in qrl("train", recipe, "--out", second, *options).stderr
    file = "stages/{}/query/model/selector.safetensors"
    assert weights(second)[file.format(0)] == weights(first)[file.format(1)]


@pytest.mark.parametrize("generator", ["keywords"])
def test_a_language_model_and_a_selector_train_together(recipe, tiny):
    query = f"sides.query={{generator: {{type: keywords, max_new_tokens: 8}}, reward: f1, model: '{tiny()}'}}"
    printed = qrl("check", recipe, query, "--sample").stdout
    assert "query samples, from the base model" in printed and "item samples, made from the inputs'" in printed
    train(recipe, recipe.parent / "run", query, "train.steps=1")
    assert [row["side"] for row in steps(recipe.parent / "run")] == ["query", "item"]
    assert "sofa" in load(recipe.parent / "run", side="item").rewrite(["Navy sofa"])[0].rewrite
