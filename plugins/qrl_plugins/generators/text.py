"""The generator of free text."""

from qrl.api import Prompt, Record, Rewrite, SideName
from qrl_plugins.generators.tagged import Tagged

_PROMPT = """\
Rewrite this search so that a keyword search engine finds the documents that answer it. Add the words that they are \
likely to use. <format>

Search: {text}"""


class Text(Tagged):
    """Writes `<think>…</think><answer>{"query": "…"}</answer>`, with free text inside."""

    name = "text"
    language = "text"
    warm_starts = {"query": "template"}

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        return self.with_format(_PROMPT)

    def original(self, record: Record) -> Rewrite:
        return record.text
