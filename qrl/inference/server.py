"""A model behind HTTP. Requests that arrive together are rewritten as one batch."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, Self

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from qrl.core.errors import TrainingError, UserError
from qrl.core.types import Record
from qrl.inference.model import Model, Result

MAX_INPUTS = 256
MAX_BYTES = 1_000_000
MAX_WAITING = 1024
GATHER_SECONDS = 0.004


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str | None = Field(None, description="One input.", examples=["oak desk"])
    inputs: list[str | dict[str, str]] | None = Field(
        None, max_length=MAX_INPUTS, description="Texts, or fields by name."
    )

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.text is None) == (self.inputs is None):
            raise ValueError("give text or inputs")
        return self


class Answer(BaseModel):
    results: list[Result]


class Batcher:
    def __init__(self, model: Model, thread: ThreadPoolExecutor) -> None:
        self._model, self._thread = model, thread
        self._queue: asyncio.Queue[tuple[list[Record], asyncio.Future[list[Result]]]] = asyncio.Queue(MAX_WAITING)

    async def rewrite(self, records: list[Record]) -> list[Result]:
        answer: asyncio.Future[list[Result]] = asyncio.get_running_loop().create_future()
        try:
            self._queue.put_nowait((records, answer))
        except asyncio.QueueFull:
            raise HTTPException(503, "too many requests are waiting", {"Retry-After": "1"}) from None
        return await answer

    async def work(self) -> None:
        while True:
            batch, size = [await self._queue.get()], 0
            # Clients that were answered together ask again together, so wait for as long as they keep coming.
            while size < (size := sum(len(records) for records, _ in batch)) < MAX_INPUTS:
                await asyncio.sleep(GATHER_SECONDS)
                while not self._queue.empty() and sum(len(records) for records, _ in batch) < MAX_INPUTS:
                    batch.append(self._queue.get_nowait())
            inputs = [record for records, _ in batch for record in records]
            done = asyncio.get_running_loop().run_in_executor(self._thread, self._model.rewrite_records, inputs)
            await asyncio.wait([done])
            start = 0
            for records, answer in batch:
                if not answer.done() and (error := done.exception()):
                    answer.set_exception(error)
                elif not answer.done():
                    answer.set_result(done.result()[start : start + len(records)])
                start += len(records)


def make_app(model: Model, loopback: bool = True) -> FastAPI:
    """The model is loaded, and tried once, before this returns."""
    thread = ThreadPoolExecutor(1)
    thread.submit(model.rewrite, ["search"]).result()
    batcher = Batcher(model, thread)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    app = FastAPI(title="qrl", description="Rewrites searches with a trained model.", lifespan=lifespan, redoc_url=None)
    if loopback:  # A web page could otherwise reach the server under a name of its own.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]"])

    @app.middleware("http")
    async def limit_size(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        if "transfer-encoding" in request.headers:
            return JSONResponse({"detail": "send the body with a Content-Length"}, 411)
        if int(request.headers.get("content-length", 0)) > MAX_BYTES:
            return JSONResponse({"detail": f"a request may have at most {MAX_BYTES:,} bytes"}, 413)
        return await respond(request)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        return JSONResponse(
            {"detail": [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]}, 422
        )

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "side": model.side, "stage": model.stage}

    @app.post("/rewrite")
    async def rewrite(question: Question) -> Answer:
        try:
            records = list(map(model.read, question.inputs if question.inputs is not None else [question.text or ""]))
        except UserError as error:
            raise HTTPException(422, str(error)) from error
        try:
            return Answer(results=await batcher.rewrite(records))
        except TrainingError as error:
            raise HTTPException(503, str(error)) from error

    return app
