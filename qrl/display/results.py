"""Printing results for people to read. Markup is off throughout, so that users' and models' text stays text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from qrl.evaluation.statistics import SIGNIFICANCE

METRICS_SHOWN = 3


def make_console(stderr: bool = False) -> Console:
    """A console that treats its input as plain text, and that is wide when it writes to a file."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    return console


def printable(text: str) -> str:
    """Return the text as one line, without the control characters that a terminal would obey."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def say(text: str) -> None:
    """Print text on standard output."""
    make_console().print(text, soft_wrap=True)


def warn(text: str) -> None:
    """Print a warning on standard error."""
    make_console(stderr=True).print(f"warning: {printable(text)}", soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table on standard output."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        grid.add_column(name, overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    make_console().print(grid)


def show_evaluation(summary: Mapping[str, Any]) -> None:
    """Print an evaluation's summary as a table of systems, followed by its notes."""
    header, *rows = system_rows(summary)
    table(header, rows)
    for note in evaluation_notes(summary):
        say(printable(note))


def primary_metric(summary: Mapping[str, Any]) -> str:
    """The name of the metric by which a summary compares its systems."""
    name = summary.get("metric") or summary.get("rl_gain", {}).get("metric")
    return str(name or next(iter(summary["systems"]["original"])))


def system_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """The table of an evaluation's systems: its header, then a row for each system."""
    systems, main = summary["systems"], primary_metric(summary)
    # Where recall at a depth leads, plain recall is left out if it only repeats that column.
    repeats = main.startswith("recall@") and all(row.get("recall") == row[main] for row in systems.values())
    others = [name for name in systems["original"] if name != main and not (repeats and name == "recall")]
    others = sorted(others, key=lambda name: not name.startswith("weighted"))[:METRICS_SHOWN]
    return [
        ["system", f"{main} [95% interval]", *others, "median hits", "unjudged"],
        *(
            [
                name,
                "{:.3f} [{:.3f}, {:.3f}]".format(values[main], *summary["intervals"][name][main]),
                *(f"{values[metric]:.3f}" for metric in others),
                f"{summary['median_hits'][name]:,.0f}",
                f"{summary['unjudged'][name]:.0%}",
            ]
            for name, values in systems.items()
        ),
    ]


def evaluation_notes(summary: Mapping[str, Any]) -> Iterator[str]:
    """The sentences that go under the table: what was scored, and how the systems compare."""
    counts = summary["counts"]
    yield (
        f"{counts['scored']} evaluation queries scored. Left out of every system: {counts['nothing_relevant']} with"
        f" nothing relevant, {counts['unscorable']} unscorable."
    )
    if errors := [f"{name} {count}" for name, count in summary["format_errors"].items() if count]:
        yield f"Format errors, which score 0: {', '.join(errors)}."
    if seen := summary.get("trained_on"):
        yield f"This is no held-out result: the run trained on {seen} of these queries."
    yield from map(_comparison, summary["comparisons"])
    if stages := summary.get("stages"):
        chosen = f"stage {stages['best']}" if stages["best"] else "the warm start"
        yield f"'trained' is {chosen}; {stages['finished']} of {stages['planned']} RL stages have finished."
    if "trained" in summary.get("items", ()):
        start, trained = (summary["items"][name] for name in ("start", "trained"))
        yield "Items that no evaluation query retrieves: {:.0%} at the start, {:.0%} trained.".format(
            start["never_retrieved"], trained["never_retrieved"]
        )
        if trained["cold_recall"] is not None:
            yield "Recall of items that no training query wants: {:.3f} at the start, {:.3f} trained.".format(
                start["cold_recall"], trained["cold_recall"]
            )


def _comparison(paired: Mapping[str, Any]) -> str:
    """A sentence whose verdict, interval and p-value agree as printed. More digits are shown where that takes them."""
    mean, (low, high), p = paired["mean"], paired["interval"], paired["p"]
    clear = _excludes_zero(low, high)
    places = next((n for n in range(3, 20) if _excludes_zero(round(low, n), round(high, n)) == clear), 20)
    figures = f"{paired['metric']} {mean:+.{places}f} [{low:+.{places}f}, {high:+.{places}f}]"
    # The first release stored p from another procedure than the interval. Where the two disagree, p is left out.
    if (p < SIGNIFICANCE) == clear:
        rounded = next(text for n in range(2, 18) if (float(text := f"{p:.{n}g}") < SIGNIFICANCE) == clear)
        figures += ", p < 0.0001" if p < 0.0001 else f", p = {rounded}"
    figures += f", {paired['wins']} wins and {paired['losses']} losses"
    if paired["against"] == "start":
        verdict = "did not help" if mean <= 0 else "helped" if clear else "did not clearly help"
        return f"RL {verdict}: {figures} against the warm start."
    verdict = "does not clearly differ from" if not clear else "is better than" if mean > 0 else "is worse than"
    return f"'{paired['system']}' {verdict} '{paired['against']}': {figures}."


def _excludes_zero(low: float, high: float) -> bool:
    return low > 0 or high < 0
