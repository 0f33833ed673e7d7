"""Running one of verl's programs, following its metrics, and leaving none of its processes behind."""

import ctypes
import gc
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

import psutil
import torch

from qrl.api import TrainingError
from qrl_plugins.trainers.verl.config import patching_environment
from qrl_plugins.trainers.verl.files import Files

_MARK = "QRL_VERL_JOB"
_CAUSE = re.compile(r"""\b\w*(?:Error|Exception)(?:(?:\(\w+\))?: |\(["']).*""")
_WRAPPERS = ("ChildFailedError", "RayTaskError")


class Program:
    """A running verl program. Leaving its `with` block ends it, with every process that it started."""

    def __init__(self, command: list[str], files: Files, ray_address: str | None = None) -> None:
        gc.collect()
        torch.cuda.empty_cache()
        self._files, self._read = files, 0
        files.metrics.write_bytes(b"")
        environment = {**os.environ, **patching_environment(), _MARK: str(files.folder), "RAY_USAGE_STATS_ENABLED": "0"}
        environment |= {
            "VERL_FILE_LOGGER_PATH": str(files.metrics),
            **({"RAY_ADDRESS": ray_address} if ray_address else {}),
        }
        self._end_marked()
        with files.log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=files.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_ending_with_parent(),
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        family = []
        with suppress(psutil.Error):
            family = psutil.Process(self._process.pid).children(recursive=True) if self._process.poll() is None else []
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(20)
        self._process.kill()
        self._end_marked(family)

    def running(self) -> bool:
        """Whether the program is still running. If it has failed, this raises with the last error in its log."""
        if (status := self._process.poll()) not in (None, 0):
            text = self._files.log.read_text(errors="replace")
            causes = [cause for cause in _CAUSE.findall(text) if not cause.startswith(_WRAPPERS)] or text.splitlines()
            cause = causes[-1][:1000] if causes else "it wrote nothing"
            raise TrainingError(f"verl failed with status {status}: {cause}\nIts whole output is in {self._files.log}")
        return status is None

    def follow(self, wait: Callable[[], None]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each step's number and metrics until the program ends, calling `wait` between looks at its log."""
        running = True
        while running:
            wait()
            running = self.running()
            yield from self._new_metrics()

    def _new_metrics(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with self._files.metrics.open("rb") as stream:
            stream.seek(self._read)
            for line in stream:
                if line.endswith(b"\n"):
                    self._read += len(line)
                    row = json.loads(line)
                    yield row["step"], row["data"]

    def _end_marked(self, family: list[psutil.Process] | None = None) -> None:
        """Ray's processes leave their session, so those of this job are known by a mark in their environment."""
        found = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(_MARK) == str(self._files.folder)
        ]
        for process in (ours := [*found, *(family or [])]):
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(ours, timeout=5)


def _ending_with_parent() -> Callable[[], object] | None:
    """A `preexec_fn` that ends the child when qrl dies. libc is loaded here, which is unsafe after the fork."""
    parent_death_signal = 1
    return partial(ctypes.CDLL(None).prctl, parent_death_signal, signal.SIGTERM) if sys.platform == "linux" else None
