"""Boolean queries."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from qrl.api import FormatError, Language, Line, Record, Rewrite
from qrl_plugins.search.boolean.lines import as_lines
from qrl_plugins.search.boolean.render import to_essie, to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError

_SITES = {"pubmed": "https://pubmed.ncbi.nlm.nih.gov/", "clinicaltrials": "https://clinicaltrials.gov/search"}


class BooleanLanguage(Language):
    """A Boolean query in PubMed's syntax."""

    name = "boolean"
    feedback_suggester = "clauses"

    def join(self, parts: Sequence[str]) -> Rewrite:
        return " OR ".join(f"({clause})" for clause in parts)

    def lines(self, rewrite: Rewrite) -> Sequence[Line]:
        try:
            return as_lines(str(rewrite))
        except QueryError:
            return super().lines(rewrite)

    def service_links(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        try:
            tree = parse(str(rewrite))
            rendered = {"pubmed": to_pubmed(tree), "clinicaltrials": to_essie(tree, record.text)}
        except QueryError as error:
            return FormatError(str(error))
        return {name: service_link(name, query, notes) for name, (query, notes) in rendered.items()}


def service_link(service: str, query: str, notes: Sequence[str]) -> dict[str, Any]:
    return {"query": query, "link": f"{_SITES[service]}?{urlencode({'term': query})}", "notes": notes}
