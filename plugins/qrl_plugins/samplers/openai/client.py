"""Asking a server for completions, so that an interruption wastes none that it has given."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from qrl.api import Outage, Prompt, Service, Truncated, Unscorable, digest, warn
from qrl_plugins.samplers.openai.answers import Answer, parse_answer, with_reasoning
from qrl_plugins.samplers.openai.dialect import Body, Dialect
from qrl_plugins.samplers.openai.server import headers, read_answer

if TYPE_CHECKING:
    from qrl.rl import Chat

MOST_HELD = 65_536
"""A job that outgrows this many answers has long since stored the oldest."""


class Client:
    """A completion function that writes each answer to the service's cache as it arrives.

    Unless `keeps` is set, the answers are only held there for a job that is interrupted: each is returned once, and is
    deleted when the job ends well. `scope` is whatever decides an answer besides its request, such as the weights.
    """

    def __init__(
        self, service: Service, dialect: Dialect, shared: Body, chat: "Chat | None", scope: object, *, keeps: bool
    ) -> None:
        self._service, self._dialect, self._shared, self._chat = service, dialect, shared, chat
        self._scope, self._keeps = digest([scope, keeps]), keeps
        self._returned: dict[str, None] = {}
        self._warn_once = cache(warn)

    def __call__(self, prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
        requests = list(map(self._request, prompts, seeds))
        keys = [digest([self._scope, request]) for request in requests]
        self._service.forget(key for key in keys if key in self._returned)
        for key in keys:
            self._returned.pop(key, None)
        answers = self._answers(dict(zip(keys, requests, strict=True)))
        if not self._keeps:
            self._returned |= dict.fromkeys(keys)
            oldest = list(islice(self._returned, max(0, len(self._returned) - max(MOST_HELD, len(keys)))))
            self._release(oldest)
        return [self._completion(prompt, answers[key]) for prompt, key in zip(prompts, keys, strict=True)]

    def close(self) -> None:
        # A job that ends in an exception may not have stored what it was given.
        if sys.exception() is None:
            self._release(list(self._returned))
        self._service.close()

    def _release(self, keys: Sequence[str]) -> None:
        self._service.forget(keys)
        for key in keys:
            del self._returned[key]

    def _request(self, prompt: Prompt, seed: int) -> Body:
        shared = self._shared | {"seed": seed % 2**31}
        if self._chat:
            return shared | {"prompt": list(self._chat.encode(prompt))}
        return shared | {"messages": prompt.messages(), "chat_template_kwargs": {"enable_thinking": prompt.thinking}}

    def _answers(self, requests: Mapping[str, Body]) -> dict[str, Answer]:
        """An answer for each key. Cached ones are replaced if new ones show that an alias now names another model."""
        answering: set[str | None] = set()

        def fetch(key: str) -> Answer:
            answer = self._service.retrying(lambda: self._ask(requests[key]))
            answering.add(answer["model"])
            return answer

        answers = self._fetch_all(fetch, list(requests))
        stale = [key for key, answer in answers.items() if answering and answer["model"] not in answering]
        self._service.forget(stale)
        return answers | self._fetch_all(fetch, stale)

    def _fetch_all(self, fetch: Callable[[str], Answer], keys: Sequence[str]) -> dict[str, Answer]:
        answers = {}
        for key, answer in zip(keys, self._service.map(fetch, keys), strict=True):
            if isinstance(answer, Unscorable):
                raise Outage(f"the model's server failed ({answer.reason}). The same command goes on from here")
            answers[key] = answer
        return answers

    def _ask(self, request: Body) -> Answer:
        while True:
            body = self._dialect.fit(request)
            response = self._service.send("POST", json=body, headers=headers())
            if not self._dialect.learn(body, response):
                return parse_answer(read_answer(self._service, response), chat=not self._chat)

    def _completion(self, prompt: Prompt, answer: Answer) -> str:
        text = answer["text"]
        if self._chat:
            text = self._chat.opening(prompt.thinking) + text
        elif prompt.thinking:
            text = with_reasoning(answer)
        elif answer["reasoning"] is not None or "<think>" in text:
            self._warn_once(
                "sampler: the model thinks although the recipe says not to. sampler.body may be able to stop it, as"
                " with {reasoning_effort: none}"
            )
        if answer["truncated"] and answer["reasoning"] is not None:
            self._warn_once("sampler: a completion was cut off at max_new_tokens, which counts its reasoning too")
        return Truncated(text) if answer["truncated"] else text
