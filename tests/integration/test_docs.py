"""The manual's examples run, and its tables name every key."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from qrl.cli import app
from qrl.core.settings import Training
from qrl.hooks.registry import Registry
from qrl.io.http import ServiceOptions
from qrl.recipe.loading import load_recipe, shipped_recipes
from qrl.recipe.schema import Recipe
from qrl.recipe.side import Side
from qrl_plugins.backends.local import Local
from qrl_plugins.trainers.torch import TorchTrainer
from qrl_plugins.trainers.verl.trainer import Verl
from support import qrl, qrl_json

DOCS = Path(__file__).parents[2] / "docs"
NBIB = "".join(
    f"PMID- {n}\nTI  - {title}\n\n"
    for n, title in enumerate(["Steroids in asthma", "Asthma", "Yoga for migraine"], 101)
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["reviewers.md", "engineers.md", "plugins.md"])
def test_a_guide_runs_as_written(page, tmp_path, monkeypatch, tiny, tiny_encoder, quick_fits):
    """Only the model and the length of training differ."""
    monkeypatch.chdir(tmp_path)
    Path("records.nbib").write_text(NBIB)

    def smaller(command, recipe=None, *_):
        if command not in ("check", "train"):
            return []
        is_selector = load_recipe(recipe).sides["query"].policy.name == "selector"
        return [f"model={tiny_encoder if is_selector else tiny()}", "train.steps=1"]

    ran = 0
    for language, name, text in re.findall(r"```(\w+) ?(\S*)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        if name:
            Path(name).write_text(text)
        elif language == "python":
            exec(text, {})
        for line in text.splitlines() if language == "sh" else ():
            _, *arguments = shlex.split(line)
            result = qrl(*arguments, *smaller(*arguments))
            assert result.exit_code == 0, (line, result.stderr)
            ran += 1
    assert ran >= 2


def test_every_command_plugin_and_recipe_is_in_the_manual():
    manual = "".join(path.read_text() for path in DOCS.glob("*.md"))
    plugins = [
        name
        for named in Registry().plugins.values()
        for name, each in named.items()
        if each.__module__.startswith("qrl_plugins")
    ]
    assert not [name for name in (*plugins, *shipped_recipes()) if f"`{name}`" not in manual]
    assert not [name for name in typer.main.get_command(app).commands if f"| `qrl {name}" not in manual]


def test_every_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (page.name, anchor)


def test_the_recipe_examples_load(tmp_path):
    stages = []
    for text in blocks("recipes.md", "yaml"):
        (tmp_path / "recipe.yaml").write_text(text)
        stages.append(len(load_recipe(tmp_path / "recipe.yaml", check_paths=False).stages()))
    assert stages == [1, 1, 10]


def test_the_data_examples_are_read(reviews):
    review, study = blocks("data.md", "json")
    (reviews.parent / "eval.jsonl").write_text(review)
    (reviews.parent / "corpus.jsonl").write_text(study)
    assert qrl_json("eval", reviews)["systems"]["rare_words"]["recall@100"] == 1


@pytest.mark.parametrize(
    ("page", "section"),
    [
        ("recipes.md", Recipe),
        ("recipes.md", Side),
        ("training.md", Training),
        ("training.md", TorchTrainer),
        ("scaling.md", Verl),
        ("search.md", Local),
        ("services.md", ServiceOptions),
    ],
)
def test_every_key_has_a_row(page, section):
    assert set(section.model_fields) <= set(re.findall(r"^\| `(\w+)` \|", (DOCS / page).read_text(), re.MULTILINE))
