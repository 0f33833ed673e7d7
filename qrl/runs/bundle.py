"""The layout of a bundle: the part of a run that serving needs, in a folder that can be moved."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import SideName
from qrl.hooks.registry import Registry
from qrl.io.hashing import digest, read_digest
from qrl.io.saved import read_json
from qrl.io.writing import write_json
from qrl.recipe.loading import load_recipe
from qrl.recipe.schema import Recipe
from qrl.runs import bundle_recipe
from qrl.runs.folder import BUNDLE_MANIFEST, Run

FORMAT = 2
HASHED_BYTES = 300_000_000
"""Opening a bundle checks every file's size, and the content of the smallest files up to this total."""


class Bundle(Run):
    """A bundle has a run's layout, with only some of its files. Nothing ever writes to one."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.manifest = path / BUNDLE_MANIFEST

    def read_manifest(self) -> dict[str, Any]:
        return self._manifest

    def read_recipe(self, overrides: Sequence[str] = (), registry: Registry | None = None) -> Recipe:
        self.read_manifest()
        return load_recipe(self.recipe, overrides, Registry(bundle_recipe), check_paths=False)

    def best(self) -> int:
        return int(self._manifest["stage"])

    def encoders(self) -> dict[SideName, Path]:
        """Sides that have the same encoder share one copy."""
        return {side: self.path / name for side, name in self._manifest["encoders"].items()}

    def item_rewrites(self, origin: int) -> Path:
        """The rewrites of the items by the model of the stage `origin`."""
        return self.rewrites(origin, "item").with_suffix(".npz")

    def seal(self, run: Run, encoders: Mapping[SideName, Path]) -> None:
        """Write the manifest, once every other file of `run`'s bundle is in place."""
        files = {
            self._name(path): {"bytes": path.stat().st_size, "hash": read_digest(path)}
            for path in sorted(self.path.rglob("*"))
            if path.is_file() and not _is_lock(path)
        }
        described = run.read_manifest()
        manifest = {"format": FORMAT, "qrl": version("qrl-retrieval"), "stage": run.best()}
        manifest |= {key: described[key] for key in ("rl_sides", "shared_model")}
        manifest |= {"encoders": {side: self._name(path) for side, path in encoders.items()}, "files": files}
        write_json(self.manifest, manifest | {"seal": _seal(manifest)})

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        if (found := read_json(self.manifest, "format")["format"]) != FORMAT:
            remedy = "Export it and open it with the same release of qrl"
            raise UserError(f"{self.path} has bundle format {found}, and this qrl reads format {FORMAT}. {remedy}")
        manifest = read_json(self.manifest, "seal")
        if manifest["seal"] != _seal(manifest):
            raise UserError(f"{self.manifest} is damaged or has been edited; copy or export the bundle again")
        files = sorted((entry["bytes"], name, entry["hash"]) for name, entry in manifest["files"].items())
        total = 0
        for size, name, expected in files:
            path, total = self.path / name, total + size
            if not path.is_file():
                raise UserError(f"{path} is missing, so the bundle is damaged; copy or export it again")
            if path.stat().st_size != size or (total <= HASHED_BYTES and read_digest(path) != expected):
                raise UserError(f"{path} is damaged or has been edited; copy or export the bundle again")
        return manifest


def _is_lock(path: Path) -> bool:
    """An index's hidden lock files hold nothing and are often lost in a copy, so a bundle opens without them."""
    return path.name.startswith(".") and path.suffix == ".lock" and not path.stat().st_size


def _seal(manifest: Mapping[str, object]) -> str:
    return digest([{key: value for key, value in manifest.items() if key != "seal"}])
