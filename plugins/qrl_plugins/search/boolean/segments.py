"""Writing the segments of a local index.

A segment is a small index that never changes: tantivy's files, the postings, and a table of its *rows*. A row is a
record, or a deletion, which is a row without fields.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from qrl.api import PartEntry
from qrl_plugins.search.boolean import postings
from qrl_plugins.search.boolean.counting import Counts
from qrl_plugins.search.boolean.fields import WHOLE_FIELDS, WORD_FIELDS, indexed_values
from qrl_plugins.search.boolean.ordering import FIELD_BITS, save_rows
from qrl_plugins.search.boolean.schema import open_engine
from qrl_plugins.search.boolean.store import first_day

_MOST_CHARACTERS = 100_000_000
"""A segment ends early once its texts are this long, so that long records need no more memory than short ones."""
_ENGINE_MEMORY = 400_000_000


def write_segments(entries: Iterable[PartEntry], folder: Path) -> None:
    """Write as many segments as the entries need, in subfolders that are numbered from 0."""
    remaining = iter(entries)
    for number, first in zip(count(), remaining):
        (segment := folder / str(number)).mkdir()
        _write_segment(chain([first], remaining), segment)


def _write_segment(entries: Iterator[PartEntry], folder: Path) -> None:
    ids, days, fields, characters = [], [], [], 0
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * postings.BLOCK)
    with open_engine(folder).writer(_ENGINE_MEMORY, num_threads=1) as writer:
        for row, (key, record) in enumerate(entries):
            values = indexed_values(record) if record else {}
            ids.append(key)
            days.append(first_day(record.date) if record else 0)
            fields.append(sum(map(FIELD_BITS.__getitem__, values)))
            for name, lines in values.items():
                columns[name][row] = text = "\n".join(lines)
                characters += len(text)
            # tantivy reads JSON faster than it converts Python's objects.
            writer.add_json(
                to_json({name: values[name] for name in values.keys() & WORD_FIELDS} | {"row": row}).decode()
            )
            if len(ids) == postings.BLOCK or characters > _MOST_CHARACTERS:
                break
        lengths = _write_postings({name: column[: len(ids)] for name, column in columns.items()}, len(ids), folder)
    save_rows(folder, ids, days, fields, lengths)


def _write_postings(columns: Mapping[str, list[str]], size: int, folder: Path) -> np.ndarray:
    """Return the number of stems in each row."""
    title, text = (Counts.of_pieces(columns.get(name, [""] * size)) for name in ("title", "text"))
    stems = title.beside(text).stems()

    def fields() -> Iterator[tuple[str, Counts]]:
        yield from ((postings.RANKED, stems), ("title", title.words()), ("text", text.words()))
        for name, column in columns.items():
            if name not in ("title", "text"):
                yield name, Counts.of_lines(column) if name in WHOLE_FIELDS else Counts.of_pieces(column).words()

    postings.write_postings(folder, fields())
    return np.asarray(stems.matrix @ np.ones(len(stems.terms), np.int32))  # `sum` would sort the matrix first.
