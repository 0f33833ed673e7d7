"""The Mustache source of the search templates that are exported for OpenSearch."""

import json
import re
from typing import Any

from qrl_plugins.backends.opensearch_clauses import Clause, WordClause, WordClauses, boosted
from qrl_plugins.backends.opensearch_template import SLOT, TO_JSON, Template
from qrl_plugins.search.item_terms import LEVELS

LEVEL_FIELDS = {f"w{100 * level // LEVELS}": level for level in (1, 2, 4, 8, 16)}
"""An item's word is in the subfields whose weights, in hundredths, add up to its own."""
_OPEN, _CLOSE, _TERMS = "{{#added}}", "{{/added}}", "{{#toJson}}terms{{/toJson}}"
_SIZE = {"size": "{{size}}{{^size}}10{{/size}}"}
_TYPED_WEIGHT = "{{typed_weight}}{{^typed_weight}}1{{/typed_weight}}"


def keywords_alone(field: str) -> str:
    """The filter decides what is retrieved, and BM25 over the keywords' words ranks it."""
    query = {"filter": {"terms": {field: _TERMS}}, "should": {"match": {f"{field}.words": "{{query}}"}}}
    return _source(_SIZE | {"query": {"bool": query}})


def with_keywords(shop: Template, field: str, boost: float) -> str:
    """Of the shop's own hits, those that share a keyword with the query score more."""
    query = {"must": shop.body["query"], "should": {"terms": {field: _TERMS, "boost": boost}}}
    return _source(_SIZE | shop.output | shop.body | {"query": {"bool": query}})


def with_weighted_terms(shop: Template, field: str | None, points: float) -> str:
    """`field` holds the items' terms, if they have any. One of weight 1 adds `points`."""
    clauses = WordClauses(shop)
    fields = [f"{field}.{name}^{points * level / LEVELS:.6g}" for name, level in LEVEL_FIELDS.items()]
    if field:
        clauses.require_room_for(field)

    def added(clause: WordClause) -> list[Any]:
        def among_item_terms(words: str, weight: str) -> list[Clause]:
            search = {"multi_match": {"query": words, "fields": fields, "type": "most_fields"}}
            return [boosted(search, weight)] if field and clause.node is clauses.main.node else []

        for_term = [boosted(clause.for_term("{{term}}"), "{{weight}}"), *among_item_terms("{{term}}", "{{weight}}")]
        return [*among_item_terms("{{query}}", _TYPED_WEIGHT), _OPEN, *for_term, _CLOSE]

    return _source(_SIZE | shop.output | clauses.extended(_TYPED_WEIGHT, added), terms='["{{query}}"]')


def _source(body: Clause, terms: str = _TERMS) -> str:
    """`terms` fills the shop's own `"{{terms}}"`. The query is escaped, so it cannot reshape the search."""
    source = SLOT.sub("{{query}}", json.dumps(body).replace('"{{terms}}"', terms))
    source = re.sub(f'"({TO_JSON.pattern})"', r"\1", source)
    return source.replace(f', "{_OPEN}"', _OPEN).replace(f', "{_CLOSE}"', _CLOSE)
