"""The server's JSON answers."""

import json

from fastapi.encoders import jsonable_encoder
from fastapi.responses import Response


def ascii_json(content: object, status: int = 200) -> Response:
    """The JSON is ASCII, since UTF-8 would fail the whole answer if one text held half of a surrogate pair."""
    return Response(json.dumps(jsonable_encoder(content)), status, media_type="application/json")
