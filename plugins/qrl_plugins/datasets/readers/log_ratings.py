"""Telling a pair's grade from a product's stars or a search engine's score, which logs hold under the same names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path

from qrl.api import Row, UserError, as_text, normalize, read_table
from qrl_plugins.datasets.readers.cells import is_empty
from qrl_plugins.datasets.readers.judgments import JUDGED_PAIR

_ROWS_SAMPLED = 100_000
_REPEATS_NEEDED = 5
"""With fewer, an item could have one grade for all its queries by chance."""
_DRIFT = 0.1
"""Stars change over time. This is the share of their variance that may lie within an item."""

_Values = Mapping[str, Mapping[str, float]]
"""Each item's number for each query."""


def is_grade(path: Path, found: Mapping[str, str], has_threshold: bool) -> bool:
    """Whether the column that was found as the grade judges the pairs. `found` has the file's name for each column."""
    name = normalize(found["grade"])
    has_events = bool(found.keys() & {"clicked", "click time", "event"})
    counts_clicks = has_events or ("clicks" in found and bool(found.keys() & {"impressions", "position", "session"}))
    if name not in ("score", "rating") or not (counts_clicks or found.keys() & {"session", "time"}):
        return True
    columns = {key: [found[key]] for key in ("query_id", "query", "item_id", "grade") if key in found}
    if (values := _read_values(islice(read_table(path, columns, JUDGED_PAIR), _ROWS_SAMPLED))) is None:
        return True
    scale = {value for own in values.values() for value in own.values()}
    is_whole = all(value.is_integer() for value in scale)
    if name == "score":
        lists_results = has_events or ("position" in found and found.keys() & {"clicks", "session", "time"})
        return not lists_results or (is_whole and len(scale) > 1 and max(scale) <= 10)
    if not scale:
        return not counts_clicks
    if max(scale) <= 3 or (not counts_clicks and (has_threshold or is_whole)):
        return True
    if (varies := _varies_by_query(values)) is not None:
        return varies
    if has_threshold or not counts_clicks:
        return True
    if is_whole and 0 in scale:
        raise UserError(
            f"{path} has clicks, and its '{found['grade']}' could be each pair's grade or each product's stars. Set"
            f' data.columns.grade to {found["grade"]} to judge by it, or to "" to judge by the clicks'
        )
    return False


def _read_values(rows: Iterable[tuple[str, Row]]) -> _Values | None:
    """Return the numbers in the grade column, or None if it has labels."""
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for _, row in rows:
        if number := re.match(r"-?\d+(?:[.,]\d+)?", as_text(row.get("grade"))):
            query = normalize(as_text(row.get("query", row.get("query_id"))))
            values[as_text(row["item_id"])][query] = float(number[0].replace(",", "."))
        elif not is_empty(row.get("grade")):
            return None
    return values


def _varies_by_query(values: _Values) -> bool | None:
    """Whether an item's number depends on the query, as a grade does and stars do not. None if the file cannot tell."""
    numbers = [value for own in values.values() for value in own.values()]
    if len(set(numbers)) == 1 or not (repeats := len(numbers) - len(values)):
        return None
    within = sum(_squared_deviations(own.values()) for own in values.values()) / repeats
    if within > _DRIFT * _squared_deviations(numbers) / (len(numbers) - 1):
        return True
    return False if repeats >= _REPEATS_NEEDED else None


def _squared_deviations(numbers: Collection[float]) -> float:
    mean = sum(numbers) / len(numbers)
    return sum((number - mean) ** 2 for number in numbers)
