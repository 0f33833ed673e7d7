"""`qrl init`: write a recipe for the user's files, or the scaffold of a plugin package."""

import keyword
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
POLICIES = ("selector", "lm")


@dataclass(frozen=True)
class _Method:
    """The part of a draft that goes into the recipe, with sentences that say what it is and how to get the others."""

    yaml: str
    is_selector: bool
    sentences: Sequence[str]


def init(kind: str, arguments: Sequence[str], out: Path | None, policy: str | None, generator: str | None) -> None:
    """Write a recipe if `kind` is "recipe", and otherwise a package for that kind of plugin."""
    if kind == "recipe":
        _recipe(arguments, out or Path("recipe.yaml"), policy, generator)
    elif kind not in SCAFFOLDS:
        raise UserError(f"cannot make a '{kind}'; {suggest(kind, ['recipe', *SCAFFOLDS])}")
    elif policy or generator:
        raise UserError("--policy and --generator apply only to qrl init recipe")
    elif len(arguments) != 1:
        raise UserError(f"give the {kind} one name, as in: qrl init {kind} my_{kind}")
    else:
        _package(kind, arguments[0], out or Path(arguments[0]))


def _recipe(arguments: Sequence[str], out: Path, policy: str | None, generator: str | None) -> None:
    """Draft a recipe, and read its data once, so that no recipe is written that the next command would refuse."""
    out = out / "recipe.yaml" if out.is_dir() else out
    require_free(out)
    files, options = _files_and_options(arguments)
    draft = _draft(files, options)
    data = {**draft.data, **options}
    method = _method(draft, policy, generator)
    # Without arguments the draft's files are placeholders, which need not exist.
    tree = {**parse_yaml(render("recipe.yaml", data={}, hints=(), method=method, out=out), str(out)), "data": data}
    dataset = load_recipe(tree, check_paths=bool(files)).data
    paths = dataset.paths()
    sources = list(draft.sources)
    if all(path.exists() for path in paths.values()):
        with blaming("dataset", dataset.name):
            queries = dataset.queries()
            sources += _account(queries)
            if method.is_selector and generator is None and draft.choose_generator:
                method = _method(draft, policy, *draft.choose_generator(dataset, queries))

    def relative(key: str, value: Any) -> Any:
        """Make the paths in an option start at the recipe's folder."""
        if isinstance(value, list):
            return [relative(f"{key}.{number}", inner) for number, inner in enumerate(value)]
        path = paths.get(key) or paths.get(f"{key}.0")
        return os.path.relpath(path, out.resolve().parent) if path else value

    data = {key: relative(key, value) for key, value in data.items()}
    write_text(out, render("recipe.yaml", data=data, hints=draft.hints, method=method, out=out))
    for sentence in (*sources, *method.sentences):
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


def _method(draft: Draft, policy: str | None, generator: str | None, *reasons: str) -> _Method:
    """Take the method that the options name. A selector is the default wherever the draft has one."""
    selectors = draft.selector_methods
    if policy not in (None, *POLICIES):
        raise UserError(f"--policy: there is no recipe for '{policy}'; {suggest(str(policy), POLICIES)}")
    if not selectors and (policy == "selector" or generator):
        raise UserError("these files have a recipe only for a language model; leave out --policy and --generator")
    if policy == "lm" and generator:
        raise UserError("--generator chooses what a selector writes, so it cannot be given with --policy lm")
    if policy == "lm" or not selectors:
        other = ["For a selector, which trains far faster, run qrl init recipe without --policy."] if selectors else []
        return _Method(draft.method, False, ["The recipe trains a language model.", *other])
    generator = generator or next(iter(selectors))
    if generator not in selectors:
        raise UserError(f"--generator: these files have no recipe for '{generator}'; {suggest(generator, selectors)}")
    others = "".join(f"--generator {name} for a selector of {name}, or " for name in selectors if name != generator)
    alternatives = f"To choose otherwise, run qrl init recipe with {others}--policy lm for a language model."
    return _Method(
        selectors[generator], True, [f"The recipe trains a selector of {generator}.", *reasons, alternatives]
    )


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
