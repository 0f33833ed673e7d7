"""Reading users' files, writing ours atomically, and hashing content."""

import gzip
import hashlib
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from platformdirs import user_cache_path

from qrl.errors import UserError


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if the name ends in `.gz`."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def read_jsonl(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's object, with its place (`file:line`) for error messages."""
    with open_text(path) as stream:
        for number, line in enumerate(stream, start=1):
            if not line.strip():
                continue
            place = f"{path}:{number}"
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise UserError(f"{place}: {error.msg}; each line should be one JSON object") from error
            if not isinstance(row, dict):
                raise UserError(f"{place}: each line should be one JSON object")
            yield place, row


def as_id(value: object, place: str) -> str:
    """An id as a string, even where a spreadsheet or a JSON writer made it a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise UserError(f"{place}: expected an id, got {value!r}")
    return re.sub(r"^(\d+)\.0$", r"\1", str(value).strip())


def require(row: dict[str, Any], key: str, place: str) -> Any:
    if row.get(key) is None:
        raise UserError(f"{place}: '{key}' is missing; the line has {', '.join(row) or 'no keys'}")
    return row[key]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, then move the file or folder written there to `path`, or else discard it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    remove(scratch)
    try:
        yield scratch
        for written in scratch.rglob("*") if scratch.is_dir() and not scratch.is_symlink() else [scratch]:
            if written.is_file():
                with written.open("r+b") as stream:
                    os.fsync(stream.fileno())
        if path.is_dir() and not path.is_symlink():
            remove(path)
        scratch.replace(path)
    finally:
        remove(scratch)


def remove(path: Path) -> None:
    """Delete a file or a folder. A folder is renamed first, so that it is never seen half deleted."""
    doomed = path.with_name(f".{path.name}.removed")
    shutil.rmtree(doomed, ignore_errors=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path.rename(doomed))
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))


def digest(values: Iterable[object]) -> str:
    """A content hash of JSON values."""
    state = hashlib.sha256()
    for value in values:
        state.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return state.hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, so that no random state has to be saved."""
    return int(digest(parts)[:15], 16)


def cache_folder() -> Path:
    """Where indexes are kept: `QRL_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("QRL_CACHE") or user_cache_path("qrl"))
