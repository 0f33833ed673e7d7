"""The suggesters that a selector uses keep their contract, alone and together."""

import numpy as np
import pytest

from qrl import testing
from qrl.api import Encoder
from qrl.hooks.registry import Registry
from qrl.task.sides import Sides
from support import task_of
from support.selector import METHODS, write_selector_recipe

pytestmark = pytest.mark.usefixtures("quick_fits")

DEFAULTS = sorted(
    {
        (name, language)
        for language in ("terms", "keywords")
        for defaults in ("selector_suggesters", "unjudged_suggesters")
        for names in getattr(Registry().plugins["language"][language], defaults).values()
        for name in names
    }
)


@pytest.mark.parametrize(("name", "language"), DEFAULTS)
def test_each_keeps_the_contract(name, language, tiny_encoder):
    options = dict(METHODS[language]["backend"])
    backend = testing.installed("backend", options.pop("type"), **options)
    testing.check_suggester(testing.installed("suggester", name), backend, Encoder(tiny_encoder), language)


def test_similar_queries_keeps_it_when_its_training_queries_are_clustered(tiny_encoder, monkeypatch):
    monkeypatch.setattr("qrl_plugins.search.clusters.MOST_COMPARED", 2)
    monkeypatch.setattr("qrl_plugins.search.clusters.PROBED", 2)
    test_each_keeps_the_contract("similar_queries", "terms", tiny_encoder)


def features(recipe, side):
    """Every candidate of every input, with its score, its numbers and its annotations."""
    with task_of(recipe, "validation=0") as task:
        items = {item.id: tuple(item.text.lower().split()) for item in task.items.all}
        context = Sides(task).context(side, lambda: items if "item" in task.recipe.sides else None)
        records = task.inputs(side)
        offered = context.suggest(records)
        texts = [[one.text for listed in suggestions.values() for one in listed] for suggestions in offered]
        annotations = [
            {name: np.asarray(values).tolist() for name, values in numbers.items()}
            for numbers in context.annotate(records, texts)
        ]
    return {record.id: answer for record, *answer in zip(records, offered, annotations, strict=True)}


@pytest.mark.parametrize(("generator", "side"), [("terms", "query"), ("keywords", "query"), ("keywords", "item")])
def test_changing_an_inputs_own_judgments_changes_none_of_its_features(tmp_path, tiny_encoder, generator, side):
    recipe = write_selector_recipe(tmp_path, generator, tiny_encoder, queries=30)
    # In capitals, a function word is an abbreviation, so these queries have other stems than in lower case.
    header, *lines = (tmp_path / "shop/query.csv").read_text().splitlines()
    queries = [line.replace("\t", "\tSO ", 1) for line in lines[:4]]
    (tmp_path / "shop/query.csv").write_text("\n".join([header, *queries, *lines[4:]]))
    labels, before = tmp_path / "shop/label.csv", features(recipe, side)
    header, *rows = labels.read_text().splitlines()
    for key in list(before)[:2]:
        kept = [row for row in rows if row.split("\t")[side == "item"] != key]
        added = [f"{key}\t{n}\tExact" if side == "query" else f"{n}\t{key}\tExact" for n in range(1, 30, 4)]
        labels.write_text("\n".join([header, *kept, *added]))
        after = features(recipe, side)
        assert after[key] == before[key]
        assert side == "item" or after != before, "other queries should learn from these judgments"
