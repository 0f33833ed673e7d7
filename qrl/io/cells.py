"""Turning a table's cell or a JSON value into text or an id, and text into a cell."""

import math
import re
from typing import Any
from unicodedata import normalize

from qrl.core.errors import UserError

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def as_text(cell: object) -> str:
    """Return a cell as NFC text. A whole number has no decimals, and a missing value is the empty string."""
    if isinstance(cell, float):
        cell = None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    if isinstance(cell, list):
        cell = "\n".join(map(as_text, cell))
    text = "" if cell is None else str(cell).rstrip("\0").strip()
    # JSON can spell half of a surrogate pair, which no tokenizer takes.
    return text if text.isascii() else normalize("NFC", text.encode(errors="replace").decode().replace("\xa0", " "))


def as_id(value: object, place: str) -> str:
    """Return an id as a string, even where a spreadsheet or a JSON writer made it a number."""
    if isinstance(value, str) and value.isalnum() and value.isascii():
        return value
    text = as_text(value)
    if text.isdecimal():
        text = normalize("NFKC", text)  # An East Asian keyboard types full-width digits.
    exponent = re.fullmatch(r"(\d)(?:[.,](\d+))?E\+(\d+)", text, re.IGNORECASE)
    if exponent and len(exponent[2] or "") == int(exponent[3]):
        return exponent[1] + (exponent[2] or "")
    if exponent or (isinstance(value, float) and abs(value) >= 1e15):
        raise UserError(
            f"{place}: a spreadsheet has rounded the id {value}; format the column as text and enter it again"
        )
    is_fraction = isinstance(value, float) and not value.is_integer()
    if not text.strip("-") or not (isinstance(value, str) or type(value) in (int, float)) or is_fraction:
        raise UserError(f"{place}: expected an id, got {value!r}")
    return re.sub(r"^(\d+)\.0$", r"\1", text)


def as_spreadsheet_text(cell: str) -> str:
    """Return text for a CSV file. An apostrophe keeps a spreadsheet from reading it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")) else cell


def require(row: dict[str, Any], key: str, place: str) -> Any:
    """Return `row[key]`, or raise an error that names the place and the keys that the row has."""
    if row.get(key) is None:
        raise UserError(f"{place}: '{key}' is missing; the line has {', '.join(row) or 'no keys'}")
    return row[key]
