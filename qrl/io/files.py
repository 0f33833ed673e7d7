"""Opening users' text, XML and JSON Lines files, with errors that name the file."""

import io
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from xml.etree import ElementTree

from isal import igzip
from isal.igzip_lib import IsalError

from qrl.core.errors import UserError


def file_kind(path: Path) -> str:
    """Return the lower-case suffix of a file's name, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for reading, and decompress it if its name ends in `.gz`."""
    try:
        with (igzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, IsalError) as error:  # type: ignore[misc]  # isal's stub calls it an instance.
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
    """Yield the elements that have one of `tags`. Each is emptied when the next is read, and no DTD is fetched."""
    try:
        with open_bytes(path) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag in tags:
                    yield element
                    element.clear()
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not valid XML: {error}") from error


def read_jsonl(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each line's object, with its place (`file:line`) for error messages."""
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
