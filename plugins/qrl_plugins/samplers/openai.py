"""A sampler that asks an OpenAI-compatible server for its completions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue, PositiveFloat

from qrl.api import (
    Complete,
    InputPath,
    Lengths,
    Outage,
    Prompt,
    Retry,
    Sampler,
    Sampling,
    Service,
    ServiceOptions,
    Truncated,
    Unscorable,
    UserError,
)


class OpenAI(Sampler, ServiceOptions):
    """Generates through an OpenAI-compatible server. The key comes from OPENAI_API_KEY."""

    name = "openai"
    changeable_on_resume = ("chunk", *ServiceOptions.model_fields)

    base_url: str
    """The server's address, such as https://api.openai.com/v1. It has no default, since your inputs are sent there."""
    served_as: dict[InputPath, str] = Field({})
    """The server's name for each model folder, where that is not the folder's path."""
    body: dict[str, JsonValue] = Field({})
    """More keys for each request. One set to null is left out."""
    timeout: PositiveFloat = 120
    cache_days: float = Field(0, ge=0)
    """How long an answer is reused. By default none is, since a name may come to stand for other weights."""

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        """For a model folder, send tokens made exactly as in training. For any other model, send chat messages."""
        shared: dict[str, Any] = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": sampling.top_k}
        shared |= {"model": model, "max_tokens": lengths.max_new_tokens}
        chat = None
        if Path(model).is_dir():
            from qrl.rl import Chat

            chat = Chat(model, lengths)
            shared |= {"model": self._served_name(Path(model).resolve()), "stop_token_ids": list(chat.stops)}
        service = self._service("completions" if chat else "chat/completions")

        def request(prompt: Prompt, seed: int) -> dict[str, Any]:
            asked = {"prompt": list(chat.encode(prompt))} if chat else {"messages": prompt.messages()}
            body = {**shared, **asked, "seed": seed % 2**31, **self.body}
            return {key: value for key, value in body.items() if value is not None}

        def complete(prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
            texts: list[str] = []
            calls = [{"body": body} for body in map(request, prompts, seeds)]
            answers = service.map(lambda call: service.retrying(lambda: _choice(service, call["body"])), calls)
            for prompt, answer in zip(prompts, answers, strict=True):
                if isinstance(answer, Unscorable):
                    raise Outage(f"the model's server failed ({answer.reason}). The same command goes on from here")
                text = (chat.opening(prompt.thinking) if chat else "") + answer["text"]
                texts.append(Truncated(text) if answer["finish_reason"] == "length" else text)
            return texts

        return _Client(complete, service)

    def close(self, complete: Complete) -> None:
        if isinstance(complete, _Client):
            complete.service.close()

    def _service(self, route: str) -> Service:
        return Service(f"{self.base_url.rstrip('/')}/{route}", [_key()], **self.service_options())

    def _served_name(self, folder: Path) -> str:
        """Some servers answer to any name, so the folder must be one that this server lists."""
        if folder in self.served_as:
            return self.served_as[folder]
        with self._service("models") as service:
            listed = service.retrying(lambda: service.ask_json("GET", headers=_headers()))["data"]
        for served in listed:
            if folder in (Path(served["id"]).resolve(), Path(served.get("root") or "").resolve()):
                return str(served["id"])
        names = ", ".join(served["id"] for served in listed)
        raise UserError(f"sampler: {self.base_url} serves {names}, not {folder}; serve that, or name it in served_as")


@dataclass(frozen=True)
class _Client:
    """A completion function, together with the service whose connections it holds."""

    complete: Complete
    service: Service

    def __call__(self, prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
        return self.complete(prompts, seeds)


def _choice(service: Service, body: dict[str, Any]) -> dict[str, Any]:
    """Ask for one completion. Returns its text, and the reason why it ended."""
    answer = service.ask_json("POST", json=body, headers=_headers())
    try:
        choice = answer["choices"][0]
        text = choice["text"] if "prompt" in body else choice["message"]["content"]
        return {"text": str(text or ""), "finish_reason": choice.get("finish_reason")}
    except (IndexError, KeyError, TypeError):
        raise Retry("the answer has no completion") from None


def _key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _headers() -> dict[str, str]:
    return {"Authorization": f"Bearer {_key()}"} if _key() else {}
