"""A run's copies of the small files that its recipe names, which stand in for originals that have gone."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qrl.io.writing import atomic
from qrl.recipe.schema import Recipe

LARGEST_FILE = 50_000_000


class Copies:
    """The backend's files, such as a list of blocked words, and the Python files of local plugins."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder.absolute()

    def save(self, recipe: Recipe) -> None:
        originals = {self._backend_file(option, path): path for option, path in recipe.backend.paths().items()}
        for key, plugin in recipe.plugins().items():
            if plugin.reference:
                source = Path(plugin.reference.rpartition(":")[0])
                originals[self._plugin_file(key, source)] = source
        for copy, original in originals.items():
            if original.is_file() and original.stat().st_size <= LARGEST_FILE:
                with atomic(copy) as scratch:
                    shutil.copyfile(original, scratch)

    def plugin_overrides(self, tree: dict[str, Any]) -> Iterator[str]:
        """Yield an override for each local plugin whose file has gone, since the recipe would not load without it."""
        for key, reference in _references(tree):
            file, _, name = reference.rpartition(":")
            if not (self._folder / file).exists() and (copy := self._plugin_file(key, Path(file))).exists():
                yield f"{key}.type={json.dumps(f'{copy}:{name}', ensure_ascii=False)}"

    def with_backend_files(self, recipe: Recipe) -> Recipe:
        paths = recipe.backend.paths()
        gone = {option: self._backend_file(option, path) for option, path in paths.items() if not path.exists()}
        backend = recipe.backend.with_paths({option: copy for option, copy in gone.items() if copy.exists()})
        return recipe.model_copy(update={"backend": backend})

    def _backend_file(self, option: str, original: Path) -> Path:
        return self._folder / "backend" / option / original.name

    def _plugin_file(self, key: str, original: Path) -> Path:
        return self._folder / "plugins" / key / original.name


def _references(node: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and the `FILE.py:NAME` of each local plugin in a saved recipe."""
    if isinstance(node, dict) and isinstance(name := node.get("type"), str) and ".py:" in name:
        yield key, name
    elif isinstance(node, dict | list):
        for part, inner in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _references(inner, f"{key}.{part}".lstrip("."))
