"""The generator of Boolean queries."""

from collections.abc import Mapping

from pydantic import Field, PositiveInt

from qrl.api import Prompt, Record, Rewrite, SideName
from qrl_plugins.generators.tagged import Tagged
from qrl_plugins.search.words import content_words

_PICO = """\
You are a clinical specialist searching the literature for a review. Its question has four parts: P is the population, \
I the intervention, C the comparison and O the outcome. Write a Boolean query that finds the studies to include, using \
AND, OR and parentheses. <format>

P: {P}
I: {I}
C: {C}
O: {O}"""
_TEXT = """\
Write a Boolean query that finds the documents for this search, using AND, OR and parentheses. <format>

Search: {text}"""


class Boolean(Tagged):
    """Writes `<think>…</think><answer>{"query": "…"}</answer>`, with a Boolean query inside."""

    name = "boolean"
    language = "boolean"
    warm_starts = {"query": "template"}

    feedback_hits: PositiveInt = 100
    """How many hits the suggested clauses should have together."""
    feedback_word: str | None = Field(None, pattern=r"^\w{4,}\*?$")
    """A word that most wanted records have, such as `random*` for trials. The suggestions favour those records."""

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        # A question with further concepts is shown whole, so that none is lost.
        is_pico = "P" in record.fields and record.fields.keys() <= {*"PICOST", "feedback"}
        return self.with_format(_PICO if is_pico else _TEXT)

    def original(self, record: Record) -> Rewrite:
        return " AND ".join(content_words(record.text))

    def suggester_options(self) -> Mapping[str, object]:
        return {"hits": self.feedback_hits, "usual_word": self.feedback_word}
