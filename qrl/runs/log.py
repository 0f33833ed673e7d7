"""A run's logs of steps, which stay consistent when a resumed run repeats some."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qrl.io.writing import write_text


class Log:
    """A JSON Lines file of steps. Its first write drops the rows from that step on, and any line that a crash cut."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._written = False

    def write(self, rows: list[dict[str, Any]]) -> None:
        if not self._written and self._path.exists():
            lines = self._path.read_bytes().splitlines(keepends=True)
            write_text(self._path, "".join(line.decode() for line in lines if _precedes(line, rows[0])))
        self._written = True
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write("".join(json.dumps(row) + "\n" for row in rows))


def _precedes(line: bytes, row: Mapping[str, Any]) -> bool:
    try:
        return line.endswith(b"\n") and _order(json.loads(line)) < _order(row)
    except ValueError:
        return False


def _order(row: Mapping[str, Any]) -> tuple[int, bool, bool, int, bool]:
    """Where a row falls in a run. Items warm up before queries, and a row without a side closes its stage."""
    return row["stage"], not row["side"], row["side"] == "query", row["step"], row.get("phase") == "validation"
