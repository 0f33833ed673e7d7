"""The manual's examples run, and its tables name every key."""

import re
from pathlib import Path

import pytest

from qrl.loading import load_recipe
from qrl.recipe import Recipe, Side
from qrl.settings import Training
from qrl_plugins.trainers.torch import TorchTrainer
from support import install, qrl_json, refusal, rewards

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_plugin_example_installs_and_scores(shop, monkeypatch):
    install(shop.parent, monkeypatch, "brevity", blocks("plugins.md", "python")[0])
    assert "brevity" in qrl_json("plugins")["reward"]
    assert rewards(shop, "query", [(1, "lamp, other")], "sides.query.reward=[f1, {type: brevity, cost: 0.25}]") == [0.5]
    assert "sides.query.reward.1.cots: unknown key" in refusal(
        "check", shop, "sides.query.reward=[f1, {type: brevity, cots: 1}]"
    )


def test_the_recipe_examples_load(tmp_path):
    stages = []
    for text in blocks("recipes.md", "yaml"):
        (tmp_path / "recipe.yaml").write_text(text)
        stages.append(len(load_recipe(tmp_path / "recipe.yaml", check_paths=False).stages()))
    assert stages == [1, 10]


def test_the_data_examples_are_read(reviews):
    review, study = blocks("data.md", "json")
    (reviews.parent / "eval.jsonl").write_text(review)
    (reviews.parent / "corpus.jsonl").write_text(study)
    assert qrl_json("eval", reviews)["systems"]["rare_words"]["recall@100"] == 1


@pytest.mark.parametrize(
    ("page", "section"),
    [("recipes.md", Recipe), ("recipes.md", Side), ("training.md", Training), ("training.md", TorchTrainer)],
)
def test_every_key_has_a_row(page, section):
    assert set(section.model_fields) <= set(re.findall(r"^\| `(\w+)` \|", (DOCS / page).read_text(), re.MULTILINE))
