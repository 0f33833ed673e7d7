"""Which keys of a request a server takes. OpenAI's are known beforehand, and others' are learnt from their refusals."""

import re
from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING, Any

from qrl.api import warn
from qrl_plugins.samplers.openai.server import ServedModel, error_object

if TYPE_CHECKING:
    from requests import Response

Body = dict[str, Any]

_OPTIONAL = frozenset({"temperature", "top_p", "top_k", "seed", "stop_token_ids", "chat_template_kwargs"})
"""The keys that a request can do without."""
_DEFAULTS = {"temperature": 1, "top_p": 1}
_WITHOUT_REASONING = re.compile(r"(ft:)?(gpt-[34]|chatgpt-4|davinci|babbage)")
_UNSUPPORTED = re.compile(r"unsupported|unrecognized|unknown|not (support|permitted|allowed)", re.IGNORECASE)


class Dialect:
    """Fits requests to one served model, and warns of each setting that it cannot be given. Threads may share it.

    `extra` is the user's own keys. They are never left out, unless they are null.
    """

    def __init__(self, served: ServedModel, extra: Mapping[str, Any], *, chat: bool) -> None:
        self._name, self._extra, self._lock = served.name, extra, Lock()
        self._refused: set[str] = set()
        self._warned = {"chat_template_kwargs"}  # The client warns instead, if the model does think unasked.
        if served.is_openai():
            self._refused |= {"top_k", "stop_token_ids", "chat_template_kwargs"}
            if chat:
                self._refused.add("max_tokens")
            if not _WITHOUT_REASONING.match(served.name) and extra.get("reasoning_effort") != "none":
                self._refused |= {"temperature", "top_p"}

    def fit(self, request: Body) -> Body:
        """The body to send: `request` with the user's keys, and without those that the server refuses."""
        body = request | dict(self._extra)
        if isinstance(template := self._extra.get("chat_template_kwargs"), dict):
            body["chat_template_kwargs"] = request.get("chat_template_kwargs", {}) | template
        with self._lock:
            # Several local servers would ignore the newer name, and write without a limit.
            if "max_tokens" in self._refused:
                body.setdefault("max_completion_tokens", body.pop("max_tokens"))
            for key in sorted(self._refused & body.keys() - self._extra.keys()):
                if body.pop(key) not in (None, _DEFAULTS.get(key)) and key not in self._warned:
                    self._warned.add(key)
                    warn(
                        f"sampler: {self._name} is not sent {key}, which it may refuse, so the server's default"
                        f" applies. In sampler.body, a value for {key} is sent all the same, and null ends this warning"
                    )
        return {key: value for key, value in body.items() if value is not None}

    def learn(self, body: Body, response: "Response") -> bool:
        """Whether the server refused `body` for keys that `fit` will leave out, or rename, from now on."""
        if response.status_code not in (400, 422) or not _UNSUPPORTED.search(response.text):
            return False
        named = re.findall(r"\w+", str(error_object(response).get("param") or response.text))
        optional = set(_OPTIONAL - self._extra.keys())
        if "messages" in body:
            optional.add("max_tokens")
        refused = optional.intersection(body, named)
        with self._lock:
            self._refused |= refused
        return bool(refused)
