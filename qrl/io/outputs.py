"""Writing to a place that the user chose.

One rule holds for all output: a file is replaced or deleted only if qrl wrote it and nobody has changed it since. A
page proves that by a hash in its last line, and a folder of files by a manifest of their hashes.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from qrl.core.errors import UserError, warn
from qrl.io.hashing import digest, read_digest
from qrl.io.unhashed_outputs import is_unhashed_report, read_unhashed_export, unhashed_format
from qrl.io.writing import atomic, scratch_folder, write_json

EXPORT_MANIFEST = "export.json"
_LARGEST_DOCUMENT = 1 << 30

Hashes = Mapping[str, list[str]]
"""A file's name to the hashes of what qrl wrote there. There are two only while it is being replaced."""


class _Manifest(NamedTuple):
    hashes: Hashes
    form: str | None = None
    """The format of the export that the files make up, if it is known."""


def require_free(path: Path, is_ours: Callable[[Path], bool] = lambda _: False, writer: str = "") -> None:
    """Raise a `UserError` unless `path` is unused, or is a regular file that `is_ours` knows `writer` wrote."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if nearest != path:
        if not nearest.is_dir():
            raise UserError(f"{nearest} is not a folder; choose another place for the output")
    elif not _is_regular(path) or not is_ours(path):
        cause = f", and no {writer} wrote it or it has changed since" if writer else ""
        raise UserError(f"{path} exists{cause}; move it, or choose another place for the output")


def require_page_writable(path: Path) -> None:
    """Raise a `UserError` unless `write_page` may write to `path`."""
    require_free(path, _is_our_page, "qrl report")


def write_page(path: Path, html: str) -> None:
    """Write an HTML page, with a last line that lets a later call recognise and replace it."""
    require_page_writable(path)
    content = html.encode()
    with atomic(path) as scratch:
        scratch.write_bytes(content + _page_seal(content))


def _is_our_page(path: Path) -> bool:
    if not (content := _read_if_begins(path, b"<!doctype html>")):
        return False
    return content.endswith(_page_seal(content[: -len(_page_seal(b""))])) or is_unhashed_report(content)


def _page_seal(content: bytes) -> bytes:
    return f"<!-- qrl {hashlib.sha256(content).hexdigest()} -->\n".encode()


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """Yield an empty folder in which to write the files that `move_in` will move to the folder `out`."""
    if not out.is_dir():
        require_free(out)
    with scratch_folder(out / "qrl-output") as scratch:
        (folder := scratch / "files").mkdir()
        yield folder


def other_export(out: Path, form: str) -> str | None:
    """The format of the export in the folder `out`, if any of its files is left and its format is not `form`."""
    found = _read_manifest(out / EXPORT_MANIFEST)
    if found and found.form != form and any(_is_regular(out / name) for name in found.hashes):
        return found.form
    return None


def require_no_other_export(out: Path, form: str) -> None:
    """Raise a `UserError` if an export in the format `form` would replace one of another format."""
    if other := other_export(out, form):
        raise UserError(
            f"{out} holds an export in the format '{other}', which one in '{form}' would replace; choose another --out"
        )


def copy_export(out: Path, copy: Path) -> None:
    """Copy the export in the folder `out` to the folder `copy`, where it may replace one of the same format."""
    if not (found := _read_manifest(out / EXPORT_MANIFEST)):
        return
    with staging(copy) as scratch:
        for name in found.hashes:
            if _is_regular(out / name):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(out / name, scratch / name)
        if found.form:
            require_no_other_export(copy, found.form)
        move_in(scratch, copy, form=found.form)


def move_in(
    scratch: Path, out: Path, manifest_name: str = EXPORT_MANIFEST, *, form: str | None = None, prune: bool = True
) -> list[str]:
    """Move the files in `scratch` to the folder `out`, and return their names. If one is refused, none is moved.

    With `prune`, the files of the folder's earlier output that this one lacks are deleted. A file of the user's that
    already has the right content is left as it is, and remains the user's. The manifest records `form`, an export's
    format.
    """
    files = (path for path in scratch.rglob("*") if path.is_file())
    new = {path.relative_to(scratch).as_posix(): read_digest(path) for path in files}
    if manifest_name in new:
        raise UserError(f"an output file cannot be called {manifest_name}, since qrl lists its files there")
    manifest = out / manifest_name
    earlier = _read_manifest(manifest, new)
    require_free(manifest, lambda _: earlier is not None, "export")
    recorded = earlier.hashes if earlier else {}
    present = {name: read_digest(out / name) for name in {*new, *recorded} if _is_regular(out / name)}
    ours = {name: [value] for name, value in present.items() if value in recorded.get(name, ())}
    moved = {name: [value] for name, value in new.items() if name in ours or present.get(name) != value}
    for name in sorted(moved.keys() - ours.keys()):
        require_free(out / name, writer="export")

    # Until the moves are done the manifest accepts both contents, so that the next call can repair a crash.
    both = {name: [*ours.get(name, ()), *moved.get(name, ())] for name in {*ours, *moved}}
    write_json(manifest, _listing(both, form))
    for name in moved:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(out / name)
    if prune:
        for name in sorted(present.keys() - new.keys()):
            if name in ours:
                (out / name).unlink()
            else:
                warn(f"{out / name} is left from an earlier output; it was kept because it has changed since")
    write_json(manifest, _listing(moved if prune else ours | moved, form))
    return sorted(new)


def _listing(hashes: Hashes, form: str | None) -> dict[str, object]:
    listing: dict[str, object] = {
        "files": sorted(hashes),
        "hashes": dict(sorted(hashes.items())),
        "seal": digest([hashes]),
    }
    return {"format": form, **listing} if form else listing


def _read_manifest(path: Path, new_names: Iterable[str] = ()) -> _Manifest | None:
    """Return None if the file is not a manifest as qrl wrote it."""
    if not _is_regular(path):
        return None
    try:
        listing = json.loads(content := _read_if_begins(path, b"{"))
    except (ValueError, RecursionError):
        return None
    if content.decode(errors="replace").splitlines() != json.dumps(listing, indent=2).splitlines():
        return None
    hashes, form = listing.get("hashes"), listing.get("format")
    if not isinstance(hashes, dict):
        hashes = read_unhashed_export(path, listing, set(new_names))
        return None if hashes is None else _Manifest(hashes, unhashed_format(hashes))
    inside = not any(Path(name).is_absolute() or ".." in Path(name).parts for name in hashes)
    return _Manifest(hashes, form) if inside and listing == _listing(hashes, form) else None


def _read_if_begins(path: Path, opening: bytes) -> bytes:
    """Read a file only if it has this opening, since the path may name a large data file."""
    with path.open("rb") as stream:
        return opening + stream.read(_LARGEST_DOCUMENT) if stream.read(len(opening)) == opening else b""


def _is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
