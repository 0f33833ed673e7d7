"""Putting the rows of an index's segments in one order, newest first, without those that are replaced or deleted.

A *row* is counted through all the segments. Of the rows with one id, only the first counts, and it has a *place* in the
order unless it is a deletion. This is all the work that an update does for the records that it does not touch.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qrl.api import UserError
from qrl_plugins.search.boolean.fields import WHOLE_FIELDS, WORD_FIELDS

FIELD_BITS = {name: 1 << bit for bit, name in enumerate((*WORD_FIELDS, *WHOLE_FIELDS))}

_ROW = np.dtype([("number", "<u8"), ("day", "<u4"), ("fields", "<u4"), ("length", "<u4")])
_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")
_LARGEST_NUMBER = 2**35 - 1


def save_rows(segment: Path, ids: list[str], days: list[int], fields: list[int], lengths: np.ndarray) -> None:
    """Save each row's id, the last number in that id, its day, the bits of its fields, and its number of stems."""
    rows = np.zeros(len(ids), _ROW)
    rows["number"] = [min(int(found[0][:20]), _LARGEST_NUMBER) if (found := _NUMBER.search(key)) else 0 for key in ids]
    rows["day"], rows["fields"], rows["length"] = days, fields, lengths
    np.save(segment / "rows.npy", rows)
    np.save(segment / "ids.npy", np.array(ids))


def write_order(segments: Sequence[Path], folder: Path) -> None:
    """Write the order of the segments' rows."""
    tables = [np.load(segment / "rows.npy") for segment in segments]
    starts = np.cumsum([0, *map(len, tables)])
    rows = np.concatenate([np.zeros(0, _ROW), *tables])
    del tables
    newest = np.argsort(rows["number"], kind="stable")[::-1]
    is_record = rows["fields"] > 0
    is_kept = is_record.copy()
    is_kept[_repeated(segments, starts, rows["number"], newest)] = False
    if not len(newest := newest[is_kept[newest]]):
        raise UserError("data: the corpus has no records, and a local index needs them")
    places = np.full(len(rows), -1, np.int32)
    places[newest] = np.arange(len(newest))
    days, lengths = rows["day"][newest], rows["length"][newest]
    left_out = np.flatnonzero(is_record & ~is_kept)
    for name, values in {"places": places, "days": days, "lengths": lengths, "left_out": left_out}.items():
        np.save(folder / f"{name}.npy", values)
    _write_ids(segments, np.split(places, starts[1:-1]), len(newest), folder)
    bits = np.bitwise_or.reduce(rows["fields"][is_kept])
    fields = [name for name, bit in FIELD_BITS.items() if bits & bit] + (["day"] if days.any() else [])
    summary = {"starts": starts.tolist(), "fields": fields, "stems": int(lengths.sum(dtype=np.int64))}
    (folder / "summary.json").write_text(json.dumps(summary))


def _repeated(segments: Sequence[Path], starts: np.ndarray, numbers: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the rows whose id an earlier row has. Only ids that have the same number need to be compared."""
    ordered = numbers[order]
    same = ordered[1:] == ordered[:-1]
    if not len(rows := np.union1d(order[1:][same], order[:-1][same])):
        return rows
    by_segment = zip(segments, starts, np.split(rows, rows.searchsorted(starts[1:-1])), strict=False)
    ids = np.concatenate([np.load(segment / "ids.npy", "r")[own - start] for segment, start, own in by_segment])
    return np.delete(rows, np.unique(ids, return_index=True)[1])


def _write_ids(segments: Sequence[Path], places: Sequence[np.ndarray], size: int, folder: Path) -> None:
    widest = np.result_type(*{np.load(segment / "ids.npy", "r").dtype for segment in segments})
    ids = np.empty(size, widest)
    for segment, own in zip(segments, places, strict=True):
        ids[own[own >= 0]] = np.load(segment / "ids.npy")[own >= 0]
    np.save(folder / "ids.npy", ids)


class Order:
    """Each place's id, day and number of stems, and each row's place."""

    def __init__(self, folder: Path) -> None:
        def load(name: str) -> np.ndarray:
            return np.asarray(np.load(folder / f"{name}.npy", "r"))

        self.ids, self.days, self.lengths = load("ids"), load("days"), load("lengths")
        self.place_of_row = load("places")
        """This is -1 for a row that has no place."""
        self.left_out = load("left_out")
        """The rows of the records that are replaced or deleted."""
        summary = json.loads((folder / "summary.json").read_bytes())
        self.starts: list[int] = summary["starts"]
        """The first row of each segment, and then the number of rows."""
        self.fields = frozenset(summary["fields"])
        """The fields that at least one record has."""
        self.stems: int = summary["stems"]
        """The sum of the records' lengths."""
