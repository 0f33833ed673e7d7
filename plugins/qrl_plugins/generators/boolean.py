from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from pydantic import Field, PositiveInt

from qrl.api import Corpus, Feedback, FormatError, Judgments, Prompt, Record, Rewrite, SideName
from qrl_plugins.generators.tagged import Tagged
from qrl_plugins.search.boolean.render import to_essie, to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError
from qrl_plugins.search.words import content_words
from qrl_plugins.suggesters.cover import DEFAULT_COUNT, any_clause, show, shown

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
_SITES = {"pubmed": "https://pubmed.ncbi.nlm.nih.gov/", "clinicaltrials": "https://clinicaltrials.gov/search"}


class Boolean(Tagged):
    """Writes `<think>…</think><answer>{"query": "…"}</answer>`, with a Boolean query inside."""

    name = "boolean"
    language = "boolean"
    warm_starts = {"query": "template"}

    feedback_hits: PositiveInt = 100
    """The number of hits that the suggestions together aim at."""
    feedback_word: str | None = Field(None, pattern=r"^\w{4,}\*?$")
    """A word that most wanted records have, such as `random*` for trials. The suggestions favour those records."""

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        return self.asking(_PICO if "P" in record.fields else _TEXT)

    def original(self, record: Record) -> Rewrite:
        return " AND ".join(content_words(record.text))

    def open_feedback(self, corpus: Corpus, train: Sequence[Record], judgments: Judgments) -> Feedback:
        from qrl_plugins.search.boolean.index import open_index
        from qrl_plugins.suggesters.clauses import suggest_clauses

        index, count = open_index(corpus), self.feedback or DEFAULT_COUNT
        return lambda _: (
            lambda query: show(suggest_clauses(index, query, count, self.feedback_hits, self.feedback_word))
        )

    def follow(self, record: Record) -> Rewrite:
        return any_clause(shown(record))

    def present(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        try:
            tree = parse(str(rewrite))
        except QueryError as error:
            return FormatError(str(error))
        rendered = {"pubmed": to_pubmed(tree), "clinicaltrials": to_essie(tree, record.text)}
        return {
            name: {"query": query, "link": f"{_SITES[name]}?{urlencode({'term': query})}", "notes": notes}
            for name, (query, notes) in rendered.items()
        }
