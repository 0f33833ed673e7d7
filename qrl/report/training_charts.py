"""Choosing charts for a run's logged metrics.

Plugins choose what is logged, so figures are grouped by the shape of their names. After a stage, a plain name is a
validation metric and `SIDE/FIGURE` describes that side's rewrites. After a step, `reward/NAME` is one term of the
reward and `reward/NAME/PART` is a part of that term.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, batched, pairwise
from typing import Any

import numpy as np

from qrl.report.drawing import STROKES, Chart, Points, Series

MAX_POINTS = 60

Row = Mapping[str, Any]

_PLACE_KEYS = ("stage", "side", "phase", "step")


def training_charts(rows: Sequence[Row], metric: str) -> tuple[list[Chart], list[Chart]]:
    """The main charts of a run's `metrics.jsonl`, and the further ones. `metric` names the primary metric."""
    stages = _series((row["stage"], row) for row in rows if not row["side"])
    caption = "Scores on inputs that were kept out of training. Stage 0 is before RL."
    main = list(_charts("Validation", "stage", _validation(_under("", stages), metric), caption))
    further = [chart for title, series in _rewrite_groups(stages) for chart in _charts(title, "stage", series)]
    for side in dict.fromkeys(row["side"] for row in rows if row["side"]):
        own = [row for row in rows if row["side"] == side]
        steps = [row for row in own if row["phase"] == "rl"]
        # A side's steps are numbered through all of its stages.
        series = _series(enumerate(steps, start=1))
        dividers = [
            step + 0.5 for step, pair in enumerate(pairwise(steps), start=1) if pair[0]["stage"] != pair[1]["stage"]
        ]
        caption = "What training maximises, on the inputs that it samples."
        main += _charts(f"Mean reward, {side} side", "step", _rewards(series), caption, dividers)
        done = accumulate(row["phase"] == "rl" for row in own)
        checks = _series((step, row) for step, row in zip(done, own, strict=True) if row["phase"] == "validation")
        further += _charts(f"Validation within stages, {side} side", "step", _select(checks, "score"), "", dividers)
        for title, group in _step_groups(series):
            further += _charts(f"{title}, {side} side", "step", group, "", dividers)
        warm_start = _series(enumerate((row for row in own if row["phase"] == "sft"), start=1))
        further += _charts(f"Warm start, {side} side", "step", _select(warm_start, "loss"))
    return main, further


def _charts(
    title: str, axis: str, series: Series, caption: str = "", dividers: Sequence[float] = ()
) -> Iterator[Chart]:
    """As many charts as the lines need, which is none if there are none."""
    for names in batched(series, len(STROKES)):
        window = math.ceil(max(len(series[name]) for name in names) / MAX_POINTS)
        notes = [caption, f"Each point averages about {window} steps." if window > 1 else ""]
        notes += ["Upright lines divide the stages."] if dividers and caption else []
        lines = {name: _thin(series[name], window) for name in names}
        yield Chart(title, axis, lines, " ".join(filter(None, notes)), dividers)


def _series(rows: Iterable[tuple[float, Row]]) -> Series:
    """Collect the points of each logged figure from pairs of an x value and a row."""
    series = defaultdict(list)
    for x, row in rows:
        for name, y in row.items():
            if name not in _PLACE_KEYS and isinstance(y, int | float) and math.isfinite(y):
                series[name].append((x, y))
    return dict(series)


def _validation(series: Series, metric: str) -> Series:
    """Another metric is drawn only if it has the primary metric's cutoff, such as `@10`, or like it has none."""
    alike = [name for name in series if name.partition("@")[2] == metric.partition("@")[2]] or list(series)
    return {name: series[name] for name in sorted(alike, key=lambda name: name != metric)}


def _rewrite_groups(series: Series) -> Iterator[tuple[str, Series]]:
    for side in dict.fromkeys(name.partition("/")[0] for name in series if "/" in name):
        for title, group in _by_scale("Rewrites", _under(f"{side}/", series)):
            yield f"{title}, {side} side", group


def _reward_terms(series: Series) -> Series:
    return {name: points for name, points in _under("reward/", series).items() if name != "format"}


def _rewards(series: Series) -> Series:
    """The reward, with its terms if it has several. A selector's small cost for each term is not counted as one."""
    terms = {name: points for name, points in _reward_terms(series).items() if name != "cost"}
    return {**_select(series, "reward"), **(terms if len(terms) > 1 else {})}


def _step_groups(series: Series) -> Iterator[tuple[str, Series]]:
    for term in _reward_terms(series):
        yield from _by_scale(f"Parts of {term}", _under(f"reward/{term}/", series))
    yield "Share of samples that teach little", _select(series, "format_errors", "unscorable", "tied")
    yield "Completion length", _select(series, "completion_tokens")


def _select(series: Series, *names: str) -> Series:
    return {name.replace("_", " "): series[name] for name in names if name in series}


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


def _thin(points: Points, window: int) -> Points:
    """Replace each `window` of points with their mean. A short last window would be noisier, so they are evened out."""
    return [tuple(near.mean(axis=0).tolist()) for near in np.array_split(points, max(1, len(points) // window))]
