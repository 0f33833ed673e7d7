"""The postings of single words, kept as flat arrays beside tantivy's index.

tantivy returns hits one Python object at a time, which for a common word takes far longer than the search. Here the
records of a word, or of all the words with one prefix, are one array slice for each block of records.
"""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

import numpy as np

BLOCK = 2**16
"""The number of records in a block, so that a row within a block fits in two bytes."""
KEY_BYTES = 40
"""Longer words are cut to this length, and a search for one goes to tantivy."""

_FILES: dict[str, np.dtype] = {"keys": np.dtype(f"S{KEY_BYTES}"), "ends": np.dtype("<i8"), "rows": np.dtype("<u2")}


class _Field:
    """One field of the block that is being written. Each distinct word is given a number."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)
        self.words, self.rows, self.sizes = array("I"), array("H"), array("I")


class PostingsWriter:
    """Writes the postings one block at a time, so that its memory does not grow with the corpus."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._fields: dict[str, _Field] = defaultdict(_Field)
        self._blocks: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        """For each field and block, this holds the first row and where the block's keys start and stop."""
        self._row = self._first = self._postings = 0
        self._keys = 1
        self._append(keys=np.array([b""]), ends=np.zeros(1), rows=np.zeros(0))

    def add(self, words: Mapping[str, Iterable[str]]) -> None:
        """Add the next record, given the words of each of its fields."""
        for name, listed in words.items():
            field, distinct = self._fields[name], set(listed)
            field.words.extend(map(field.numbers.__getitem__, distinct))
            field.rows.append(self._row - self._first)
            field.sizes.append(len(distinct))
        self._row += 1
        if self._row - self._first == BLOCK:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._append(rows=np.zeros(1))  # An empty file cannot be mapped.
        (self._folder / "blocks.json").write_text(json.dumps(self._blocks))

    def _flush(self) -> None:
        for name, field in self._fields.items():
            keys = np.array([word.encode() for word in field.numbers], dtype=_FILES["keys"])
            order = np.argsort(keys)
            ranks = np.argsort(order)[np.asarray(field.words)]
            pairs = np.sort(ranks * BLOCK + np.repeat(np.asarray(field.rows), np.asarray(field.sizes)))
            ends = self._postings + np.bincount(ranks, minlength=len(keys)).cumsum()
            self._append(keys=keys[order], ends=ends, rows=pairs % BLOCK)
            self._blocks[name].append((self._first, self._keys, self._keys + len(keys)))
            self._keys, self._postings = self._keys + len(keys), self._postings + len(pairs)
        self._fields.clear()
        self._first = self._row

    def _append(self, **arrays: np.ndarray) -> None:
        for name, values in arrays.items():
            with (self._folder / f"{name}.bin").open("ab") as stream:
                stream.write(values.astype(_FILES[name]).tobytes())


class Postings:
    """Reads the postings through memory maps."""

    def __init__(self, folder: Path) -> None:
        keys, self._ends, self._rows = (
            np.asarray(np.memmap(folder / f"{name}.bin", kind, "r")) for name, kind in _FILES.items()
        )
        self._blocks = {
            field: [(np.uint32(first), start - 1, keys[start:stop]) for first, start, stop in blocks]
            for field, blocks in json.loads((folder / "blocks.json").read_bytes()).items()
        }

    def rows(self, fields: Iterable[str], words: Iterable[str]) -> np.ndarray | None:
        """Return the rows that have any of `words`, with repeats, or None if one is too long or has an inner *."""
        found = [np.zeros(0, np.uint32)]
        for word in words:
            key = word.rstrip("*").encode()
            if len(key) >= KEY_BYTES or b"*" in key:
                return None
            bounds = np.array([key, key + (b"\xff" if word.endswith("*") else b"\x01")], dtype=_FILES["keys"])
            for first, before, keys in (block for field in fields for block in self._blocks.get(field, ())):
                low, high = keys.searchsorted(bounds).tolist()
                if low < high:
                    found.append(self._rows[self._ends[before + low] : self._ends[before + high]] + first)
        return np.concatenate(found)
