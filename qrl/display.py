"""Results for people to read. Markup is off throughout, so that users' and models' text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from qrl.plugin import Plugin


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


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    make_console().print(table)


def show_evaluation(summary: Mapping[str, Any]) -> None:
    systems = summary["systems"]
    main, *others = systems["original"]
    # Recall of the fetched hits is the same number as recall at the depth fetched.
    others = [name for name in others if not name.startswith("recall@") and (name, main[:7]) != ("recall", "recall@")]
    _table(
        ["system", f"{main} [95% interval]", *others, "median hits"],
        (
            [
                name,
                "{:.3f} [{:.3f}, {:.3f}]".format(values[main], *summary["intervals"][name][main]),
                *(f"{values[metric]:.3f}" for metric in others),
                f"{summary['median_hits'][name]:,.0f}",
            ]
            for name, values in systems.items()
        ),
    )
    counts = summary["counts"]
    say(
        f"{counts['scored']} evaluation queries scored. Left out of every system: {counts['nothing_relevant']} with"
        f" nothing relevant, {counts['unscorable']} unscorable."
    )
    if errors := [f"{name} {count}" for name, count in summary["format_errors"].items() if count]:
        say(f"Format errors, which score 0: {', '.join(errors)}.")
    if seen := summary.get("trained_on"):
        say(f"This is no held-out result: the run trained on {seen} of these queries.")
    if gain := summary.get("rl_gain"):
        low, high = gain["interval"]
        verdict = "helped" if low > 0 else "did not clearly help" if gain["mean"] > 0 else "did not help"
        say(f"RL {verdict}: {main} {gain['mean']:+.3f} [{low:+.3f}, {high:+.3f}] against the warm start.")
        stages = summary["stages"]
        chosen = f"stage {stages['best']}" if stages["best"] else "the warm start"
        say(f"'trained' is {chosen}; {stages['finished']} of {stages['planned']} RL stages have finished.")


def show_check(report: Mapping[str, Any], cost: str) -> None:
    say("Queries: {train} to train on, {validation} to validate, {eval} to evaluate.".format(**report["queries"]))
    for reason, count in report["left_out"].items():
        if count:
            say(f"Left out of training: {count} that {reason}.")
    steps = ", ".join(f"{count} {side} steps" for side, count in report["steps"].items())
    say(f"Rounds: {report['rounds']}, each of {steps}.")
    for side, messages in report["prompts"].items():
        say(f"\nA prompt of the {side} side:")
        for message in messages:
            say(f"  {message['role']}:")
            say("\n".join(f"    {printable(line)}" for line in message["content"].splitlines()))
    show_evaluation(report)
    say(cost)


def show_hits(hits: Mapping[str, Any]) -> None:
    say(f"{hits['total']:,} hits" + (f"; the first {len(hits['ids']):,}:" if len(hits["ids"]) < hits["total"] else ""))
    for key in hits["ids"]:
        print(printable(key))


def show_scores(rows: Sequence[Mapping[str, Any]]) -> None:
    for row in rows:
        reward = "unscorable" if row["reward"] is None else f"{row['reward']:.4g}"
        print(printable(row["id"]), reward, printable(row.get("format_error") or row.get("unscorable") or ""), sep="\t")


def summary(plugin: type[Plugin]) -> str:
    return (plugin.__doc__ or "").strip().partition("\n")[0]


def show_plugins(listing: Mapping[str, Mapping[str, str]], recipes: Iterable[str]) -> None:
    _table(
        ["kind", "name", ""], ([kind, name, text] for kind, named in listing.items() for name, text in named.items())
    )
    say(f"Shipped recipes: {', '.join(recipes)}")


def show_options(plugins: Iterable[type[Plugin]]) -> None:
    for plugin in plugins:
        say(f"{plugin.kind} {plugin.name}: {summary(plugin)}")
        _table(
            ["option", "default", ""],
            (
                [
                    name,
                    "required" if each.is_required() else str(each.get_default(call_default_factory=True)),
                    each.description or "",
                ]
                for name, each in plugin.model_fields.items()
            ),
        )
