"""The server's JSON answers."""

import json
from dataclasses import fields, is_dataclass

from fastapi.encoders import jsonable_encoder
from fastapi.responses import Response


def ascii_text(content: object) -> str:
    """The JSON is ASCII, since UTF-8 would fail the whole answer if one text held half of a surrogate pair."""
    return json.dumps(content, default=_plain)


def ascii_json(content: object, status: int = 200) -> Response:
    return Response(ascii_text(content), status, media_type="application/json")


def results_json(entries: list[str]) -> Response:
    """The answer to `/rewrite`, from entries that are JSON already."""
    return Response(f'{{"results": [{", ".join(entries)}]}}', media_type="application/json")


def _plain(value: object) -> object:
    """FastAPI's encoder copies and inspects every part of a dataclass, which is slow."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return jsonable_encoder(value)
