"""The postings of single words, of stems and of whole values, kept as flat arrays beside tantivy's index.

tantivy returns hits one Python object at a time, which for a common word takes far longer than the search. Here the
records of a word, or of all the words with one prefix, are one array slice for each segment.
"""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from qrl_plugins.search.boolean.counting import Counts
from qrl_plugins.search.boolean.fields import WHOLE_FIELDS

BLOCK = 2**16
"""The most rows that a segment has, so that a row within it fits in two bytes."""
RANKED = "stems"
"""The field that BM25 ranks by."""

_KEY_BYTES = 24
_LONGEST_PREFIX = 15
"""The key of a term that is too long for one is this many of its bytes, and a hash."""
_TYPES = {"keys": f"S{_KEY_BYTES}", "ends": "<u4", "rows": "<u2", "counts": "<u2", "letters": "u1", "offsets": "<i8"}


class _Block(NamedTuple):
    """One field of one segment. The rows of `keys[n]` are those from `ends[n]` to `ends[n + 1]`."""

    first_row: np.uint32
    keys: np.ndarray
    ends: np.ndarray
    rows: np.ndarray
    counts: np.ndarray = np.zeros(0)
    """In the ranked field, how often each row has its term."""
    letters: np.ndarray = np.zeros(0)
    offsets: np.ndarray = np.zeros(0)
    """In a field of whole values, which tantivy does not hold, the two buffers of an Arrow array of the terms."""

    def matching(self, pattern: str) -> Iterator[np.ndarray]:
        """Yield the rows of each whole value that matches a pattern with wildcards."""
        terms = pa.LargeStringArray.from_buffers(len(self.keys), *map(pa.py_buffer, (self.offsets, self.letters)))
        low, high = self.keys.searchsorted(_prefix_bounds(pattern.partition("*")[0].encode()[:_LONGEST_PREFIX]))
        matches = pc.match_like(terms[low:high], pattern.replace("*", "%"))
        for n in low + np.flatnonzero(matches.to_pylist()):
            yield self.rows[self.ends[n] : self.ends[n + 1]] + self.first_row


def write_postings(folder: Path, fields: Iterable[tuple[str, Counts]]) -> None:
    """Write one segment's postings."""
    spans: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    with (folder / "postings.bin").open("wb") as stream:
        for field, counts in fields:
            for name, values in _arrays(field, counts).items():
                spans[field][name] = len(values), stream.tell()
                stream.write(values.astype(_TYPES[name], copy=False).tobytes())
                stream.write(bytes(8 - stream.tell() % 8))
    (folder / "postings.json").write_text(json.dumps(spans))


def _arrays(field: str, counts: Counts) -> dict[str, np.ndarray]:
    keys = _keys(counts.terms)
    fixed = pa.Array.from_buffers(pa.binary(_KEY_BYTES), len(keys), [None, pa.py_buffer(keys)])
    order = pc.sort_indices(fixed)  # NumPy takes several times as long to sort strings.
    by_term = counts.matrix.tocsc()
    by_term.sum_duplicates()
    by_term = by_term[:, np.from_dlpack(order)]
    arrays = {"keys": keys[np.from_dlpack(order)], "ends": by_term.indptr, "rows": by_term.indices}
    if field == RANKED:
        arrays["counts"] = np.minimum(by_term.data, 2**16 - 1)
    elif field in WHOLE_FIELDS:
        _, offsets, letters = counts.terms.take(order).buffers()
        arrays |= {"letters": np.frombuffer(letters, np.uint8), "offsets": np.frombuffer(offsets, np.int64)}
    return arrays


def _keys(terms: pa.Array) -> np.ndarray:
    """Return `_key` of each term, calling it only for the long ones."""
    _, offsets, buffer = terms.buffers()
    starts, letters = np.frombuffer(offsets, np.int64, len(terms) + 1), buffer.to_pybytes() + bytes(_KEY_BYTES)
    lengths = np.diff(starts)
    windows = sliding_window_view(np.frombuffer(letters, np.uint8), _KEY_BYTES)[starts[:-1]]
    keys = (windows * (np.arange(_KEY_BYTES) < lengths[:, None])).view(_TYPES["keys"]).ravel()
    long = np.flatnonzero(lengths >= _KEY_BYTES)
    keys[long] = [_key(letters[start:end]) for start, end in zip(starts[long], starts[long + 1], strict=True)]
    return np.asarray(keys)


class Postings:
    """Reads the postings of segments, each given with its first row, through memory maps."""

    def __init__(self, segments: Iterable[tuple[Path, int]]) -> None:
        self._blocks: dict[str, list[_Block]] = defaultdict(list)
        for folder, first_row in segments:
            # Python's own map would hold a file descriptor, and PubMed has more segments than a process may have those.
            with pa.memory_map(str(folder / "postings.bin")) as file:
                data = file.read_buffer()
            for field, spans in json.loads((folder / "postings.json").read_bytes()).items():
                arrays = {name: np.frombuffer(data, _TYPES[name], *span) for name, span in spans.items()}
                self._blocks[field].append(_Block(np.uint32(first_row), **arrays))

    def rows(self, fields: Collection[str], terms: Iterable[str]) -> np.ndarray | None:
        """Return the rows that have any of `terms`, with repeats, or None if a word's wildcards need tantivy."""
        found, bounds = [np.zeros(0, np.uint32)], []
        for term in filter(None, terms):  # A row without a field has the empty value in it.
            start = term.rstrip("*").encode()
            if "*" not in term:
                bounds.append(_exact_bounds(start))
            elif b"*" not in start and len(start) <= _LONGEST_PREFIX:
                bounds.append(_prefix_bounds(start))
            elif all(field in WHOLE_FIELDS for field in fields):
                found += (rows for block in self._blocks_of(fields) for rows in block.matching(term))
            else:
                return None
        found += (block.rows[span] + block.first_row for block, span in self._find(fields, bounds))
        return np.concatenate(found)

    def frequencies(self, stem: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that have a stem, and how often each has it."""
        rows, counts = [np.zeros(0, np.uint32)], [np.zeros(0, np.uint16)]
        for block, span in self._find([RANKED], [_exact_bounds(stem.encode())]):
            rows.append(block.rows[span] + block.first_row)
            counts.append(block.counts[span])
        return np.concatenate(rows), np.concatenate(counts)

    def _blocks_of(self, fields: Iterable[str]) -> list[_Block]:
        return [block for field in fields for block in self._blocks.get(field, ())]

    def _find(self, fields: Iterable[str], bounds: list[list[bytes]]) -> list[tuple[_Block, slice]]:
        """Return the postings of the keys between each pair of bounds."""
        pairs = np.array(bounds, _TYPES["keys"])
        return [
            (block, slice(block.ends.item(low), block.ends.item(high)))
            for block in self._blocks_of(fields)
            for low, high in block.keys.searchsorted(pairs).tolist()
            if low < high
        ]


def _key(term: bytes) -> bytes:
    """Every key leaves one byte spare, for the upper bound of a search."""
    if len(term) < _KEY_BYTES:
        return term
    return term[:_LONGEST_PREFIX] + b64encode(blake2b(term, digest_size=6).digest())


def _exact_bounds(term: bytes) -> list[bytes]:
    return [_key(term), _key(term) + b"\x01"]


def _prefix_bounds(prefix: bytes) -> list[bytes]:
    return [prefix, prefix + b"\xff"]
