"""The HTTP server behind `qrl serve`."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Self

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, Response
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, model_validator

from qrl.core.errors import UserError
from qrl.core.types import Record
from qrl.inference.batching import Batcher, Failure, Unavailable, describe
from qrl.inference.model import Model
from qrl.inference.page_routes import page_routes
from qrl.inference.responses import ascii_json
from qrl.inference.rewriter import Result

MAX_INPUTS = 256
MAX_BYTES = 1_000_000
GRACE_SECONDS = 1
"""How long a stopping server waits for clients to take their answers."""


class Question(BaseModel):
    """A request to rewrite one input, or several."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "oak desk"}]})

    text: str | None = Field(None, description="One input.")
    inputs: list[str | dict[str, str]] | None = Field(
        None, max_length=MAX_INPUTS, description="Texts, or fields by name."
    )

    @model_validator(mode="after")
    def _text_or_inputs(self) -> Self:
        if (self.text is None) == (self.inputs is None):
            raise ValueError("give text or inputs")
        return self


class Answer(BaseModel):
    """One entry for each input, in the order of the request."""

    results: list[Result | Failure]


def make_app(model: Model, loopback: bool = True) -> FastAPI:
    """Load the model and return the application. With `loopback`, it answers only to the loopback host names."""
    batcher = Batcher(model)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    description = "Rewrites searches with a trained model. [Try it](.) on a page."
    app = FastAPIOffline(title="qrl", description=description, lifespan=lifespan, redoc_url=None)
    app.include_router(page_routes(model, batcher), include_in_schema=False)
    app.state.batcher = batcher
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
        problems = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()]
        return JSONResponse({"detail": problems}, 422)

    @app.exception_handler(Unavailable)
    def unavailable(_: Request, error: Unavailable) -> Response:
        return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "side": model.side, "stage": model.stage}

    @app.post("/rewrite", response_model=Answer)
    async def rewrite(question: Question) -> Response:
        if question.inputs is None:
            read = [_read(model, question.text or "", "text")]
        else:
            read = [_read(model, given, f"inputs[{index}]") for index, given in enumerate(question.inputs)]
        results = iter(await batcher.rewrite([record for record in read if not isinstance(record, Failure)]))
        entries = [record if isinstance(record, Failure) else next(results) for record in read]
        return ascii_json({"results": entries})

    return app


def _read(model: Model, given: str | dict[str, str], place: str) -> Record | Failure:
    """An invalid input refuses the whole request, while an unexpected error fails that input alone."""
    try:
        return model.read(given)
    except UserError as error:
        raise HTTPException(422, f"{place}: {error}") from error
    except Exception as error:
        return Failure(given if isinstance(given, str) else " ".join(given.values()), describe(error))


class Server(uvicorn.Server):
    """On SIGTERM or Ctrl-C, it answers the requests that have arrived whole, and does not wait for stalled clients."""

    def __init__(self, model: Model, host: str, port: int) -> None:
        app = make_app(model, loopback=host in ("127.0.0.1", "localhost", "::1"))
        super().__init__(uvicorn.Config(app, host=host, port=port, access_log=False))
        self._batcher: Batcher = app.state.batcher

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._batcher.accepting = False
        dropping = asyncio.create_task(self._drop_stalled_clients())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_stalled_clients(self) -> None:
        while self._batcher.unanswered:
            await asyncio.sleep(0.1)
        await asyncio.sleep(GRACE_SECONDS)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
