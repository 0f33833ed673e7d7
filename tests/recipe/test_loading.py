"""Recipes given as mappings, and the limits on YAML."""

import copy
import traceback
from pathlib import Path
from types import MappingProxyType

import pytest
import yaml

from qrl.api import UserError
from qrl.recipe.loading import load_recipe
from support import replace_text


def nested_aliases(template):
    """Nine levels that each repeat the one before nine times."""
    levels = (f"k{n}: &a{n} " + template.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 10))
    return "{k0: &a0 {x: 1}, " + ", ".join(levels) + "}"


def test_a_mapping_loads_as_its_file_does_and_is_not_changed(shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    keys = yaml.safe_load(shop.read_text())
    keys["data"]["path"], keys["model"] = Path("shop"), Path("shop")
    before, overrides = copy.deepcopy(keys), ["train.steps=7", "sides.query.generator.max_new_tokens=5"]
    assert load_recipe(MappingProxyType(keys), overrides) == load_recipe(shop, [*overrides, "model=./shop"])
    assert keys == before


def test_a_mapping_that_holds_itself_is_refused():
    keys = {}
    keys["sides"] = keys
    with pytest.raises(UserError, match="nested more than"):
        load_recipe(keys)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (nested_aliases("[{}]"), "aliases stand for more than"),
        (nested_aliases("{{<<: [{}]}}"), "aliases stand for more than"),
        (f"[&a {'x' * 5000}, {'*a, ' * 100}]", "aliases stand for more than"),
        ("&a [*a]", "refers to the value that holds it"),
        ("&a {<<: *a}", "refers to the value that holds it"),
        ("[" * 200 + "]" * 200, "nested more than"),
        ("[&a0 x, " + ", ".join(f"&a{n} [*a{n - 1}]" for n in range(1, 100)) + "]", "nested more than"),
        ("2020-13-45", "not a valid timestamp"),
        ("{a: 1, a: 2}", "'a' is given twice"),
    ],
    ids=["lists", "merges", "long text", "recursive", "recursive merge", "deep", "deep aliases", "date", "repeat"],
)
def test_unreasonable_yaml_is_refused_in_a_file_and_in_an_override(shop, value, cause):
    with pytest.raises(UserError, match=cause):
        load_recipe(shop, [f"seed={value}"])
    shop.write_text(f"{shop.read_text()}seed: {value}\n")
    with pytest.raises(UserError, match=cause):
        load_recipe(shop)


def test_an_override_with_a_very_long_key_is_refused(shop):
    with pytest.raises(UserError, match="nested more than"):
        load_recipe(shop, ["a." * 2000 + "a=1"])


def test_anchors_and_merges_work_and_an_override_changes_one_use(shop):
    replace_text(shop, "{epochs: 30, learning_rate: 1e-2}", "&warm {<<: {epochs: 1}, epochs: 30, learning_rate: 0.5}")
    replace_text(shop, "{epochs: 20, learning_rate: 1e-2}", "{<<: *warm, epochs: 3}")
    query, item = (side.warm_start for side in load_recipe(shop, ["sides.query.warm_start.epochs=9"]).sides.values())
    assert (query.epochs, item.epochs, item.learning_rate) == (9, 3, 0.5)


@pytest.mark.parametrize(
    "value",
    [
        "{url: https://me:hunter2@localhost",
        "'https://me:hunter2@localhost",
        "*hunter2",
        "!hunter2 x",
        "!hunter2!x y",
        "!!int hunter2",
        "[&hunter2 a, &hunter2 b]",
        "{me:hunter2@localhost, me:hunter2@localhost}",
        "hunter2\x07",
    ],
)
def test_a_yaml_error_gives_the_line_but_not_its_text(shop, value):
    (broken := shop.with_name("broken.yaml")).write_text(f"model: x\nbackend: {value}\n")
    for source, overrides, line in ((broken, [], 2), (shop, [f"backend={value}"], 1)):
        with pytest.raises(UserError, match=f"not valid YAML: .*line {line}") as caught:
            load_recipe(source, overrides)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("key", ["backend", "seed", "train"])
def test_a_misplaced_address_is_quoted_without_its_password(shop, key):
    override = f"{key}=https://me:p@ss/hunter2@localhost"
    with pytest.raises(UserError, match=key) as caught:
        load_recipe(shop, [override])
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
