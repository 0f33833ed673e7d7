"""The generator of search strategies in concept blocks."""

from collections.abc import Mapping

from pydantic import PositiveInt

from qrl.api import FormatError, Generator, Prompt, Record, Rewrite, SideName
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError, has_exclusion, operands
from qrl_plugins.search.strategy.filters import FilterName
from qrl_plugins.search.strategy.parts import strategy_of, without_filter
from qrl_plugins.search.words import content_words

_TASK = """\
Write a PubMed search strategy for this review question. Give each concept a line, with its MeSH headings and its text \
words joined by OR. Always search for the population and the intervention.

"""


class Blocks(Generator):
    """A block for each concept, with its terms ORed. A language model writes a block on each line."""

    name = "blocks"
    language = "blocks"
    has_rule = True
    warm_starts = {"query": "rule"}

    filter: FilterName | None = None
    """A published filter for a study design, which is ANDed with every strategy."""
    max_new_tokens: PositiveInt = 640

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        names = [name for name, text in record.fields.items() if text and name != "feedback"]
        is_framed = "P" in record.fields and all(name.isidentifier() for name in names)
        return Prompt(_TASK + ("\n".join(f"{name}: {{{name}}}" for name in names) if is_framed else "{text}"), {})

    def parse(self, completion: str) -> Rewrite | FormatError:
        lines = [line.strip() for line in completion.splitlines() if line.strip()]
        try:
            blocks = list(map(parse, lines))
        except QueryError as error:
            return FormatError(str(error))
        if not blocks or any(map(has_exclusion, blocks)):
            return FormatError("expected a block on each line, without NOT")
        return strategy_of((to_pubmed(block).query for block in blocks), self.filter)

    def write(self, rewrite: Rewrite) -> str:
        try:
            blocks = operands(parse(without_filter(str(rewrite))[0]), "AND")
        except QueryError:
            return str(rewrite)
        return "\n".join(to_pubmed(block).query for block in blocks)

    def original(self, record: Record) -> Rewrite:
        return strategy_of(content_words(record.text), None)

    def language_options(self) -> Mapping[str, object]:
        return {"filter": self.filter}
