"""What a server says of its models, and which of its errors are worth a retry."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from qrl.api import Retry, Service

if TYPE_CHECKING:
    from requests import Response

ModelCard = dict[str, Any]
"""An entry of the server's list of models."""

_OPENAI_HOSTS = (".openai.com", ".openai.azure.com")
_OPENAI_OWNERS = ("openai", "openai-internal", "system")
_OPENAI_MODEL = re.compile(r"gpt-\d|chatgpt-|o\d")
_OLLAMA_OWNER = "library"
_OUT_OF_CREDIT = ("insufficient_quota", "billing_not_active")


@dataclass(frozen=True)
class ServedModel:
    """A model as a server names it. Its `card` is empty if the server does not list it."""

    base_url: str
    name: str
    card: ModelCard

    def is_openai(self) -> bool:
        """Whether OpenAI serves it, directly or through a proxy. Other servers borrow its names, or its owners."""
        hosted = (urlsplit(self.base_url).hostname or "").endswith(_OPENAI_HOSTS)
        return hosted or (self.card.get("owned_by") in _OPENAI_OWNERS and bool(_OPENAI_MODEL.match(self.name)))

    def weights(self) -> object:
        """All that the server tells of the weights behind the name: vLLM's `root`, llama.cpp's `meta`, or a date."""
        # vLLM and llama.cpp give the present time as `created`.
        dated = self.card.get("owned_by") in (*_OPENAI_OWNERS, _OLLAMA_OWNER)
        keys = ("id", "root", "meta", "created") if dated else ("id", "root", "meta")
        return [{key: self.card.get(key) for key in keys}, file_stamps(self.card.get("root"))]


def file_stamps(folder: object) -> list[tuple[str, int, int]]:
    """The name, size and modification time of each file of a model, if its folder is on this machine."""
    stamps = []
    if folder and isinstance(folder, str):
        with suppress(OSError):
            for path in sorted(filter(Path.is_file, Path(folder).iterdir())):
                stamps.append((path.name, path.stat().st_size, path.stat().st_mtime_ns))
    return stamps


def list_models(service: Service) -> list[ModelCard]:
    """The models of a server. Raises `UserError` if it refuses to list them."""

    def attempt() -> Any:
        response = service.send("GET", headers=headers())
        if not response.ok:
            return read_answer(service, response)
        with suppress(Retry):  # A server without this route may answer with a web page.
            return service.json(response)

    match service.retrying(attempt):
        case {"data": list(cards)}:
            return [card for card in cards if isinstance(card, dict) and isinstance(card.get("id"), str)]
    return []


def find_card(cards: list[ModelCard], name: str) -> ModelCard:
    """Ollama lists a name with its default tag, and llama.cpp answers to any name with its only model."""
    only = cards[0] if len(cards) == 1 else {}
    return next((card for card in cards if card["id"] in (name, f"{name}:latest")), only)


def read_answer(service: Service, response: "Response") -> Any:
    """Return a response's JSON. Raises `Retry` for a rate limit or a fault, and `UserError` if waiting cannot help."""
    if not response.ok:
        error = error_object(response)
        out_of_credit = error.get("type") in _OUT_OF_CREDIT or error.get("code") in _OUT_OF_CREDIT
        if out_of_credit or response.status_code in (403, 501) or response.headers.get("x-should-retry") == "false":
            raise service.refusal(response)
    return service.read_json(response)


def error_object(response: "Response") -> dict[str, Any]:
    """The `error` of a failed response, or nothing if it is not in OpenAI's form."""
    with suppress(ValueError):
        match response.json():
            case {"error": dict(error)}:
                return error
    return {}


def api_key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def headers() -> dict[str, str]:
    return {"Authorization": f"Bearer {api_key()}"} if api_key() else {}
