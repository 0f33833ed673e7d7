"""The HTTP server behind `qrl serve`."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from qrl.inference.answering import Answerer
from qrl.inference.batching import Batcher, Failure, Unavailable
from qrl.inference.model import Model
from qrl.inference.monitoring import Measured, Metrics
from qrl.inference.page_routes import page_routes
from qrl.inference.repeats import DEFAULT_BYTES, Repeats
from qrl.inference.responses import results_json
from qrl.inference.rewriter import Input, Result

ROUTES = ("/rewrite", "/health", "/metrics", "/", "/page/explain", "/page/compare", "/docs", "/openapi.json")
"""The paths that the metrics tell apart."""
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

    def by_place(self) -> dict[str, Input]:
        if self.inputs is None:
            return {"text": self.text or ""}
        return {f"inputs[{index}]": given for index, given in enumerate(self.inputs)}


class Answer(BaseModel):
    """One entry for each input, in the order of the request."""

    results: list[Result | Failure]


class _SizeLimit:
    """Middleware that refuses a large body before it is read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, respond = Headers(raw=list(scope.get("headers", ()))), self._app
        if "transfer-encoding" in headers:
            respond = JSONResponse({"detail": "send the body with a Content-Length"}, 411)
        elif int(headers.get("content-length", 0)) > MAX_BYTES:
            respond = JSONResponse({"detail": f"a request may have at most {MAX_BYTES:,} bytes"}, 413)
        await respond(scope, receive, send)


def make_app(model: Model, loopback: bool = True, cache_bytes: int = DEFAULT_BYTES) -> FastAPI:
    """Load the model and return the application. With `loopback`, it answers only to the loopback host names."""
    batcher, repeats = Batcher(model), Repeats(cache_bytes)
    metrics = Metrics(batcher, repeats)
    answerer = Answerer(model, batcher, repeats, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    description = "Rewrites searches with a trained model. [Try it](.) on a page."
    app = FastAPIOffline(title="qrl", description=description, lifespan=lifespan, redoc_url=None)
    app.state.batcher = batcher
    if loopback:  # A web page could otherwise reach the server under a name of its own.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]"])
    app.add_middleware(_SizeLimit)
    app.add_middleware(Measured, metrics=metrics, routes=ROUTES)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        problems = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()]
        return JSONResponse({"detail": problems}, 422)

    @app.exception_handler(Unavailable)
    def unavailable(_: Request, error: Unavailable) -> Response:
        return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})

    @app.post("/rewrite", response_model=Answer)
    async def rewrite(question: Question) -> Response:
        return results_json(await answerer.answer(question.by_place()))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "side": model.side, "stage": model.stage}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus_metrics() -> Response:
        return metrics.response()

    app.include_router(page_routes(model, batcher), include_in_schema=False)
    return app


class Server(uvicorn.Server):
    """On SIGTERM or Ctrl-C, it answers the requests that have arrived whole, and does not wait for stalled clients."""

    def __init__(self, model: Model, host: str, port: int, cache_bytes: int = DEFAULT_BYTES) -> None:
        app = make_app(model, loopback=host in ("127.0.0.1", "localhost", "::1"), cache_bytes=cache_bytes)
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
