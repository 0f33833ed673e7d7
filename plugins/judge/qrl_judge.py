"""A reward that asks a model on an OpenAI-compatible server whether each of the first hits suits the search."""

import os
from functools import partial

from qrl.api import Retry, Sample, Service, hookimpl

QUESTION = "Search: {search}\nResult: {result}\nDoes the result suit the search? Answer yes or no."


def judge(sample: Sample, base_url: str, model: str, k: int = 5, rate: float = 5) -> float:
    """The share of the first k places that hold a result which the judge accepts."""
    key, accepted = os.environ.get("JUDGE_API_KEY", "").strip(), 0
    with Service(f"{base_url}/chat/completions", secrets=[key], rate=rate) as service:
        for hit in sample.top(k):
            question = QUESTION.format(search=sample.record.text, result=hit.text)
            ask = partial(_is_accepted, service, key, model, question)
            # The verdict is cached, and not the raw answer, so that an answer without a verdict is never kept.
            accepted += service.cached([model, question], partial(service.retrying, ask))
    return accepted / k


def _is_accepted(service: Service, key: str, model: str, question: str) -> bool:
    body = {"model": model, "messages": [{"role": "user", "content": question}], "temperature": 0}
    match service.ask_json("POST", json=body, headers={"Authorization": f"Bearer {key or 'none'}"}):
        case {"choices": [{"message": {"content": str(verdict)}}, *_]} if verdict.strip():
            return verdict.strip().lower().startswith("yes")
    raise Retry("the answer has no verdict")


@hookimpl
def qrl_rewards() -> list[object]:
    return [judge]
