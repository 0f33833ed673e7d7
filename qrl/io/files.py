"""Reading users' files, writing ours atomically, and hashing content."""

import gzip
import hashlib
import io
import json
import math
import os
import re
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from unicodedata import normalize
from xml.etree import ElementTree

from filelock import FileLock
from platformdirs import user_cache_path

from qrl.core.errors import UserError

LARGE_FILE = 10_000_000


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file, gzipped if the name ends in `.gz`."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def open_text(path: Path, newline: str | None = "") -> Iterator[TextIO]:
    """Open UTF-8 text, which may be gzipped."""
    try:
        with open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", newline=newline)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_xml(path: Path, tags: Collection[str]) -> Iterator[ElementTree.Element]:
    """Each element with one of `tags`. It is emptied when the next is read, and no DTD is fetched."""
    try:
        with open_bytes(path) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag in tags:
                    yield element
                    element.clear()
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not valid XML: {error}") from error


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


def as_text(cell: object) -> str:
    """A cell as text, with its accents composed. A whole number has no decimals, and an empty cell is empty."""
    if isinstance(cell, float):
        cell = None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    if isinstance(cell, list):
        cell = "\n".join(map(as_text, cell))
    text = "" if cell is None else str(cell).strip()
    # JSON can spell half of a surrogate pair, which no tokenizer takes.
    return text if text.isascii() else normalize("NFC", text.encode(errors="replace").decode().replace("\xa0", " "))


def as_id(value: object, place: str) -> str:
    """An id as a string, even where a spreadsheet or a JSON writer made it a number."""
    if isinstance(value, str) and value.isalnum():
        return value
    text = as_text(value)
    exponent = re.fullmatch(r"(\d)(?:[.,](\d+))?E\+(\d+)", text, re.IGNORECASE)
    if exponent and len(exponent[2] or "") == int(exponent[3]):
        return exponent[1] + (exponent[2] or "")
    if exponent or (isinstance(value, float) and abs(value) >= 1e15):
        raise UserError(
            f"{place}: a spreadsheet has rounded the id {value}; format the column as text and enter it again"
        )
    if not text or type(value) not in (str, int, float) or (isinstance(value, float) and not value.is_integer()):
        raise UserError(f"{place}: expected an id, got {value!r}")
    return re.sub(r"^(\d+)\.0$", r"\1", text)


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


def built_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """`folder`, which `build` fills unless it is there. Of several processes, one builds while the others wait."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with atomic(folder) as scratch:
                    scratch.mkdir()
                    build(scratch)
    return folder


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
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)


def digest(values: Iterable[object]) -> str:
    """A content hash of JSON values."""
    state = hashlib.sha256()
    for value in values:
        state.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return state.hexdigest()[:24]


def file_digest(path: Path) -> str:
    """A content hash. That of a large file is kept until the system says that it changed."""
    stat = path.stat()
    memo = (
        cache_folder() / "hashes" / digest([str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    )
    if memo.exists() and (known := memo.read_text()):
        return known
    with path.open("rb") as stream:
        value = hashlib.file_digest(stream, "sha256").hexdigest()[:24]
    if stat.st_size > LARGE_FILE:
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(value)
    return value


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, so that no random state has to be saved."""
    return int(digest(parts)[:15], 16)


def cache_folder() -> Path:
    """Where indexes are kept: `QRL_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("QRL_CACHE") or user_cache_path("qrl"))
