"""Drawing charts with Matplotlib, as SVG whose colours and font follow the page's styles."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Points = Sequence[tuple[float, float]]
Series = Mapping[str, Points]

WIDTH, HEIGHT, FONT = 350, 200, 12
"""In points, which the page shows at about a pixel each."""
MOST_MARKED = 25
"""A line with more points than this has no markers."""


class Stroke(NamedTuple):
    """Each line is thinner than those under it, and has its own dashes and marker, so that none hides another."""

    width: float
    dashes: tuple[float, ...]
    marker: str
    glyph: str
    """The marker as the legend writes it."""


STROKES = (
    Stroke(3.2, (), "o", "○"),
    Stroke(2.2, (7, 5), "s", "□"),
    Stroke(2, (2, 4), "^", "△"),
    Stroke(1.7, (10, 4, 2, 4), "D", "◇"),
    Stroke(1.5, (4, 7), "v", "▽"),
    Stroke(1.3, (14, 8), "x", "\N{MULTIPLICATION SIGN}"),
    Stroke(1.1, (1, 2), "+", "+"),
)
_VARIABLES = ["muted", "rule", "better", "worse", "noise", "same", *(f"line-{n}" for n in range(len(STROKES)))]
_STAND_INS = {name: f"#0101{index:02}" for index, name in enumerate(_VARIABLES)}
"""Matplotlib needs real colours. These are replaced by the CSS variables of the same names."""
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": FONT,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "lines.scale_dashes": False,
    **dict.fromkeys(["axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], _STAND_INS["muted"]),
    **dict.fromkeys(["axes.edgecolor", "grid.color", "xtick.color", "ytick.color"], _STAND_INS["rule"]),
}


@dataclass(frozen=True)
class Chart:
    """A line chart."""

    title: str
    axis: str
    """The label of the x axis, whose values are whole numbers."""
    lines: Series
    caption: str = ""
    dividers: Sequence[float] = ()
    """Where stages begin."""
    logarithmic: bool = False

    def legend(self) -> Iterator[tuple[str, float, Stroke, bool]]:
        """Each line's name, last value and stroke, and whether it has markers."""
        for index, (name, points) in enumerate(self.lines.items()):
            yield name, points[-1][1], STROKES[index % len(STROKES)], len(points) <= MOST_MARKED

    def svg(self) -> Markup:
        with _canvas(self.title, HEIGHT) as axes:
            for index, (name, _, stroke, is_marked) in enumerate(self.legend()):
                axes.plot(
                    *zip(*self.lines[name], strict=True),
                    color=_STAND_INS[f"line-{index % len(STROKES)}"],
                    linewidth=stroke.width,
                    dashes=stroke.dashes,
                    marker=stroke.marker if is_marked else "",
                    markersize=3 + 2 * stroke.width,
                    markeredgewidth=1.6,
                    fillstyle="none",
                    clip_on=False,
                )
            for x in self.dividers:
                axes.axvline(x, color=_STAND_INS["muted"], linewidth=0.7, zorder=1)
            self._scale(axes)
            return _as_svg(axes, self.title, [_number(tick) for tick in axes.get_yticks()])

    def _scale(self, axes: "Axes") -> None:
        from matplotlib.ticker import MaxNLocator

        xs, ys = np.array([point for points in self.lines.values() for point in points]).T
        if self.logarithmic:
            axes.set_xscale("log")
            axes.minorticks_off()
        elif np.ptp(xs):
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        else:
            axes.set(xticks=xs[:1], xlim=(xs[0] - 1, xs[0] + 1))
        if np.allclose(ys, ys[0]):  # A flat line is shown against zero.
            axes.set_ylim(*sorted([0, 1.25 * ys[0] or 1]))
        axes.xaxis.set_major_formatter(_number)
        axes.yaxis.set_major_formatter(_number)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.set_xlabel(self.axis)
        axes.grid(axis="y")


def draw_differences(title: str, axis: str, rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Each row's `mean` with its `interval`, in the colour of its `outcome`, against a line at zero."""
    with _canvas(title, 60 + 26 * len(rows)) as axes:
        for place, row in enumerate(rows):
            colour = _STAND_INS[row["outcome"]]
            axes.plot(row["interval"], [place, place], color=colour, linewidth=2.5)
            axes.plot(row["mean"], place, "o", color=colour, markersize=7)
        axes.axvline(0, color=_STAND_INS["muted"], linewidth=1, zorder=1)
        names = [row["against"] for row in rows]
        axes.set_yticks(range(len(rows)), names)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=axis)
        axes.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
        axes.xaxis.set_major_formatter(_number)
        axes.grid(axis="x")
        return _as_svg(axes, title, names)


def _number(value: float, _position: float = 0) -> str:
    """Never in scientific notation."""
    return f"{round(value, 10) + 0:,.10f}".rstrip("0").rstrip(".").replace("-", "\N{MINUS SIGN}")


@contextmanager
def _canvas(title: str, height: float) -> Iterator["Axes"]:
    """The user's own Matplotlib settings are ignored, and ids depend on the title alone, so a report repeats."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE | {"svg.hashsalt": title}, after_reset=True):
        yield Figure(figsize=(WIDTH / 72, height / 72), dpi=72).add_subplot()


def _as_svg(axes: "Axes", title: str, y_labels: Sequence[str]) -> Markup:
    """The margins are estimated, since an automatic layout would take three times as long as the drawing."""
    figure, stream = axes.get_figure(root=True), io.StringIO()
    assert figure
    height, left = figure.bbox.height, min(WIDTH / 2, 12 + 0.62 * FONT * max(map(len, y_labels)))
    figure.subplots_adjust(left=left / WIDTH, right=1 - 18 / WIDTH, bottom=42 / height, top=1 - 10 / height)
    figure.savefig(stream, format="svg", transparent=True)
    drawing = stream.getvalue().partition("</metadata>")[2]
    drawing = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>|(?<=>)\s+(?=<)', "", drawing)
    for name, colour in _STAND_INS.items():
        drawing = drawing.replace(colour, f"var(--{name})")
    return Markup('<svg viewBox="0 0 {} {:.0f}" role="img" aria-label="{}">').format(WIDTH, height, title) + Markup(
        drawing
    )
