"""Reading a completion from a server's answer."""

from typing import Any, TypedDict

from qrl.api import Retry


class Answer(TypedDict):
    text: str
    reasoning: str | None
    """What the model thought, if the server keeps that apart from the text. It is empty if the server hides it."""
    truncated: bool
    model: str | None
    """The model that answered, which for an alias is the snapshot behind it."""


def parse_answer(answer: Any, *, chat: bool) -> Answer:
    """Read the JSON of a completion or of a chat completion. Raises `Retry` if it is neither."""
    try:
        choice = answer["choices"][0]
        message = choice["message"] if chat else {"content": choice["text"]}
        reasoning = message.get("reasoning") or message.get("reasoning_content")
        hidden = ((answer.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens")
        return Answer(
            text=str(message.get("content") or ""),
            reasoning=str(reasoning or "") if reasoning or hidden else None,
            truncated=choice.get("finish_reason") == "length",
            model=str(answer["model"]) if answer.get("model") else None,
        )
    except (AttributeError, IndexError, KeyError, TypeError):
        raise Retry("the answer has no completion") from None


def with_reasoning(answer: Answer) -> str:
    """The text of a chat completion, beginning with the model's reasoning in `<think>` tags if there was any."""
    text = answer["text"]
    if "<think>" in text:
        return text
    if "</think>" in text:  # The chat template wrote the opening tag.
        return f"<think>{text}"
    if answer["reasoning"] is None:
        return text
    # Reasoning often quotes the tags that the prompt asks for, which must not be read as the answer's.
    return f"<think>{answer['reasoning'].replace('<', '&lt;')}</think>{text}"
