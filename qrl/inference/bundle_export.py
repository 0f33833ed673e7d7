"""Exporting a run as a bundle."""

import shutil
from dataclasses import replace
from pathlib import Path

from qrl.core.errors import UserError, blaming, warn
from qrl.core.types import Rewrites, SideName
from qrl.encoding.encoder import SOURCE
from qrl.io.arrays import share_arrays
from qrl.io.hashing import read_digest
from qrl.io.outputs import move_in, require_no_other_export, staging
from qrl.io.saved_rewrites import save_rewrites
from qrl.runs import provenance
from qrl.runs.bundle import Bundle
from qrl.runs.bundle_recipe import write_recipe
from qrl.runs.models import RunModels
from qrl.task.snapshot import INDEXES, has_records, map_rewrites
from qrl.task.suggesters import ENCODER, fit_suggesters

BUNDLE = "bundle"
"""The name of the format."""
SMALL_MODEL = 10_000_000
"""A query model of up to this many bytes is also kept as it was before RL, for the server's page to compare with."""
_CODE = (".py", ".pyc", ".so", ".dll", ".dylib", ".pkl", ".pickle", ".joblib", ".pt", ".pth")


def write_bundle(models: RunModels, out: Path) -> list[str]:
    """Write all that the best stage needs for rewriting to the folder `out`, and return the files' names."""
    run, recipe = models.run, models.task.recipe
    if (trained_with := run.read_recipe().backend.name) != recipe.backend.name:
        raise UserError(f"backend: a bundle keeps the backend that its run was trained with, which is '{trained_with}'")
    suggested = [side for side in recipe.trained_sides() if recipe.sides[side].reads_suggestions()]
    searching = [side for side in suggested if any(one.searches for one in recipe.suggesters_of(side).values())]
    # Frozen queries have no suggesters, but the run keeps the items in their folder.
    copied = [side for side in recipe.sides if side in suggested or has_records(run.suggesters(side))]
    run.best()  # An unfinished run is refused before any work.
    require_no_other_export(out, BUNDLE)
    with staging(out) as scratch:
        bundle = Bundle(scratch)
        is_searched = searching and models.sides.backend.name == recipe.backend.name
        write_recipe(recipe, bundle.recipe, recipe.backend if is_searched else None)
        for side in copied:
            _copy_suggesters(models, side, bundle)
            rewrites = _save_item_rewrites(models, bundle) if side == "query" else None
            # The server's page searches the items too, if the run has kept them.
            if side in searching or (side == "query" and has_records(bundle.suggesters(side))):
                _save_index(models, side, rewrites, bundle.suggesters(side) / INDEXES)
            if side in searching and not (bundle.suggesters(side) / INDEXES).exists():
                name = models.sides.backend.name
                warn(f"the suggesters search the backend '{name}', which saves no index, so the bundle depends on it")
        _copy_models(models, bundle)
        encoders = _share_encoders({side: bundle.suggesters(side) / ENCODER for side in suggested})
        provenance.of_run(run).save(scratch)
        paths = sorted(scratch.rglob("*"))
        _refuse_code(paths, scratch)
        share_arrays(paths)
        for folder in filter(_is_empty, paths):  # An empty folder would not survive being copied.
            (folder / "empty").touch()
        bundle.seal(run, encoders)
        names = [name for name in move_in(scratch, out, form=BUNDLE) if name != provenance.PROVENANCE]
    _remove_empty_folders(Bundle(out))
    return names


def _copy(folder: Path, copy: Path) -> None:
    """Permissions are not copied, since the run may be read-only."""
    if not folder.is_dir():
        raise UserError(f"{folder} is missing, so the run is damaged")
    copy.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        (_copy if path.is_dir() else shutil.copyfile)(path, copy / path.name)


def _copy_suggesters(models: RunModels, side: SideName, bundle: Bundle) -> None:
    """A format 1 run has not saved its suggesters."""
    if (saved := models.run.suggesters(side)).is_dir():
        _copy(saved, bundle.suggesters(side))
    else:
        fit_suggesters(models.task, side, bundle.suggesters(side), standalone=True)
    encoder = bundle.suggesters(side) / ENCODER
    if encoder.is_dir() and not any(one.encodes for one in models.task.recipe.suggesters_of(side).values()):
        shutil.rmtree(encoder)
    map_rewrites(bundle.suggesters(side))


def _copy_models(models: RunModels, bundle: Bundle) -> None:
    run = models.run
    origins = {run.origin(run.best(), side) for side in models.task.recipe.trained_sides()}
    start = run.model(0, "query")
    if start.is_dir() and sum(path.stat().st_size for path in start.rglob("*")) <= SMALL_MODEL:
        origins.add((0, "query"))
    for origin in origins:
        _copy(run.model(*origin), bundle.model(*origin))


def _save_item_rewrites(models: RunModels, bundle: Bundle) -> Rewrites | None:
    """Save those of stage 0 and of the best stage, if a model made them, and return the latter."""
    rewrites = None
    for origin in sorted({0, models.run.origin(models.run.best(), "item")[0]}):
        if (rewrites := models.searched_items(origin)) is not None:
            save_rewrites(bundle.item_rewrites(origin), rewrites)
    return rewrites


def _save_index(models: RunModels, side: SideName, rewrites: Rewrites | None, folder: Path) -> None:
    backend, corpus = models.sides.backend, models.sides.suggesters(side).corpus
    with blaming("backend", backend.name):
        backend.save_index(corpus if rewrites is None else replace(corpus, rewrites=rewrites), folder)


def _share_encoders(folders: dict[SideName, Path]) -> dict[SideName, Path]:
    """Delete each copy that equals an earlier one, and return the one that each side is left with."""
    kept: dict[str, Path] = {}
    encoders = {}
    for side, folder in folders.items():
        if folder.is_dir():
            encoders[side] = kept.setdefault(read_digest(folder / SOURCE), folder)
            if encoders[side] != folder:
                shutil.rmtree(folder)
    return encoders


def _remove_empty_folders(bundle: Bundle) -> None:
    """One that an earlier bundle left would be taken for a model, or for a suggester's state."""
    for root in (bundle.stage(0).parent, bundle.suggesters("query").parent):
        for folder in sorted(root.rglob("*"), reverse=True):
            if _is_empty(folder):
                folder.rmdir()


def _is_empty(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _refuse_code(paths: list[Path], root: Path) -> None:
    for path in filter(Path.is_file, paths):
        if path.suffix.lower() in _CODE or _is_pickle(path):
            problem = f"{path.relative_to(root)} is code or a pickle, and a bundle holds neither"
            raise UserError(f"{problem}. A plugin can keep its state with qrl.api.save_state")


def _is_pickle(path: Path) -> bool:
    """A pickle begins with its protocol's number, from 2 to 5, and ends with a full stop."""
    with path.open("rb") as stream:
        if stream.read(2) not in (bytes([0x80, protocol]) for protocol in range(2, 6)):
            return False
        stream.seek(-1, 2)
        return stream.read() == b"."
