"""Adding weighted terms to a shop's own OpenSearch query, as optional clauses.

Each clause that scores the words of `{{query}}` stays, with the query as it was typed, and gains a boosted copy for
each added term. Nothing else in the search changes. The backend and the exported template share this, so what is
measured is what ships.
"""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from qrl.api import Options, UserError
from qrl_plugins.backends.opensearch_template import SLOT, Template
from qrl_plugins.search.item_terms import ItemTermOptions

Clause = dict[str, Any]
LEGACY_FACTOR = 2.2
"""BM25's k1 + 1. qrl's own scores have this factor, and those of OpenSearch 3 do not."""
_BY_WORD = ("best_fields", "most_fields", "cross_fields")
"""The types of `multi_match` that match each word alone."""
_UNSCORED = ("filter", "must_not", "negative", "post_filter", "highlight", "aggs", "aggregations", "suggest")
_OTHER_DOCUMENTS = ("nested", "has_child", "has_parent")
TERMS_FIELD = "qrl_terms"


class ClusterScoring(Options):
    """How a cluster scores."""

    legacy_bm25: bool = False
    """The cluster's BM25 scores are 2.2 times those of OpenSearch 3, as in OpenSearch 2 and Elasticsearch."""


class ClusterScale(ClusterScoring, ItemTermOptions):
    """The options that put the items' terms on the scale of a cluster's scores."""

    def points_in(self, template: Template) -> float:
        return self.item_boost / (1 if self.legacy_bm25 else LEGACY_FACTOR) * WordClauses(template).main.boost()


class WordClause(NamedTuple):
    """A `match`, a `multi_match` or a query string that scores each word of `{{query}}`."""

    node: Clause
    fields: Sequence[str]
    """With their boosts, as in `title^2`."""
    options: dict[str, Any]

    @classmethod
    def of(cls, node: Any) -> "WordClause | None":
        match node:
            case {"match": dict(fields)} if len(fields) == 1:
                ((field, value),) = fields.items()
                clause = cls(node, [field], value if isinstance(value, dict) else {"query": value})
            case {"multi_match": dict(keys)} | {"query_string": dict(keys)} | {"simple_query_string": dict(keys)}:
                fields = keys.get("fields") or keys.get("default_field", "*")
                clause = cls(node, [fields] if isinstance(fields, str) else fields, keys)
            case _:
                return None
        slot = SLOT.fullmatch(str(clause.options.get("query")))
        return (
            clause if slot and slot[2] == "query" and clause.options.get("type", "cross_fields") in _BY_WORD else None
        )

    def boost(self) -> float:
        """What the BM25 score of its heaviest field is multiplied by."""
        return float(self.options.get("boost", 1)) * max(float(field.partition("^")[2] or 1) for field in self.fields)

    def requires_several_words(self) -> bool:
        """In a query string, the searcher can require or exclude a word too."""
        is_and = str(self.options.get("operator", "or")).lower() == "and"
        return is_and or self._has_syntax() or str(self.options.get("minimum_should_match", 1)) != "1"

    def for_term(self, term: str) -> Clause:
        """The same search for one term, which is never read as syntax."""
        if self._has_syntax():
            kept = {key: self.options[key] for key in ("analyzer", "boost", "type") if key in self.options}
            return {"multi_match": {"query": term, "fields": self.fields, "lenient": True, **kept}}
        options = {key: value for key, value in self.options.items() if key not in ("_name", "zero_terms_query")}
        options["query"] = term
        return {"match": {self.fields[0]: options}} if "match" in self.node else {"multi_match": options}

    def _has_syntax(self) -> bool:
        return not self.node.keys() & {"match", "multi_match"}


class WordClauses:
    """The clauses of a template that can take weighted terms."""

    def __init__(self, template: Template) -> None:
        self._template, self._all = template, list(_word_clauses(template.body))
        order = template.body.get("sort") or "_score"
        first = order[0] if isinstance(order, list) else order
        if (next(iter(first), None) if isinstance(first, dict) else first) != "_score":
            raise self._refusal("it does not sort by _score first, so weights would not decide the ranking")
        if not self._all:
            raise self._refusal("no match, multi_match or query string scores the words of {{query}} alone")
        # An item's terms can find it only beside a clause that any one word matches.
        candidates = list(_word_clauses(template.body, (*_UNSCORED, *_OTHER_DOCUMENTS, "rescore"))) or self._all
        self.main = max(candidates, key=lambda clause: (not clause.requires_several_words(), clause.boost()))
        """The clause beside which the items' terms are scored."""

    def require_room_for(self, field: str) -> None:
        """Refuse a search that could not score the items' terms, or that their field alone would change."""
        if not any(_word_clauses(self._template.body, (*_UNSCORED, *_OTHER_DOCUMENTS))):
            raise self._refusal("it scores words only in nested or related documents, where the items' terms are not")
        patterns = (name.partition("^")[0] for clause in self._all for name in clause.fields)
        if pattern := next((pattern for pattern in patterns if fnmatchcase(f"{field}.", pattern)), None):
            raise self._refusal(f"its fields '{pattern}' would take in {field}; name them one by one")

    def extended(self, typed_weight: Any, added: Callable[[WordClause], list[Any]]) -> Clause:
        """The template's body, in which each word clause has `typed_weight` and is followed by its `added` clauses."""
        by_node = {id(clause.node): clause for clause in self._all}

        def extend(node: Any) -> Any:
            if clause := by_node.get(id(node)):
                # An added term must not bring back an item that the shop's own clause rules out.
                required = {"filter": node} if clause.requires_several_words() else {}
                return {"bool": {**required, "should": [boosted(node, typed_weight), *added(clause)]}}
            if isinstance(node, dict):
                return {key: extend(value) for key, value in node.items()}
            return list(map(extend, node)) if isinstance(node, list) else node

        body: Clause = extend(self._template.body)
        return body

    def _refusal(self, problem: str) -> UserError:
        return UserError(f"{self._template.name} cannot take weighted terms, since {problem}")


def boosted(clause: Clause, weight: Any) -> Clause:
    return {"bool": {"must": clause, "boost": weight}}


def _word_clauses(node: Any, skipped: Sequence[str] = _UNSCORED) -> Iterator[WordClause]:
    if clause := WordClause.of(node):
        yield clause
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from () if key in skipped else _word_clauses(value, skipped)
    elif isinstance(node, list):
        for value in node:
            yield from _word_clauses(value, skipped)
