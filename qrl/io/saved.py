"""Reading back the JSON that qrl saved, with a plain message if a file has been damaged."""

import json
import sys
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import Rewrite
from qrl.io.files import open_text


def read_json(path: Path, *required: str) -> dict[str, Any]:
    """Read a JSON object that must have the `required` keys."""
    try:
        with open_text(path) as stream:
            saved = json.load(stream)
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error
    if not isinstance(saved, dict):
        raise UserError(f"{path} is damaged: it should hold a JSON object")
    if missing := [key for key in required if key not in saved]:
        raise UserError(f"{path} is damaged: it has no '{missing[0]}'")
    return saved


def from_saved(value: str | list[str]) -> Rewrite:
    """A rewrite as it was before JSON turned its tuple into a list. Keywords repeat, so equal ones share memory."""
    return value if isinstance(value, str) else tuple(map(sys.intern, value))
