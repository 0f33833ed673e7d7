"""Showing progress on standard error: a live bar on a terminal, and a line every few seconds in a log."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import fmean
from time import monotonic

from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column
from rich.text import Text

from qrl.core.types import Event
from qrl.display.results import make_console, printable
from qrl.recipe.schema import Recipe

DRAW_SECONDS = 0.1
LINE_SECONDS = 15

_TRAINING_METRICS = {"sft": "loss", "rl": "reward"}


@dataclass
class _Phase:
    """A stretch of steps, such as one stage, with its pace and its recent reward or loss."""

    began: float
    steps_before: int
    """The steps that were done before `began`, as they are when a run resumes."""
    last_step: int = 0
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=5))


class _Reporter:
    """Turns events into a bar and lines. Counting an event is cheap, and drawing is throttled."""

    def __init__(self, progress: Progress, stages: int) -> None:
        self._progress, self._console, self._stages = progress, progress.console, stages
        self._phases: dict[tuple[str, int, str], _Phase] = {}
        self._read_through = False
        self._drawn, self._printed = -DRAW_SECONDS, monotonic()

    def watch(self, event: Event) -> None:
        if event.phase == "note":
            self._console.print(event.text, soft_wrap=True)
        elif event.phase == "validation":
            self._print_validation(event)
        elif event.phase != "stage":
            self._advance(event)

    def _print_validation(self, event: Event) -> None:
        """An event's first metric is the one that chooses the checkpoint."""
        if event.metrics:
            stage = f"after stage {event.stage}" if event.stage else "at the start"
            place = f"at step {event.step}" if event.side else stage
            self._console.print(f"Validation {place}: {next(iter(event.metrics.values())):.3f}")

    def _advance(self, event: Event) -> None:
        now, key = monotonic(), (event.phase, event.stage, event.side)
        phase = self._phases.get(key)
        if phase is None or event.step < phase.last_step:
            # An event that says how long its step took lets that step count towards the pace.
            seconds = event.metrics.get("seconds", 0)
            phase = self._phases[key] = _Phase(now - seconds, event.step - 1 if seconds else event.step)
        phase.last_step = event.step
        if (metric := _TRAINING_METRICS.get(event.phase, "")) in event.metrics:
            phase.recent.append(event.metrics[metric])

        # While records are being read, their total is not known yet, and is given as 0.
        finished = event.step >= event.total and (event.total > 0 or event.phase != "read")
        live, due = self._console.is_interactive, now - self._printed > LINE_SECONDS
        if finished:
            del self._phases[key]
            self._clear_bar()
            self._progress.refresh()
        elif live and now - self._drawn >= DRAW_SECONDS:
            line, sample = self._describe(event, phase, now)
            self._clear_bar()
            self._progress.add_task(line, completed=event.step, total=event.total or None, sample=sample)
            self._drawn = now
        # Short passes of rewriting and rereading are frequent, so one is logged only after a silence.
        reading = event.phase == "read" and not event.text and not event.side
        frequent = event.phase == "rewrite" or (reading and self._read_through)
        self._read_through |= reading and finished
        if (finished and not frequent) or (due and (finished or not live)):
            line, sample = self._describe(event, phase, now)
            self._console.print(line, soft_wrap=True)
            if sample:
                self._console.print(Text(f"  {sample}", style="dim"), no_wrap=live, overflow="ellipsis")
            self._printed = now

    def _clear_bar(self) -> None:
        for bar in self._progress.task_ids:
            self._progress.remove_task(bar)

    def _describe(self, event: Event, phase: _Phase, now: float) -> tuple[str, str]:
        """Return the status line and the sample rewrite. Only a training step has a sample."""
        text, sample = printable(event.text), ""
        if event.phase == "read":
            count = f"{event.step:,} records"
            return f"{text}: {count}" if text else f"{'Rewrote' if event.side else 'Read'} {count}", sample
        if event.phase == "rewrite":
            title = text or f"Rewriting {event.side} inputs"
        else:
            stage = "Warm start" if event.phase == "sft" else f"Stage {event.stage}/{self._stages}"
            title, sample = f"{stage}, {event.side} side", text
        line = f"{title}: {event.step}/{event.total}"
        if phase.recent:
            line += f", {_TRAINING_METRICS[event.phase]} {fmean(phase.recent):.3f}"
        elapsed, done = now - phase.began, event.step - phase.steps_before
        if event.step >= event.total:
            line += f", took {_clock(elapsed)}"
        elif done:
            line += f", {_clock(elapsed / done * (event.total - event.step))} left"
        return line, sample


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


@contextmanager
def show_progress(recipe: Recipe) -> Iterator[Callable[[Event], None]]:
    """Yield a function that shows each event that it is given."""
    console = make_console(stderr=True)
    status = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    progress = Progress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}\n{task.fields[sample]}", markup=False, table_column=status),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        expand=True,
        disable=not console.is_interactive,
    )
    with progress if console.is_interactive else nullcontext():
        yield _Reporter(progress, len(recipe.stages())).watch
