"""A reward that asks a model on an OpenAI-compatible server whether each of the first hits suits the search."""

import os
from functools import cache

from qrl.api import Sample, Service, hookimpl

QUESTION = "Search: {search}\nResult: {result}\nDoes the result suit the search? Answer yes or no."


@cache
def _service(base_url: str, rate: float) -> Service:
    return Service(f"{base_url}/chat/completions", secrets=[os.environ.get("JUDGE_API_KEY")], rate=rate)


def judge(sample: Sample, base_url: str, model: str, k: int = 5, rate: float = 5) -> float:
    """The share of the first k places that hold a result which the judge accepts."""
    headers, accepted = {"Authorization": f"Bearer {os.environ.get('JUDGE_API_KEY', 'none')}"}, 0
    for hit in sample.top(k):
        message = {"role": "user", "content": QUESTION.format(search=sample.record.text, result=hit.text)}
        answer = _service(base_url, rate).post_json({"model": model, "messages": [message], "temperature": 0}, headers)
        accepted += answer["choices"][0]["message"]["content"].strip().lower().startswith("yes")
    return accepted / k


@hookimpl
def qrl_rewards() -> list[object]:
    return [judge]
