"""Counting a job's steps and saving its state, so that it can be stopped at any moment and resumed."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, Protocol

import torch

from qrl.core.errors import UserError
from qrl.rl.weight_files import reading, saving

_IF_DAMAGED = "Restore that checkpoint, or delete it to train its stage from the start"


class Stateful(Protocol):
    """Anything whose state goes into a checkpoint, such as an optimiser."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def _open(path: Path) -> Any:
    """Map a checkpoint into memory, so that its tensors are read only as they are copied into place."""
    return torch.load(path, map_location="cpu", weights_only=True, mmap=True)


def saved_extra(path: Path) -> dict[str, Any]:
    """The `extra` of the checkpoint at `path`, if there is one. This reads no tensors."""
    if not path.exists():
        return {}
    with reading(path, _IF_DAMAGED):
        return dict(_open(path)["extra"])


class Checkpoints:
    """Saves the optimisers, the step and `extra` as one file, and loads that file if it exists.

    All seeds follow from the step, so there is no random state to save.
    """

    def __init__(self, path: Path, optimizers: Mapping[str, Stateful], seconds: float) -> None:
        self._path, self._optimizers, self._seconds = path, optimizers, seconds
        self.step = 0
        self.extra: dict[str, Any] = {}
        if path.exists():
            with reading(path, _IF_DAMAGED):
                state = _open(path)
                self.step, self.extra = int(state["step"]), deepcopy(dict(state["extra"]))
                for name, optimizer in optimizers.items():
                    optimizer.load_state_dict(state[name])
        self._saved_step: int | None = self.step
        self._due = time.monotonic() + seconds
        self._interrupted = False

    @contextmanager
    def steps(self, total: int) -> Iterator[Iterator[int]]:
        """Yield the numbers of the steps that are left, counted from 1, and save between them when that is due.

        The first Ctrl-C or SIGTERM lets the step finish and saves it. A second one stops at once.
        """
        if self.step > total:
            raise UserError(
                f"{self._path} is at step {self.step}, but its stage has only {total}. Raise the stage's steps to at"
                f" least {self.step}, or delete that checkpoint to train the stage from the start"
            )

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

    def mark_changed(self) -> None:
        """Say that `extra` has changed since the current step was saved."""
        self._saved_step = None

    def save(self) -> None:
        """Write the checkpoint, unless the file already holds this state."""
        if self.step == self._saved_step:
            return
        began = time.monotonic()
        state = {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}
        with saving(self._path) as scratch:
            torch.save({"step": self.step, "extra": self.extra, **state}, scratch)
        now = time.monotonic()
        # A large model is slow to save, so the interval grows until saving takes at most a tenth of the time.
        self._saved_step, self._due = self.step, now + max(self._seconds, 9 * (now - began) if self._seconds else 0)
