"""Spreading the reading of large files over all cores.

The workers are loky's. They are new interpreters that do not import the user's script, so that script needs no
`__main__` guard, and they inherit none of the threads that make it unsafe to fork a process that has loaded torch.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from logging.handlers import QueueHandler
from queue import SimpleQueue

from qrl.core.errors import TrainingError, warn

SHARE_BYTES = 2_000_000
"""A worker is given at least this much of a file, since less is read in the time that a worker takes to start."""
_MOST_SHARES = 8
"""The reader of a share has to decompress all that comes before it, so more shares than this gain little."""
_WORKER_MEMORY = 1_500_000_000


def worker_count(size: int) -> int:
    """Return how many workers to give files of this many bytes: one for each core, as far as the memory allows."""
    if size < 2 * SHARE_BYTES or multiprocessing.current_process().daemon:  # A daemon may not have children.
        return 1
    import loky
    import psutil

    return max(1, min(int(loky.cpu_count()), size // SHARE_BYTES, psutil.virtual_memory().available // _WORKER_MEMORY))


def share_counts(sizes: Sequence[int], workers: int) -> list[int]:
    """Say how many workers should share each file, so that none waits idle for a large one or for the last."""
    remaining = reversed(list(accumulate(reversed(sizes))))
    return [
        max(1, min(round(workers * size / max(left, 1)), size // SHARE_BYTES, _MOST_SHARES))
        for size, left in zip(sizes, remaining, strict=True)
    ]


def in_workers[Result](jobs: Sequence[Callable[[], Result]], workers: int) -> Generator[Result]:
    """Yield the jobs' results in order, with their warnings and errors. One worker means this process.

    Few results wait at any time. Closing the generator, or an error in it, kills the workers.
    """
    if (workers := min(workers, len(jobs))) < 2:
        yield from (job() for job in jobs)
        return
    from loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),))
    try:
        submitted = (pool.submit(_with_warnings, job) for job in jobs)
        waiting = deque(islice(submitted, 2 * workers - 1))
        while waiting:
            waiting.extend(islice(submitted, 1))
            result, warnings = waiting.popleft().result()
            for message in warnings:
                warn(message)
            yield result
    except BrokenProcessPool as error:
        remedy = "If memory ran out, set LOKY_MAX_CPU_COUNT to use fewer cores"
        raise TrainingError(f"a process that was reading the corpus was killed. {remedy}") from error
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent deals with it.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    gc.set_threshold(100_000)  # Readers make millions of objects and no cycles.


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _with_warnings[Result](job: Callable[[], Result]) -> tuple[Result, list[str]]:
    logged = SimpleQueue[logging.LogRecord]()
    logging.getLogger("qrl").handlers = [QueueHandler(logged)]
    return job(), [logged.get().getMessage() for _ in range(logged.qsize())]
