"""Gathers the inputs of concurrent requests into one call of the model, and keeps each input's failure its own."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from qrl.core.errors import TrainingError, UserError, warn
from qrl.core.types import Record
from qrl.inference.model import Model
from qrl.inference.rewriter import Result

BATCH_SIZE = 256
MAX_WAITING = 1024
GATHER_SECONDS = 0.004
TRIAL_INPUT = "search"
"""An input that any working model can rewrite."""


class Unavailable(Exception):
    """No input can be rewritten at present."""


@dataclass(frozen=True)
class Failure:
    """Stands in the place of the result for an input that could not be rewritten."""

    input: str
    error: str
    rewrite: None = None


def describe(error: Exception) -> str:
    """Log an error, and return what a client may be told of it."""
    is_expected = isinstance(error, UserError | TrainingError)
    warn(f"rewriting failed: {error}" if is_expected else f"rewriting failed: {type(error).__name__}: {error}")
    return str(error) if is_expected else f"rewriting failed with {type(error).__name__}; see the server's log"


class _Job(NamedTuple):
    records: list[Record]
    answer: asyncio.Future[list[Result | Failure]]


class Batcher:
    """Runs a model on a thread of its own. The model is loaded, and tried once, before the constructor returns."""

    def __init__(self, model: Model) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1)
        self._queue: asyncio.Queue[_Job] = asyncio.Queue()
        self._thread.submit(model.rewrite, [TRIAL_INPUT]).result()
        self.accepting = True
        """Whether new requests are taken."""
        self.unanswered = 0
        """How many requests are waiting or being rewritten."""

    async def rewrite(self, records: list[Record]) -> list[Result | Failure]:
        """Rewrite one request's inputs in the next batch. Raises `Unavailable` if none of them can be."""
        with self._admitted():
            job = _Job(records, asyncio.get_running_loop().create_future())
            self._queue.put_nowait(job)
            return await job.answer

    async def call[Returned](self, work: Callable[[], Returned]) -> Returned:
        """Do other work with the model, between its batches."""
        with self._admitted():
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    @contextmanager
    def _admitted(self) -> Iterator[None]:
        if not self.accepting or self.unanswered >= MAX_WAITING:
            raise Unavailable("too many requests are waiting" if self.accepting else "the server is stopping")
        self.unanswered += 1
        try:
            yield
        finally:
            self.unanswered -= 1

    async def work(self) -> None:
        """Answer the waiting requests, a batch at a time, until this task is cancelled."""
        crowded = False
        while True:
            jobs = await self._gather(GATHER_SECONDS if crowded else 0)
            records = [record for job in jobs for record in job.records]
            outcome = asyncio.get_running_loop().run_in_executor(self._thread, self._rewrite_batch, records)
            await asyncio.wait([outcome])
            error, end = outcome.exception(), 0
            for job in jobs:
                start, end = end, end + len(job.records)
                if job.answer.cancelled():
                    continue
                if error:
                    job.answer.set_exception(error)
                else:
                    job.answer.set_result(outcome.result()[start:end])
            crowded = len(jobs) > 1 or not self._queue.empty()

    async def _gather(self, patience: float) -> list[_Job]:
        """Clients that were answered together ask again together, so wait for as long as requests keep coming.

        A client that has had the server to itself gets no `patience`, which would only delay it.
        """
        jobs = [await self._queue.get()]
        size = len(jobs[0].records)
        while size < BATCH_SIZE:
            await asyncio.sleep(patience)
            if self._queue.empty():
                break
            while size < BATCH_SIZE and not self._queue.empty():
                jobs.append(self._queue.get_nowait())
                size += len(jobs[-1].records)
        return jobs

    def _rewrite_batch(self, records: Sequence[Record]) -> list[Result | Failure]:
        """Rewrite the records together. If that fails, halve the batch until the inputs to blame stand alone."""
        try:
            return list(self._model.rewrite_records(records)) if records else []
        except Exception as error:
            self._require_working_model()
            if len(records) == 1:
                return [Failure(records[0].text, describe(error))]
        middle = len(records) // 2
        return self._rewrite_batch(records[:middle]) + self._rewrite_batch(records[middle:])

    def _require_working_model(self) -> None:
        try:
            self._model.rewrite([TRIAL_INPUT])
        except Exception as error:
            raise Unavailable(describe(error)) from None
