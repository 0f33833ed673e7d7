"""Turning a run's logged metrics into line charts, laid out for the report's SVG.

Plugins choose what is logged, so figures are grouped by the shape of their names. After a stage, a plain name is a
validation metric and `SIDE/FIGURE` describes that side's rewrites. After a step, `reward/NAME` is one term of the
reward and `reward/NAME/PART` is a part of that term.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

WIDTH, HEIGHT = 300, 130
MAX_POINTS = 60
MAX_LINES = 7
"""The report has this many colours."""

Row = Mapping[str, Any]
Points = Sequence[tuple[float, float]]
Series = Mapping[str, Points]

_PLACE_KEYS = ("stage", "side", "phase", "step")


@dataclass(frozen=True)
class Chart:
    """One line chart, ready to draw."""

    title: str
    axis: str
    """The label of the x axis."""
    lines: Series
    """Each line's points, in pixels."""
    x_range: tuple[float, float]
    y_range: tuple[float, float]


def charts(rows: Sequence[Row], metric: str) -> list[Chart]:
    """Chart the rows of a run's `metrics.jsonl`. `metric` names the primary metric."""
    stages = _series((row["stage"], row) for row in rows if not row["side"])
    groups = [(title, "stage", series) for title, series in _stage_groups(stages, metric)]
    for side in dict.fromkeys(row["side"] for row in rows if row["phase"] == "rl"):
        # A side's steps are numbered through all of its stages.
        steps = _series(enumerate((row for row in rows if (row["side"], row["phase"]) == (side, "rl")), start=1))
        groups += [(f"{title}, {side} side", "step", series) for title, series in _step_groups(steps)]
    return [
        _lay_out(title, axis, dict(list(series.items())[start : start + MAX_LINES]))
        for title, axis, series in groups
        for start in range(0, len(series), MAX_LINES)
    ]


def _series(rows: Iterable[tuple[float, Row]]) -> Series:
    """Collect the points of each logged figure from pairs of an x value and a row."""
    series = defaultdict(list)
    for x, row in rows:
        for name, y in row.items():
            if name not in _PLACE_KEYS and isinstance(y, int | float) and math.isfinite(y):
                series[name].append((x, y))
    return dict(series)


def _stage_groups(series: Series, metric: str) -> Iterator[tuple[str, Series]]:
    validation = _under("", series)
    # The other metrics are drawn only if they have the primary metric's cutoff, such as `@10`, or like it have none.
    alike = [name for name in validation if name.partition("@")[2] == metric.partition("@")[2]] or list(validation)
    yield "Validation", {name: validation[name] for name in sorted(alike, key=lambda name: name != metric)}
    for side in dict.fromkeys(name.partition("/")[0] for name in series if "/" in name):
        for title, group in _by_scale("Rewrites", _under(f"{side}/", series)):
            yield f"{title}, {side} side", group


def _step_groups(series: Series) -> Iterator[tuple[str, Series]]:
    def select(*names: str) -> Series:
        return {name.replace("_", " "): series[name] for name in names if name in series}

    terms = {name: points for name, points in _under("reward/", series).items() if name != "format"}
    yield "Mean reward", {**select("reward"), **(terms if len(terms) > 1 else {})}
    for term in terms:
        yield from _by_scale(f"Parts of {term}", _under(f"reward/{term}/", series))
    yield "Shares of samples and groups", select("format_errors", "unscorable", "tied")
    yield "Completion length", select("completion_tokens")


def _under(prefix: str, series: Series) -> Series:
    """The figures that are named `prefix` and one more part, by that part."""
    found = {name.removeprefix(prefix): points for name, points in series.items() if name.startswith(prefix)}
    return {name: points for name, points in found.items() if "/" not in name}


def _by_scale(title: str, series: Series) -> Iterator[tuple[str, Series]]:
    """Shares, which lie from 0 to 1, go in one chart. Each other figure has its own scale, and so its own chart.

    Shares whose names differ only in a final number, such as `top_1` and `top_10`, get a chart to themselves.
    """
    groups: dict[str, dict[str, Points]] = defaultdict(dict)
    for name, points in series.items():
        label = name.replace("_", " ")
        if not all(0 <= y <= 1 for _, y in points):
            groups[f"{title}: {label}"][label] = points
        elif (stem := label.rstrip("0123456789.")) != label and stem.endswith(" "):
            groups[f"{title}: share at each {stem.strip()}"][label] = points
        else:
            groups[title][label] = points
    return iter(groups.items())


def _lay_out(title: str, axis: str, series: Series) -> Chart:
    series = {name: _thin(points) for name, points in series.items()}
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    (left, right), (low, high) = (min(xs), max(xs)), (min(ys), max(ys))
    lines = {
        name: [
            (round(WIDTH * (x - left) / (right - left or 1), 1), round(HEIGHT * (high - y) / (high - low or 1), 1))
            for x, y in points
        ]
        for name, points in series.items()
    }
    return Chart(title, axis, lines, (left, right), (low, high))


def _thin(points: Points) -> Points:
    """Shorten a long line to at most `MAX_POINTS` points, each the mean of a window of them."""
    size = math.ceil(len(points) / MAX_POINTS)
    windows = (points[start : start + size] for start in range(0, len(points), size))
    return [(window[-1][0], fmean(y for _, y in window)) for window in windows]
