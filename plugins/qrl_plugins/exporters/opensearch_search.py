"""The Mustache source of the search templates that are exported for OpenSearch."""

import json
import re
from typing import Any

from qrl_plugins.backends.opensearch_clauses import Clause, WordClause, WordClauses, boosted
from qrl_plugins.backends.opensearch_template import SLOT, TO_JSON, Template
from qrl_plugins.search.item_terms import LEVELS

LEVEL_FIELDS = {f"w{100 * level // LEVELS}": level for level in (1, 2, 4, 8, 16)}
"""An item's word is in the subfields whose weights, in hundredths, add up to its own."""
STATED, UNLESS = "stated", "unless"
"""The subfields for the constraints that an item states, and for the words of a query that turn its terms off."""
ANY_QUERY = "qrl"
"""Every item states this word and every query is given it, so that a query with no constraints matches all items."""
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
    if field:
        clauses.require_room_for(field)

    def added(clause: WordClause) -> list[Any]:
        item_terms = [_item_terms(field, points)] if field and clause.node is clauses.main.node else []
        return [*item_terms, _OPEN, boosted(clause.for_term("{{term}}"), "{{weight}}"), _CLOSE]

    return _source(_SIZE | shop.output | clauses.extended(_TYPED_WEIGHT, added), terms='["{{query}}"]')


def _item_terms(field: str, points: float) -> Clause:
    """The score of an item's terms, if it passes the `Gate`."""
    fields = [f"{field}.{name}^{points * level / LEVELS:.6g}" for name, level in LEVEL_FIELDS.items()]

    def among_terms(words: str, weight: str) -> Clause:
        return boosted({"multi_match": {"query": words, "fields": fields, "type": "most_fields"}}, weight)

    # This keeps the query's words that are in any item's field, which are its constraints, and requires them all.
    constraints = {"fields": [f"{field}.{STATED}"], "like": ["{{query}}", ANY_QUERY], "minimum_should_match": "100%"}
    return {
        "bool": {
            "should": [among_terms("{{query}}", _TYPED_WEIGHT), _OPEN, among_terms("{{term}}", "{{weight}}"), _CLOSE],
            "minimum_should_match": 1,
            "filter": {"more_like_this": constraints | {"min_term_freq": 1, "min_doc_freq": 1}},
            "must_not": {"match": {f"{field}.{UNLESS}": "{{query}}"}},
        }
    }


def _source(body: Clause, terms: str = _TERMS) -> str:
    """`terms` fills the shop's own `"{{terms}}"`. The query is escaped, so it cannot reshape the search."""
    source = SLOT.sub("{{query}}", json.dumps(body).replace('"{{terms}}"', terms))
    source = re.sub(f'"({TO_JSON.pattern})"', r"\1", source)
    return source.replace(f', "{_OPEN}"', _OPEN).replace(f', "{_CLOSE}"', _CLOSE)
