"""Reading a recipe from YAML, with dotted overrides."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from qrl.core.errors import UserError, suggest
from qrl.core.options import Override, explain
from qrl.hooks.registry import Registry
from qrl.io.files import open_text
from qrl.recipe.schema import Recipe, layer


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, whose first value YAML would drop silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 would read 1e-6 as text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+(\.\d*)?[eE][-+]\d+$"), list("0123456789"))


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("qrl_configs"))).glob("*.yaml"))}


def load_recipe(
    source: str | Path, overrides: Sequence[str] = (), registry: Registry | None = None, *, check_paths: bool = True
) -> Recipe:
    """Read a recipe file or a shipped recipe's name, and apply `key=value` overrides."""
    path = _find(source)
    try:
        with open_text(path) as stream:
            tree = yaml.load(stream, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a recipe: it should hold keys such as model, data, backend and sides")
    # Those for every side go first, so that one for a single side wins in any order.
    for override in sorted(overrides, key=lambda text: not text.startswith(("train.", "train="))):
        tree = _apply(tree, override)
    context = {"registry": registry or Registry(), "base": path.parent, "check_paths": check_paths}
    try:
        return Recipe.model_validate(tree, context=context)
    except ValidationError as error:
        raise UserError(explain(error).replace(".reward.0", ".reward", -1 if _single_rewards(tree) else 0)) from error


def _single_rewards(tree: dict[str, Any]) -> bool:
    sides = tree.get("sides")
    return isinstance(sides, dict) and not any(
        isinstance(side, dict) and isinstance(side.get("reward"), list) for side in sides.values()
    )


def _find(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path.resolve()
    shipped = shipped_recipes()
    if str(source) in shipped:
        return shipped[str(source)]
    nearby = [str(path.with_name(other.name)) for other in path.parent.glob("*.y*ml")]
    raise UserError(
        f"'{source}' is neither a recipe file nor a shipped recipe; {suggest(str(source), [*shipped, *nearby])}"
    )


def _apply(tree: dict[str, Any], override: str) -> Any:
    key, equals, text = override.partition("=")
    if not equals or not all(key.split(".")):
        raise UserError(f"'{override}' is not an override: write key=value, as in train.steps=20")
    try:
        value = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{key}: '{text}' is not a YAML value; put it in quotes if it is text") from error
    path = key.split(".")
    tree = _set(tree, path, _mark(value), key)
    if path[0] == "train" and isinstance(tree.get("sides"), dict):
        # The command line outranks what the file says for a single side.
        given = set(path[1:2] or (value if isinstance(value, dict) else ()))
        given |= {"epochs", "steps"} if given & {"epochs", "steps"} else set()
        for name, side in tree["sides"].items():
            if isinstance(side, dict) and isinstance(side.get("train"), dict):
                own = {key: setting for key, setting in side["train"].items() if key not in given}
                if len(path) > 2 and path[1] in side["train"]:
                    own = _set(side["train"], path[1:], _mark(value), key)
                tree = _set(tree, ["sides", name, "train"], own, key)
    return tree


def _set(node: Any, path: Sequence[str], value: Any, key: str, parent: str = "") -> Any:
    """A copy of `node` with `value` at `path`. Nothing is changed in place, since YAML aliases share nodes."""
    if not path:
        return value
    head, rest = path[0], path[1:]
    if isinstance(node, list):
        if len(node) == 1 and not head.isdecimal():
            return [_set(node[0], path, value, key)]
        if not head.isdecimal() or int(head) >= len(node):
            raise UserError(f"{key}: '{parent}' is a list of {len(node)}; choose an entry by its number, from 0")
        return [_set(old, rest, value, key) if index == int(head) else old for index, old in enumerate(node)]
    if not isinstance(node, dict):
        node = {} if node is None else {"type": node}
    change = {head: _set(node.get(head), rest, value, key, head)}
    return layer(node, change) if parent == "train" else {**node, **change}


def _mark(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mark(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mark(inner) for inner in value]
    return Override(value) if isinstance(value, str) else value
