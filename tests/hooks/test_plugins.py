import jsonschema
import pytest
import yaml

from qrl import testing
from qrl.api import Reward, UserError
from qrl.hooks.registry import Registry
from qrl.recipe.loading import shipped_recipes
from support import install, offering, qrl, qrl_json, refusal, replace_text, rewards, task_of, write_jsonl


def test_a_broken_plugin_stops_only_the_recipe_that_needs_it(shop, monkeypatch):
    install(shop.parent, monkeypatch, "broken", "import absent_library")
    assert rewards(shop, "query", [(1, "lamp")]) == [1]
    assert "broken failed to load: ModuleNotFoundError" in refusal("check", shop, "sides.query.reward=theirs")


def test_a_repeated_name_stops_only_the_recipe_that_chooses_it(shop):
    def f1(sample):
        return 0

    assert task_of(shop, "sides.query.reward=ndcg", plugins=[offering("reward", f1)]).splits.train
    with pytest.raises(UserError, match="both register the reward 'f1'"):
        task_of(shop, plugins=[offering("reward", f1)])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def qrl_rewads():\n    return []", "qrl_rewads"),
        ("def qrl_rewards():\n    return 1 / 0", "ZeroDivisionError"),
        ("def qrl_backends():\n    return [int]", "no subclass of qrl.api.Backend"),
    ],
)
def test_a_faulty_hook_is_reported_and_stops_nothing(shop, monkeypatch, source, cause):
    install(shop.parent, monkeypatch, f"hook{len(source)}", f"from qrl.api import hookimpl\n@hookimpl\n{source}")
    assert rewards(shop, "query", [(1, "lamp")]) == [1]
    assert cause in qrl("plugins").stderr


def test_a_function_in_a_local_file_is_a_reward_with_options(shop):
    (shop.parent / "mine.py").write_text(
        "def titles(sample, word: str, each: float = 1):\n"
        "    return each * sum(word in hit.text for hit in sample.top(10))\n"
        "def broken(sample):\n    return sample.relevant['absent']\n"
    )
    replace_text(shop, "reward: f1", "reward: [f1, {type: 'mine.py:titles', word: blue, weight: 0.5}]")
    file = write_jsonl(shop.parent / "lines.jsonl", [{"id": 0, "completion": "desk"}])
    (row,) = qrl_json("score", shop, "--side", "query", file)
    assert (row["reward"], row["parts"]["f1"], row["parts"]["titles"]) == (2, 1, 2)
    assert "did you mean 'each'?" in refusal("eval", shop, "sides.query.reward.1.eahc=2")
    assert "did you mean 'titles'?" in refusal("eval", shop, f"sides.query.reward={shop.parent}/mine.py:title")
    failed = qrl("score", shop, "--side", "query", file, f"sides.query.reward={shop.parent}/mine.py:broken")
    assert failed.exit_code == 1
    assert "the reward 'broken' raised KeyError" in failed.stderr and "mine.py:4" in failed.stderr


def test_a_changed_reward_file_refuses_a_resume(shop, tiny):
    (file := shop.parent / "mine.py").write_text("def size(sample):\n    return len(sample.rewrite)\n")
    command = ["train", shop, "--out", shop.parent / "run", f"model={tiny()}", f"sides.query.reward={file}:size"]
    assert qrl(*command).exit_code == qrl(*command).exit_code == 0
    replace_text(file, "return", "return 1 +")
    assert "size changed" in refusal(*command)


BUILT_IN = Registry().plugins


@pytest.mark.parametrize(
    "name", ["f1", "marginal_f1", "transposed_f1", "ndcg", "screening", "tiered_rank", "tiered_recall"]
)
def test_built_in_rewards_keep_the_contract(name):
    testing.check_reward(BUILT_IN["reward"][name]())


@pytest.mark.parametrize("name", ["boolean", "text", "keywords"])
def test_built_in_generators_keep_the_contract(name):
    testing.check_generator(BUILT_IN["generator"][name]())


@pytest.mark.parametrize(
    ("name", "options"),
    [("local", {}), ("local", {"mode": "bm25"}), ("local", {"sort": "relevance"}), ("keywords", {})],
)
def test_built_in_backends_keep_the_contract(name, options):
    testing.check_backend(BUILT_IN["backend"][name](**options))


@pytest.mark.parametrize("recipe", ["demo", "demo-boolean", "app-store"])
def test_built_in_datasets_keep_the_contract(recipe):
    testing.check_dataset(task_of(recipe).recipe.data)


def test_the_contract_catches_a_reward_that_depends_on_its_batch():
    class Relative(Reward):
        name = "relative"

        def prepare(self, stage):
            return lambda samples: [1 / len(samples)] * len(samples)

    with pytest.raises(AssertionError, match="must not depend on its batch"):
        testing.check_reward(Relative())


def test_the_schema_takes_every_shipped_recipe_and_refuses_a_mistake():
    validator = jsonschema.Draft202012Validator(qrl_json("plugins", "--schema"))
    for path in shipped_recipes().values():
        validator.validate(recipe := yaml.safe_load(path.read_text()))
    assert not validator.is_valid(recipe | {"backend": {"type": "local", "kk": 3}})
