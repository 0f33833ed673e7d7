"""`qrl init`: write a recipe for the user's files, or the scaffold of a plugin package."""

import keyword
import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qrl.cli.templating import render
from qrl.core.errors import UserError, blaming, suggest
from qrl.core.types import Queries
from qrl.display.results import printable, say
from qrl.hooks.dataset import Dataset, Draft
from qrl.hooks.registry import Registry
from qrl.io.outputs import require_free
from qrl.io.writing import write_text
from qrl.recipe.loading import load_recipe
from qrl.recipe.parsing import parse_yaml

SCAFFOLDS = ("reward", "backend", "generator")


def init(kind: str, arguments: Sequence[str], out: Path | None) -> None:
    """Write a recipe if `kind` is "recipe", and otherwise a package for that kind of plugin."""
    if kind == "recipe":
        _recipe(arguments, out or Path("recipe.yaml"))
    elif kind not in SCAFFOLDS:
        raise UserError(f"cannot make a '{kind}'; {suggest(kind, ['recipe', *SCAFFOLDS])}")
    elif len(arguments) != 1:
        raise UserError(f"give the {kind} one name, as in: qrl init {kind} my_{kind}")
    else:
        _package(kind, arguments[0], out or Path(arguments[0]))


def _recipe(arguments: Sequence[str], out: Path) -> None:
    """Draft a recipe, and read its data once, so that no recipe is written that the next command would refuse."""
    out = out / "recipe.yaml" if out.is_dir() else out
    require_free(out)
    files, options = _files_and_options(arguments)
    draft = _draft(files, options)
    data = {**draft.data, **options}
    # Without arguments the draft's files are placeholders, which need not exist.
    tree = {**parse_yaml(render("recipe.yaml", data={}, draft=draft, out=out), str(out)), "data": data}
    dataset = load_recipe(tree, check_paths=bool(files)).data
    paths = dataset.paths()
    sources = list(draft.sources)
    if all(path.exists() for path in paths.values()):
        with blaming("dataset", dataset.name):
            sources += _account(dataset.queries())

    def relative(key: str, value: Any) -> Any:
        """Make the paths in an option start at the recipe's folder."""
        if isinstance(value, list):
            return [relative(f"{key}.{number}", inner) for number, inner in enumerate(value)]
        path = paths.get(key) or paths.get(f"{key}.0")
        return os.path.relpath(path, out.resolve().parent) if path else value

    data = {key: relative(key, value) for key, value in data.items()}
    write_text(out, render("recipe.yaml", data=data, draft=draft, out=out))
    for sentence in sources:
        say(printable(sentence))
    say(f"Wrote {out}. Read it through, then run: qrl check {out}")


def _files_and_options(arguments: Sequence[str]) -> tuple[list[Path], dict[str, Any]]:
    """Separate the files, of which each counts once, from the `data.KEY=VALUE` arguments."""
    files: dict[Path, Path] = {}
    options: dict[str, Any] = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if equals and key.startswith("data."):
            *sections, name = key.split(".")[1:]
            section = options
            for part in sections:
                if not isinstance(section := section.setdefault(part, {}), dict):
                    raise UserError(f"{key}: '{part}' has already been given a value")
            section[name] = parse_yaml(value, f"the value of {key}")
        elif (path := Path(argument).expanduser()).exists():
            files.setdefault(path.resolve(), path)
        elif equals:
            raise UserError(f"'{argument}': init takes only data.KEY=VALUE; set other keys in the recipe")
        else:
            raise UserError(f"{path} does not exist")
    return list(files.values()), options


def _draft(files: Sequence[Path], options: Mapping[str, Any]) -> Draft:
    """Return the draft of the first dataset that knows the files, or of the one that `data.type` names."""
    datasets = {name: plugin for name, plugin in Registry().plugins["dataset"].items() if issubclass(plugin, Dataset)}
    if "type" in options:
        if (name := str(options["type"])) not in datasets:
            raise UserError(f"data.type: there is no dataset '{name}'; {suggest(name, datasets)}")
        datasets = {name: datasets[name]}
    for name, dataset in datasets.items():
        with blaming("dataset", name):
            if draft := dataset.draft(files, options):
                return draft
    raise UserError(f"no recipe can be drafted for these files by the dataset {' or '.join(datasets)}")


def _account(queries: Queries) -> list[str]:
    """Return the sentences that say what was read. Data without a single query is refused."""
    sentences = [
        *queries.sources,
        *(f"{count:,} {note}." for note, count in queries.notes.items()),
        f"Queries: {len(queries.train):,} for training and validation, {len(queries.eval):,} for evaluation.",
    ]
    if not (queries.train or queries.eval):
        raise UserError(f"no query was found in these files. {' '.join(sentences[:-1])}")
    return sentences


def _package(kind: str, name: str, out: Path) -> None:
    """Write an installable package that holds one plugin and its test."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or name in (*keyword.kwlist, "api"):
        raise UserError(
            f"'{name}' cannot be a name: use lower-case letters, digits and underscores, and no Python keyword"
        )
    name = name.replace("-", "_")
    if name in Registry().plugins[kind]:
        raise UserError(f"there is already a {kind} called '{name}'")
    module = f"qrl_{name}_{kind}" if find_spec(f"qrl_{name}") else f"qrl_{name}"
    title = name.title().replace("_", "") + kind.title()
    files = {
        "pyproject.toml": "pyproject.toml",
        f"{module}.py": f"{kind}.py",
        f"tests/test_{name}.py": f"test_{kind}.py",
    }
    for file in files:
        require_free(out / file)
    for file, template in files.items():
        write_text(out / file, render(template, name=name, module=module, title=title, kind=kind))
    say(f"Wrote {', '.join(files)} in {out}. Next: pip install -e {out.absolute()} pytest && pytest {out}")
