"""The server's page for trying a rewriter, and the requests that it makes."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel

from qrl.core.errors import UserError
from qrl.inference.batching import Batcher, describe
from qrl.inference.model import Model
from qrl.inference.playground import Playground
from qrl.inference.responses import ascii_json
from qrl.web.rendering import render_page


class Typed(BaseModel):
    """What a person typed."""

    text: str


def page_routes(model: Model, batcher: Batcher) -> APIRouter:
    router, playground = APIRouter(), cache(lambda: Playground(model))

    async def answer(work: Callable[[Playground], dict[str, Any]]) -> Response:
        def attempt() -> Response:
            try:
                return ascii_json(work(playground()))
            except UserError as error:
                return ascii_json({"detail": str(error)}, 422)
            except Exception as error:
                return ascii_json({"detail": describe(error)}, 503)

        return await batcher.call(attempt)

    @router.get("/")
    async def page() -> Response:
        return HTMLResponse(render_page("playground", settings=playground().settings()))

    @router.post("/page/explain")
    async def explain(typed: Typed) -> Response:
        return await answer(lambda playground: playground.explain(typed.text))

    @router.post("/page/compare")
    async def compare(typed: Typed) -> Response:
        return await answer(lambda playground: playground.compare(typed.text))

    return router
