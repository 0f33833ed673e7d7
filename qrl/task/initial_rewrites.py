"""The existing rewrites that a recipe starts a side from."""

from collections.abc import Mapping
from pathlib import Path

from qrl.core.errors import UserError
from qrl.core.types import FormatError, Record, Rewrite, SideName
from qrl.hooks.generator import Generator
from qrl.io.cells import as_id, require
from qrl.io.files import read_jsonl


def rewrite_key(rewrite: Rewrite) -> str:
    """The key that holds a rewrite in JSON Lines."""
    return "query" if isinstance(rewrite, str) else "keywords"


def read_given(path: Path, side: SideName, generator: Generator, known: Mapping[str, Record]) -> dict[str, Rewrite]:
    """An over-budget line adds nothing."""
    rewrites: dict[str, Rewrite] = {}
    lines = 0
    for place, row in read_jsonl(path):
        lines += 1
        record = known.get(as_id(require(row, "id", place), place))
        if record is None:
            continue
        original = generator.original(record)
        key = rewrite_key(original)
        if "error" in row and key not in row:  # As a run's own rewrites record malformed output.
            rewrites.setdefault(record.id, original)
            continue
        value = row[key] if key in row else require(row, key, place)
        if value is None:
            continue
        if key == "keywords" and isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = tuple(value)
        elif not isinstance(value, str):
            raise UserError(f"{place}: '{key}' should be {'text' if key == 'query' else 'a list of text'}")
        read = generator.read(value)
        rewrite = original if isinstance(read, FormatError) else read
        if rewrites.setdefault(record.id, rewrite) != rewrite:
            raise UserError(f"{place}: '{record.id}' already has a different rewrite")
    if lines and not rewrites:
        raise UserError(f"sides.{side}.rewrites: no line of {path} rewrites a known {side} id")
    return rewrites
