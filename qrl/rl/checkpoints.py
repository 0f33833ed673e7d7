"""Counting a job's steps so that it can stop at any moment and go on."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import SafetensorError

from qrl.core.errors import TrainingError
from qrl.io.writing import atomic


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Write weights atomically. torch and safetensors each report a full disk in a way of their own."""
    try:
        with atomic(path) as scratch:
            yield scratch
    except (OSError, RuntimeError, SafetensorError) as error:
        message = f"cannot write {path} ({error}). Is the disk full? The same command goes on from the last checkpoint"
        raise TrainingError(message) from error


class Checkpoints:
    """Saves the optimisers, the step and `extra` as one file. Seeds follow from the step, so that is all the state."""

    def __init__(self, path: Path, optimizers: Mapping[str, Stateful], seconds: float) -> None:
        self._path, self._optimizers, self._seconds = path, optimizers, seconds
        self.step = 0
        self.extra: dict[str, Any] = {}
        if path.exists():
            state = torch.load(path, map_location="cpu")
            self.step, self.extra = state["step"], state["extra"]
            for name, optimizer in optimizers.items():
                optimizer.load_state_dict(state[name])
        self._saved_step, self._due = self.step, time.monotonic() + seconds
        self._interrupted = False

    @contextmanager
    def steps(self, total: int) -> Iterator[Iterator[int]]:
        """The steps left, counted from 1. The first Ctrl-C or SIGTERM ends them after saving; a second, at once."""

        def interrupt(*_: object) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True

        caught = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, interrupt) for number in caught}
        try:
            yield self._count(total)
            if self._interrupted:
                self.save()
                raise KeyboardInterrupt
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _count(self, total: int) -> Iterator[int]:
        while self.step < total and not self._interrupted:
            began = time.monotonic()
            self.step += 1
            yield self.step
            now = time.monotonic()
            # Save now if the next step would end too late.
            if self.step < total and now + (now - began) >= self._due:
                self.save()

    def save(self) -> None:
        if self.step == self._saved_step:
            return
        began = time.monotonic()
        state = {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}
        with saving(self._path) as scratch:
            torch.save({"step": self.step, "extra": self.extra, **state}, scratch)
        now = time.monotonic()
        # A large model takes long to save, and spends at most a tenth of its time on that.
        self._saved_step, self._due = self.step, now + max(self._seconds, 9 * (now - began) if self._seconds else 0)
