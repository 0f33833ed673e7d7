"""Results for people to read. Markup is off throughout, so that users' and models' text stays text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

METRICS_SHOWN = 3


def make_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    return console


def printable(text: str) -> str:
    """One line without control characters, which a terminal would obey."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def say(text: str) -> None:
    make_console().print(text, soft_wrap=True)


def warn(text: str) -> None:
    make_console(stderr=True).print(f"warning: {printable(text)}", soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        grid.add_column(name, overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    make_console().print(grid)


def show_evaluation(summary: Mapping[str, Any]) -> None:
    header, *rows = system_rows(summary)
    table(header, rows)
    for note in evaluation_notes(summary):
        say(printable(note))


def system_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """The header, then a row for each system."""
    systems = summary["systems"]
    main, *others = systems["original"]
    # Recall of the fetched hits is the same number as recall at the depth fetched.
    others = [name for name in others if (name, main[:7]) != ("recall", "recall@")]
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
    counts = summary["counts"]
    yield (
        f"{counts['scored']} evaluation queries scored. Left out of every system: {counts['nothing_relevant']} with"
        f" nothing relevant, {counts['unscorable']} unscorable."
    )
    if errors := [f"{name} {count}" for name, count in summary["format_errors"].items() if count]:
        yield f"Format errors, which score 0: {', '.join(errors)}."
    if seen := summary.get("trained_on"):
        yield f"This is no held-out result: the run trained on {seen} of these queries."
    for each in summary["comparisons"]:
        yield _comparison(each)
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
    (low, high), clear = paired["interval"], paired["p"] < 0.05
    figures = (
        f"{paired['metric']} {paired['mean']:+.3f} [{low:+.3f}, {high:+.3f}], p = {paired['p']:.2g},"
        f" {paired['wins']} wins and {paired['losses']} losses"
    )
    if paired["against"] == "start":
        verdict = "did not help" if paired["mean"] <= 0 else "helped" if clear else "did not clearly help"
        return f"RL {verdict}: {figures} against the warm start."
    verdict = (
        "does not clearly differ from" if not clear else "is better than" if paired["mean"] > 0 else "is worse than"
    )
    return f"'{paired['system']}' {verdict} '{paired['against']}': {figures}."
