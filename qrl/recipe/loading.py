"""Loading a recipe from a file, a shipped name or a mapping, with dotted overrides."""

import re
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qrl.core.errors import UserError, suggest
from qrl.core.options import Override, explain
from qrl.hooks.registry import Registry
from qrl.io.files import open_text
from qrl.recipe.parsing import MAX_DEPTH, TOO_DEEP, parse_yaml
from qrl.recipe.schema import Recipe
from qrl.recipe.side import layer

# An error quotes the wrong value, which may be an address with a password in it.
_URL_LOGIN = re.compile(r"(?<=://)[^\s:/]*:\S*(?=@)")


def shipped_recipes() -> dict[str, Path]:
    """The recipe files that are installed with qrl, by name."""
    return {path.stem: path for path in sorted(Path(str(files("qrl_configs"))).glob("*.yaml"))}


def load_recipe(
    source: str | Path | Mapping[str, Any],
    overrides: Sequence[str] = (),
    registry: Registry | None = None,
    *,
    check_paths: bool = True,
) -> Recipe:
    """Load a recipe file, a shipped recipe's name or a mapping of keys, and apply `key=value` overrides.

    Relative paths in a file start at the file's folder. Those in a mapping or an override start at the current folder.
    """
    if isinstance(source, Mapping):
        tree, base = _copy(source, "the recipe"), Path.cwd()
    else:
        path = _find(source)
        tree, base = read_tree(path), path.parent
    # Overrides for every side go first, so that one for a single side wins wherever it is written.
    for override in sorted(overrides, key=lambda text: not text.startswith(("train.", "train="))):
        tree = _apply(tree, override)
    context = {"registry": registry or Registry(), "base": base, "check_paths": check_paths}
    try:
        return Recipe.model_validate(tree, context=context)
    except ValidationError as error:
        message = _URL_LOGIN.sub("***", explain(error))
    raise UserError(message.replace(".reward.0", ".reward") if _single_rewards(tree) else message)


def read_tree(path: Path) -> dict[str, Any]:
    """The keys of a recipe file, before they are validated."""
    with open_text(path) as stream:
        tree = _copy(parse_yaml(stream.read(), str(path)), str(path))
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a recipe: it should hold keys such as model, data, backend and sides")
    return tree


def _single_rewards(tree: dict[str, Any]) -> bool:
    """Whether no side lists its rewards, in which case an error should not number them."""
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
    """Return a copy of `tree` with one `key=value` override applied."""
    key, equals, text = override.partition("=")
    if not equals or not all(key.split(".")):
        raise UserError(f"'{override}' is not an override: write key=value, as in train.steps=20")
    path = key.split(".")
    value = _copy(parse_yaml(text, f"the value of {key}"), key, Override, depth=len(path))
    tree = _set(tree, path, value, key)
    if path[0] == "train" and isinstance(tree.get("sides"), dict):
        # The command line outranks what the file says for a single side.
        given = set(path[1:2] or (value if isinstance(value, dict) else ()))
        given |= {"epochs", "steps", "max_epochs"} if given & {"epochs", "steps"} else set()
        for name, side in tree["sides"].items():
            if isinstance(side, dict) and isinstance(side.get("train"), dict):
                own = {option: setting for option, setting in side["train"].items() if option not in given}
                if "max_epochs" in given and "max_epochs" in tree["train"]:  # The side's own budget would lift it.
                    own["max_epochs"] = tree["train"]["max_epochs"]
                if len(path) > 2 and path[1] in side["train"]:
                    own = _set(side["train"], path[1:], value, key)
                tree = _set(tree, ["sides", name, "train"], own, key)
    return tree


def _set(node: Any, path: Sequence[str], value: Any, key: str, parent: str = "") -> Any:
    """Return a copy of `node` with `value` at `path`. A plugin's bare name on the way becomes `{type: NAME}`."""
    if not path:
        return value
    head, rest = path[0], path[1:]
    if isinstance(node, list):
        if node and (len(node) == 1 or parent == "reward") and not head.isdecimal():
            return [_set(node[0], path, value, key), *node[1:]]
        if not head.isdecimal() or int(head) >= len(node):
            raise UserError(f"{key}: '{parent}' is a list of {len(node)}; choose an entry by its number, from 0")
        return [_set(old, rest, value, key) if index == int(head) else old for index, old in enumerate(node)]
    if not isinstance(node, dict):
        node = {} if node is None else {"type": node}
    change = {head: _set(node.get(head), rest, value, key, head)}
    return layer(node, change) if parent == "train" else {**node, **change}


def _copy(value: Any, subject: str, text_type: Callable[[str], str] = str, depth: int = 0) -> Any:
    """Copy a tree as plain dicts and lists, with each string made a `text_type` and each `Path` an absolute string."""
    if depth > MAX_DEPTH:
        raise UserError(f"{subject}: {TOO_DEEP}")
    if isinstance(value, Mapping):
        return {key: _copy(inner, subject, text_type, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_copy(inner, subject, text_type, depth + 1) for inner in value]
    if isinstance(value, Path):
        return str(value.expanduser().absolute())
    return text_type(value) if isinstance(value, str) else value
