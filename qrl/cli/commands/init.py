import keyword
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qrl.cli.display import say
from qrl.cli.templating import render
from qrl.core.errors import UserError, suggest
from qrl.hooks.dataset import Dataset
from qrl.hooks.registry import Registry
from qrl.io.writing import write_text

SCAFFOLDS = ("reward", "backend", "generator")


def init(kind: str, arguments: Sequence[str], out: Path | None) -> None:
    if kind == "recipe":
        _recipe([Path(each).expanduser() for each in arguments], out or Path("recipe.yaml"))
    elif kind not in SCAFFOLDS:
        raise UserError(f"cannot make a '{kind}'; {suggest(kind, ['recipe', *SCAFFOLDS])}")
    elif len(arguments) != 1:
        raise UserError(f"give the {kind} one name, as in: qrl init {kind} my_{kind}")
    else:
        _package(kind, arguments[0], out or Path(arguments[0]))


def _recipe(files: Sequence[Path], out: Path) -> None:
    out = out / "recipe.yaml" if out.is_dir() else out
    if out.exists():
        raise UserError(f"{out} exists; choose another --out")
    if missing := [path for path in files if not path.exists()]:
        raise UserError(f"{missing[0]} does not exist")
    datasets = [each for each in Registry().plugins["dataset"].values() if issubclass(each, Dataset)]
    draft = next(filter(None, (dataset.draft(files) for dataset in datasets)), None)
    if draft is None:
        raise UserError("no dataset knows these files")

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(located, value))
        return os.path.relpath(value.resolve(), out.resolve().parent) if isinstance(value, Path) else value

    write_text(
        out,
        render("recipe.yaml", data={key: located(value) for key, value in draft.data.items()}, draft=draft, out=out),
    )
    say(f"Wrote {out}. Read it through, then run: qrl check {out}")


def _package(kind: str, name: str, out: Path) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or name in (*keyword.kwlist, "api"):
        raise UserError(
            f"'{name}' cannot be a name: use lower-case letters, digits and underscores, and no Python keyword"
        )
    name = name.replace("-", "_")
    if name in Registry().plugins[kind]:
        raise UserError(f"there is already a {kind} called '{name}'")
    module = f"qrl_{name}" + f"_{kind}" * bool(find_spec(f"qrl_{name}"))
    title = name.title().replace("_", "") + kind.title()
    files = {
        "pyproject.toml": "pyproject.toml",
        f"{module}.py": f"{kind}.py",
        f"tests/test_{name}.py": f"test_{kind}.py",
    }
    if taken := [out / each for each in files if (out / each).exists()]:
        raise UserError(f"{taken[0]} exists; choose another --out")
    for file, template in files.items():
        write_text(out / file, render(template, name=name, module=module, title=title, kind=kind))
    say(f"Wrote {', '.join(files)} in {out}. Next: pip install -e {out.absolute()} pytest && pytest {out}")
