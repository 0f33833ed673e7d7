"""The store of rewrites, which spares a model from rewriting the same input twice.

A rewrite is stored with a hash of what it was made from, so a changed input is never given a stale one. New rewrites
go to a SQLite cache as they are made. Training then publishes them as JSON Lines, which people and recipes can read.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, Literal

from qrl.core.errors import UserError, warn
from qrl.core.types import FormatError, Record, Rewrite, RewriteFn, Rewrites, SideName
from qrl.hooks.language import Language
from qrl.io.files import read_jsonl
from qrl.io.saved import from_saved
from qrl.io.writing import write_jsonl

SHARD = 4096
SAVE_SECONDS = 2.0

Row = dict[str, Any]
"""A line of a rewrites file: an `id`, a rewrite or an `error`, and as `input` the hash of what it was made from."""

Access = Literal["read", "cache", "publish"]
"""What a store may write: nothing, its cache, or its JSON Lines file too."""


def to_row(record_id: str, rewrite: Rewrite | FormatError, language: Language) -> Row:
    if isinstance(rewrite, FormatError):
        return {"id": record_id, "error": rewrite.reason, "completion": rewrite.completion}
    return {"id": record_id, language.json_key: rewrite}


def from_row(row: Row) -> Rewrite | FormatError:
    if "error" in row:
        return FormatError(row["error"], row.get("completion", ""))
    return from_saved(next(value for key, value in row.items() if key not in ("id", "input")))


def read_rows(path: Path) -> dict[str, Row]:
    rows = {}
    for place, row in read_jsonl(path) if path.exists() else ():
        if "id" not in row or not row.keys() - {"id", "input"}:
            raise UserError(f"{place} is damaged: it should hold an id and a rewrite")
        rows[row["id"]] = row
    return rows


def well_formed(pairs: Iterable[tuple[str, Rewrite | FormatError]]) -> Rewrites:
    return {key: rewrite for key, rewrite in pairs if not isinstance(rewrite, FormatError)}


def read_rewrites(path: Path) -> Rewrites:
    return well_formed((key, from_row(row)) for key, row in read_rows(path).items())


class RewriteStore:
    """One model's rewrites of one side's inputs."""

    def __init__(self, published: Path, cache: Path, side: SideName, language: Language, access: Access) -> None:
        self._path, self._language, self._access = published, language, access
        self._cache = _Cache(cache, side, writes=access != "read")

    @cached_property
    def published(self) -> dict[str, Row]:
        return read_rows(self._path)

    def stream(
        self, records: Iterable[Record], hash_inputs: Callable[[Sequence[Record]], Sequence[str]], rewrite: RewriteFn
    ) -> Iterator[tuple[Record, Rewrite | FormatError]]:
        """Each record with its rewrite, a shard at a time. `rewrite` is called only for those that are not stored."""
        unpublished: dict[str, Row] = {}
        for shard in batched(records, SHARD):
            hashes = dict(zip((record.id for record in shard), hash_inputs(shard), strict=True))
            rows = {key: row for key in hashes if (row := self.published.get(key)) and row.get("input") == hashes[key]}
            found = self._cache.find({key: value for key, value in hashes.items() if key not in rows})
            if missing := [record for record in shard if record.id not in rows and record.id not in found]:
                found |= self._generate(missing, hashes, rewrite)
            rows |= found
            if self._access == "publish":
                unpublished |= {key: found[key] | {"input": value} for key, value in hashes.items() if key in found}
            yield from ((record, from_row(rows[record.id])) for record in shard)
        if unpublished:
            self.publish(unpublished)
            self._cache.forget({key: row["input"] for key, row in unpublished.items()})

    def publish(self, rows: Mapping[str, Row]) -> None:
        self.published.update(rows)
        write_jsonl(self._path, self.published.values())

    def _generate(self, records: Sequence[Record], hashes: Mapping[str, str], rewrite: RewriteFn) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        unsaved: list[Row] = []
        saved_at = time.monotonic()
        try:
            for record, result in zip(records, rewrite(records), strict=True):
                rows[record.id] = row = to_row(record.id, result, self._language)
                unsaved.append(row)
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    self._cache.save(unsaved, hashes)
                    unsaved, saved_at = [], time.monotonic()
        finally:
            self._cache.save(unsaved, hashes)
        return rows


class _Cache:
    """Rows in SQLite, by side, input hash and id. If the file cannot be used, rewriting goes on without it."""

    def __init__(self, path: Path, side: SideName, *, writes: bool) -> None:
        self._path, self._side, self._writes = path, side, writes

    def find(self, hashes: Mapping[str, str]) -> dict[str, Row]:
        if not hashes or not self._path.exists():
            return {}
        try:
            with closing(
                sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True, timeout=60)
            ) as database:
                query = "SELECT row FROM rewrites WHERE key IN (SELECT value FROM json_each(?))"
                rows = [json.loads(row) for (row,) in database.execute(query, [json.dumps(self._keys(hashes))])]
        except sqlite3.Error:
            return {}
        return {row["id"]: row for row in rows}

    def save(self, rows: Sequence[Row], hashes: Mapping[str, str]) -> None:
        keys = self._keys({row["id"]: hashes[row["id"]] for row in rows})
        self._change(
            "INSERT OR REPLACE INTO rewrites VALUES (?, ?)", list(zip(keys, map(json.dumps, rows), strict=True))
        )

    def forget(self, hashes: Mapping[str, str]) -> None:
        if self._change("DELETE FROM rewrites WHERE key = ?", [(key,) for key in self._keys(hashes)]) == 0:
            self._path.unlink()

    def _keys(self, hashes: Mapping[str, str]) -> list[str]:
        return [f"{self._side} {value} {key}" for key, value in hashes.items()]

    def _change(self, statement: str, values: Sequence[tuple[str, ...]]) -> int | None:
        """Returns 1 if any row is left, 0 if none is, and None if nothing was written."""
        if not (self._writes and values):
            return None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS rewrites (key TEXT PRIMARY KEY, row TEXT) WITHOUT ROWID")
                database.executemany(statement, values)
                return int(database.execute("SELECT EXISTS (SELECT 1 FROM rewrites)").fetchone()[0])
        except (OSError, sqlite3.Error) as error:
            self._writes = False
            warn(f"cannot keep rewrites in {self._path} ({error}), so they will be made again next time")
            return None
