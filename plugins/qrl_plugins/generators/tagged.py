"""DeepRetrieval's output format, which its generators share."""

import json
import re
from typing import Any

from pydantic import PositiveInt

from qrl.api import FormatError, Generator, Prompt, Rewrite

_ANSWER = '<answer>{"query": "..."}</answer>'
_THOUGHT = "Match the key concepts."
_TAG = re.compile(r"</?(?:think|answer)>")


class Tagged(Generator):
    """A generator whose completions hold reasoning in `<think>` tags, then a JSON answer in `<answer>` tags."""

    reasoning: bool = True
    """Without it, the completion is the answer part alone."""
    max_new_tokens: PositiveInt = 128

    def with_format(self, template: str) -> Prompt:
        """A prompt in which `<format>` is replaced by instructions on how to answer."""
        form = f"Reason in <think></think>, then reply {_ANSWER}" if self.reasoning else f"Reply {_ANSWER}"
        return Prompt(template.replace("<format>", form), {}, thinking=self.reasoning)

    def parse(self, completion: str) -> Rewrite | FormatError:
        tags = ["<think>", "</think>", "<answer>", "</answer>"][0 if self.reasoning else 2 :]
        if _TAG.findall(completion) != tags:
            return FormatError(f"expected the tags {' '.join(tags)}, once each and in that order")
        parts = _TAG.split(completion)
        if "".join(parts[::2]).strip():
            return FormatError("there is text outside the tags")
        try:
            answer: Any = json.loads(parts[-2].strip())
        except (ValueError, RecursionError):
            return FormatError("the answer is not valid JSON")
        if not isinstance(answer, dict) or not isinstance(answer.get("query"), str):
            return FormatError('the answer has no "query" string')
        # JSON can spell half of a surrogate pair, which no search engine takes.
        return str(answer["query"].encode(errors="replace").decode())

    def write(self, rewrite: Rewrite) -> str:
        answer = f"<answer>{json.dumps({'query': rewrite}, ensure_ascii=False)}</answer>"
        return f"<think>{_THOUGHT}</think>{answer}" if self.reasoning else answer
