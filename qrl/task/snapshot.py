"""A run's own copy of the corpus that its suggesters search, so that it can rewrite without its data files."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from qrl.core.errors import UserError
from qrl.core.types import Corpus, Part, Record, Rewrites
from qrl.io.files import read_jsonl
from qrl.io.saved import from_saved, read_json
from qrl.io.saved_rewrites import SavedRewrites, save_rewrites
from qrl.io.writing import write_json

DESCRIPTION = "corpus.json"
RECORDS = "corpus.jsonl.gz"
REWRITES = "rewrites.npz"
INDEXES = "indexes"
"""Only a bundle has this folder and that file, which spare it any pass over the corpus when it starts."""


def save_snapshot(folder: Path, corpus: Corpus, copy_records: bool) -> None:
    """Without `copy_records`, only the corpus's hash is kept."""
    count = None
    if copy_records:
        with gzip.open(folder / RECORDS, "wt", encoding="utf-8", compresslevel=1) as stream:
            count = 0
            for record in corpus.read():
                row = {"id": record.id, "text": record.text, "fields": dict(record.fields), "date": record.date}
                stream.write(json.dumps(row | {"weight": record.weight}) + "\n")
                count += 1
    description = {"fingerprint": corpus.fingerprint(), "records": count, "rewrites": dict(corpus.rewrites)}
    write_json(folder / DESCRIPTION, description)


def has_records(folder: Path) -> bool:
    return (folder / RECORDS).exists()


def map_rewrites(folder: Path) -> None:
    """Move a snapshot's rewrites to a file that opens without being read."""
    description = read_json(folder / DESCRIPTION, "rewrites")
    if description["rewrites"]:
        save_rewrites(folder / REWRITES, description["rewrites"])
        write_json(folder / DESCRIPTION, description | {"rewrites": {}})


class Snapshot:
    """A saved corpus. One that was saved only as a hash is read from `original`, provided that it is unchanged."""

    def __init__(self, folder: Path, original: Corpus) -> None:
        self._folder, self._original = folder, original
        description = read_json(folder / DESCRIPTION, "fingerprint", "records", "rewrites")
        self.fingerprint: str = description["fingerprint"]
        self.rewrites: Rewrites = {key: from_saved(value) for key, value in description["rewrites"].items()}
        if (folder / REWRITES).exists():
            self.rewrites = SavedRewrites(folder / REWRITES)
        self._count: int | None = description["records"]

    def corpus(self) -> Corpus:
        indexes = self._folder / INDEXES if (self._folder / INDEXES).is_dir() else None
        return Corpus(self._read, lambda: self.fingerprint, self.rewrites, self._parts, self._original.watch, indexes)

    def _parts(self) -> Sequence[Part]:
        return self._unchanged_original().parts() if self._count is None else ()

    def _read(self) -> Iterator[Record]:
        if self._count is None:
            yield from self._unchanged_original().read()
            return
        count = 0
        for _, row in read_jsonl(self._folder / RECORDS):
            count += 1
            yield Record(**row)
        if count != self._count:
            raise UserError(f"{self._folder / RECORDS} is damaged: it has {count:,} of {self._count:,} records")

    def _unchanged_original(self) -> Corpus:
        remedy = "The corpus was too large to copy into the run, so name the original with a data.… override"
        try:
            unchanged = self._original.fingerprint() == self.fingerprint
        except (OSError, UserError) as error:
            raise UserError(f"cannot read the corpus that the run was trained on: {error}. {remedy}") from error
        if not unchanged:
            raise UserError(f"the corpus has changed since the run was trained on it. {remedy}")
        return self._original
