"""Stand-ins for OpenAI's service and for vLLM's server, as `respond` functions of a `Loopback`."""

import itertools
import re

# The keys of `CompletionCreateParamsBase` for chat and for completions, in OpenAI's SDK 3.80.
_SHARED = "frequency_penalty logit_bias logprobs max_tokens model n presence_penalty seed stop stream_options"
_SHARED += " temperature top_p user"
CHAT_KEYS = set(
    f"""{_SHARED} audio function_call functions max_completion_tokens messages metadata modalities moderation
    parallel_tool_calls prediction prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort
    response_format safety_identifier service_tier store tool_choice tools top_logprobs verbosity
    web_search_options""".split()
)
COMPLETION_KEYS = set(f"{_SHARED} best_of echo prompt suffix".split())


def error(status, message, headers=None, **fields):
    body = {"message": message, "type": "invalid_request_error", "param": None, "code": None, **fields}
    return status, {"error": body}, headers or {}


class ModelServer:
    """Takes any key, as vLLM does. It lists `cards`, or has no list if there are none.

    `write` makes a text or a message from a request's body. `fail` may return a reply to give in its place.
    """

    def __init__(self, *cards, write=lambda body: f"seed {body['seed']}"):
        self.cards, self.write, self.fail, self.snapshot = list(cards), write, lambda body: None, None
        self.paid, self.refused, self._clock = [], [], itertools.count()

    def __call__(self, request):
        if request.method == "GET":
            listed = [{"owned_by": "vllm", "created": next(self._clock), **card} for card in self.cards]
            return {"data": listed} if listed else (404, "no such route")
        body = request.json
        if reply := self.refuse(body) or self.fail(body):
            self.refused.append(body)
            return reply
        written = self.write(body)
        message = written if isinstance(written, dict) else {"content": written}
        self.paid.append(body)
        choice = {"message": message} if "messages" in body else {"text": written}
        return {"model": self.snapshot or body["model"], "choices": [choice | {"finish_reason": "stop"}]}

    def refuse(self, body):
        return None


class OpenAIServer(ModelServer):
    """Refuses a key that the SDK's types lack, and those that they say a reasoning model rejects."""

    def refuse(self, body):
        if unknown := sorted(body.keys() - (CHAT_KEYS if "messages" in body else COMPLETION_KEYS)):
            return error(400, f"Unrecognized request argument supplied: {unknown[0]}")
        if not re.match(r"o\d|gpt-[5-9]", body["model"]):
            return None
        if "max_tokens" in body:
            message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return error(400, message, param="max_tokens", code="unsupported_parameter")
        for key in ("temperature", "top_p"):
            if body.get(key, 1) != 1 and body.get("reasoning_effort") != "none":
                return error(400, f"Unsupported value: '{key}' does not support {body[key]}", param=key)
        return None


def openai_card(name):
    return {"id": name, "owned_by": "system", "created": 1715367049}
