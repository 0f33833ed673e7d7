"""A run's metrics as line charts, laid out for the report's SVG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

WIDTH, HEIGHT = 300, 130
POINTS = 60

Row = Mapping[str, Any]
Series = Mapping[str, Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    lines: Mapping[str, Sequence[tuple[float, float]]]
    """In pixels."""
    across: tuple[float, float]
    up: tuple[float, float]


def charts(rows: Sequence[Row]) -> list[Chart]:
    found = [*_by_stage([row for row in rows if not row["side"]])]
    for side in ("query", "item"):
        found += _by_step(side, [row for row in rows if row["side"] == side and row["phase"] == "rl"])
    return [
        _laid_out(title, axis, lines)
        for title, axis, series in found
        if (lines := {k: v for k, v in series.items() if v})
    ]


def _by_stage(rows: Sequence[Row]) -> Iterator[tuple[str, str, Series]]:
    def line(key: str) -> list[tuple[float, float]]:
        return [(row["stage"], row[key]) for row in rows if key in row]

    yield (
        "Validation",
        "stage",
        {key: line(key) for row in rows if row["phase"] == "validation" for key in list(row)[4:7] if "/" not in key},
    )
    yield "Vocabulary size", "stage", {side: line(f"{side}/vocabulary") for side in ("query", "item")}
    for side in ("query", "item"):
        lengths = ("one_word", "two_words", "three_or_more_words")
        yield (
            f"Keyword lengths, {side} side",
            "stage",
            {key.replace("_", " "): line(f"{side}/{key}") for key in lengths},
        )


def _by_step(side: str, rows: Sequence[Row]) -> Iterator[tuple[str, str, Series]]:
    """The steps of a side's stages follow on from each other."""

    def line(key: str) -> list[tuple[float, float]]:
        return [(step, row[key]) for step, row in enumerate(rows, start=1) if key in row]

    keys = list(dict.fromkeys(key for row in rows for key in row))
    parts = [key for key in keys if key.count("/") == 1 and key.startswith("reward/") and key != "reward/format"]
    tiers = [key for key in keys if "/tier_" in key]
    yield f"Mean reward, {side} side", "step", {key: line(key) for key in ["reward", *(parts if parts[1:] else [])]}
    wasted = {name.replace("_", " "): line(name) for name in ("format_errors", "unscorable", "tied")}
    if tiers:
        wasted["wrong answers"] = [
            (step, 1 - sum(row[key] for key in tiers)) for step, row in enumerate(rows, start=1) if tiers[0] in row
        ]
        yield "Share of queries at each tier", "step", {key.rpartition("_")[2]: line(key) for key in tiers}
    yield f"Shares of samples and groups, {side} side", "step", wasted
    yield f"Completion length, {side} side", "step", {"tokens": line("completion_tokens")}


def _laid_out(title: str, axis: str, series: Series) -> Chart:
    series = {name: _thinned(points) for name, points in series.items()}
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


def _thinned(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """A long line is drawn as the means of its stretches."""
    size = -(-len(points) // POINTS)
    stretches = (points[start : start + size] for start in range(0, len(points), size))
    return [(stretch[-1][0], fmean(y for _, y in stretch)) for stretch in stretches]
