"""Progress on standard error: a live bar on a terminal, and a line every few seconds in a log."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from statistics import fmean

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from qrl.cli.display import make_console, printable
from qrl.core.types import Event
from qrl.recipe.schema import Recipe

LINE_SECONDS = 15


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class _Phase:
    """One stretch of steps, with its pace and its recent reward or loss."""

    def __init__(self, first: Event, stages: int) -> None:
        self.title = {
            "sft": f"Warm start, {first.side} side",
            "rl": f"Stage {first.stage}/{stages}, {first.side} side",
        }.get(first.phase, f"Rewriting {first.side} inputs")
        seconds = first.metrics.get("seconds")
        self._began, self._first = time.monotonic() - (seconds or 0), first.step - (seconds is not None)
        self._metric = "loss" if first.phase == "sft" else "reward"
        self._recent: deque[float] = deque(maxlen=5)

    def line(self, event: Event) -> str:
        elapsed, done = time.monotonic() - self._began, event.step - self._first
        text = f"{self.title}: {event.step}/{event.total}"
        if self._metric in event.metrics:
            self._recent.append(event.metrics[self._metric])
            text += f", {self._metric} {fmean(self._recent):.3f}"
        if event.step == event.total:
            return f"{text}, took {_clock(elapsed)}"
        return f"{text}, {_clock(elapsed / done * (event.total - event.step))} left" if done else text


@contextmanager
def show_progress(recipe: Recipe) -> Iterator[Callable[[Event], None]]:
    console = make_console(stderr=True)
    phases: dict[tuple[str, int, str], _Phase] = {}
    printed = time.monotonic()

    def watch(event: Event) -> None:
        nonlocal printed
        if event.phase == "note":
            console.print(event.text)
        elif event.phase == "read":
            live.update(Text(line := f"{'Rewrote' if event.side else 'Read'} {event.step:,} records"), refresh=True)
            if event.total or (not console.is_terminal and time.monotonic() - printed > LINE_SECONDS):
                console.print(line)
                printed = time.monotonic()
        elif event.phase == "validation":
            place = (
                f"at step {event.step}"
                if event.side
                else f"after stage {event.stage}"
                if event.stage
                else "at the start"
            )
            console.print(f"Validation {place}: {next(iter(event.metrics.values())):.3f}")
        elif event.phase != "stage":
            key = event.phase, event.stage, event.side
            line = phases.setdefault(key, _Phase(event, len(recipe.stages()))).line(event)
            sample = Text(f"  {printable(event.text)}", style="dim", no_wrap=console.is_terminal, overflow="ellipsis")
            live.update(Group(Text(line), ProgressBar(event.total, event.step, width=40), Text(), sample), refresh=True)
            finished = event.step == event.total
            if finished:
                del phases[key]
            late = time.monotonic() - printed > LINE_SECONDS
            if (finished and (late or event.phase != "rewrite")) or (late and not console.is_terminal):
                console.print(line, *([sample] if event.text else []), sep="\n")
                printed = time.monotonic()

    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield watch
