"""Reading the existing rewrites that a recipe starts a side from."""

from collections.abc import Mapping
from pathlib import Path

from qrl.core.errors import UserError
from qrl.core.types import FormatError, Record, Rewrite, Rewrites, SideName
from qrl.io.cells import as_id, require
from qrl.io.files import read_jsonl
from qrl.recipe.side import Side


def read_initial_rewrites(path: Path, name: SideName, side: Side, known: Mapping[str, Record]) -> Rewrites:
    """Read the lines whose ids are in `known`. A rewrite that the generator refuses leaves its input as it is."""
    rewrites: dict[str, Rewrite] = {}
    generator, key, has_lines = side.generator, side.language.json_key, False
    for place, row in read_jsonl(path):
        has_lines = True
        if (record := known.get(as_id(require(row, "id", place), place))) is None:
            continue
        if "error" in row and key not in row:  # This is how a run's own rewrites record malformed output.
            rewrites.setdefault(record.id, generator.unchanged(record, name))
            continue
        if (value := row[key] if key in row else require(row, key, place)) is None:
            continue
        try:
            typed = side.language.from_json(value)
        except ValueError as expected:
            raise UserError(f"{place}: '{key}' should be {expected}") from None
        if isinstance(rewrite := generator.from_user_input(typed), FormatError):
            rewrite = generator.unchanged(record, name)
        if rewrites.setdefault(record.id, rewrite) != rewrite:
            raise UserError(f"{place}: '{record.id}' already has a different rewrite")
    if has_lines and not rewrites:
        raise UserError(f"sides.{name}.rewrites: no line of {path} rewrites a known {name} id")
    return rewrites
