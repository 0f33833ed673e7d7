"""The backend for a user's own OpenSearch cluster.

A search is made of the user's template, an input and the model's rewrite. When OpenSearch refuses one, searches with
plain words in place of the rewrite and of the input show which of the three is at fault.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
from pydantic import Field, PositiveFloat

from qrl.api import Backend, Corpus, Hits, InputPath, Outage, Request, Unscorable, UserError, WeightedTerms, warn
from qrl_plugins.backends.keywords import KeywordRules
from qrl_plugins.backends.live import Answer, Live, LiveSearch, rejection
from qrl_plugins.backends.local import Local
from qrl_plugins.backends.opensearch_clauses import TERMS_FIELD, ClusterScale, WordClause, WordClauses, boosted
from qrl_plugins.backends.opensearch_client import TOO_LARGE, Client, Refused, Result
from qrl_plugins.backends.opensearch_template import Template, Verbatim, fill_slots
from qrl_plugins.search.additions import additions
from qrl_plugins.search.boolean.tree import QueryError
from qrl_plugins.search.item_terms import ItemTerms

PLAIN_WORDS = "template check"
"""Any sound template can search for this. Words break a numeric field, and two of them a field without positions."""
SUGGESTING_HITS = 100
POINT_STEPS = 128
"""What the items' terms add to a score is sent as a whole number of steps, of which this many make 1."""
GROUPS_COUNTED = 40_000
"""The highest precision threshold of OpenSearch's `cardinality` aggregation. Counts below it are close to exact."""


class OpenSearch(Live, KeywordRules, ClusterScale):
    """Searches your own cluster, read-only. OPENSEARCH_USER and OPENSEARCH_PASSWORD come from the environment."""

    name = "opensearch"
    languages = ("keywords", "text", "boolean", "terms")
    sides = ("query", "item")
    item_languages = ("terms",)
    ranks_item_text = True

    url: str = "http://localhost:9200"
    """The address of the cluster."""
    index: str = Field(pattern=r"^[^/\\?#\s]+$")
    """An index, an alias or an index pattern."""
    template: InputPath
    """A search's JSON body. {{query}} stands for the rewrite, {{terms}} for its keywords and {{text}} for the input."""
    ca_certs: InputPath | None = None
    """The certificates to trust, for a cluster that signs its own."""
    k: int = Field(1000, gt=0)
    """How many hits to fetch."""
    rate: PositiveFloat = 20
    """The most requests a second."""
    cache_days: float = Field(0, ge=0)
    """How long an answer is reused. By default none is, since the index may change at any time."""
    ranked: bool = False
    """Choose checkpoints by nDCG@10, and not by the F1 of all that matches."""

    def primary_metric(self) -> str | None:
        return "ndcg@10" if self.ranked else None

    def metrics(self) -> Sequence[str]:
        return list(dict.fromkeys(["ndcg@10" if self.ranked else "f1", *super().metrics()]))

    def open(self, corpus: Corpus) -> LiveSearch:
        return _ClusterSearch(self, corpus)

    def for_suggesters(self, language: str) -> Backend:
        """Weighted terms are suggested from a local index of the catalogue, so that rewriting needs no cluster."""
        stand_in = Local(mode="bm25", k=SUGGESTING_HITS, item_boost=self.item_boost)
        return stand_in if language == WeightedTerms.LANGUAGE else self

    def finds_by_item_terms(self) -> bool:
        return not WordClauses(Template.read(self.template)).main.requires_several_words()

    def item_points(self) -> float:
        return self.points_in(Template.read(self.template))


class _Question(TypedDict):
    """The search for a rewrite, and the same input's search for plain words."""

    body: dict[str, Any]
    control: dict[str, Any]


class _ClusterSearch(LiveSearch):
    """The opened backend. It tries the template on the cluster before it runs the first real search."""

    def __init__(self, options: OpenSearch, corpus: Corpus) -> None:
        self._options, self._template, self._terms = options, Template.read(options.template), options.terms()
        self._items = corpus
        self._client = Client(options.url, options.index, options.ca_certs, **options.service_options())
        self._template_checked = False
        super().__init__(self._client.service, self._question, self._answer)

    def __call__(self, requests: Sequence[Request]) -> list[Hits | Unscorable]:
        if any(isinstance(request.rewrite, WeightedTerms) for request in requests):
            self._word_clauses  # noqa: B018 - This refuses a template that cannot take them, before any search.
        if requests and not self._template_checked:
            try:
                self._check_template()
            except Outage as error:
                return [Unscorable(str(error))] * len(requests)
            self._check_fields()
            self._template_checked = True
        return super().__call__(requests)

    def _check_template(self) -> None:
        try:
            self._client.search(self._body([PLAIN_WORDS], PLAIN_WORDS))
        except Refused as refusal:
            raise self._template_error(f"a search for '{PLAIN_WORDS}'", refusal) from None

    def _check_fields(self) -> None:
        """Look for misspelt fields, which OpenSearch takes in silence and which match nothing."""
        fields = self._template.searched_fields()
        having = {field: {"exists": {"field": field}} for field in fields if field and "*" not in field}
        if not having:
            return
        counting = {"index": {"global": {}, "aggs": {"fields": {"filters": {"filters": having}}}}}
        try:
            result = self._client.search(self._body([PLAIN_WORDS], PLAIN_WORDS) | {"aggs": counting})
        except (Refused, Outage):
            return  # Some kinds of field can be searched, but not counted.
        counts = result.aggregations.get("index", {}).get("fields", {}).get("buckets", {})
        if absent := [field for field in having if counts.get(field, {}).get("doc_count") == 0]:
            message = f"backend.template: no document in '{self._options.index}' has the field {' or '.join(absent)}"
            if absent == fields:
                raise UserError(message)
            warn(message)

    def _question(self, request: Request) -> tuple[_Question, list[str]]:
        record, rewrite = request
        if isinstance(rewrite, WeightedTerms):
            if not rewrite.terms:
                raise QueryError("the query is empty")
            body = self._with_output(self._with_terms(record.text, rewrite))
            return {"body": body, "control": self._body([PLAIN_WORDS], record.text)}, []
        terms = [rewrite] if isinstance(rewrite, str) else self._terms(record, rewrite)
        if not any(terms):
            raise QueryError("the query is empty")
        # With keywords, the input's own text is one of the terms, so it stays in the control.
        plain = [PLAIN_WORDS] if isinstance(rewrite, str) else [PLAIN_WORDS, *self._terms(record, ())]
        return {"body": self._body(terms, record.text), "control": self._body(plain, record.text)}, []

    def _with_terms(self, typed: str, rewrite: WeightedTerms) -> dict[str, Any]:
        params, clauses = additions(typed, rewrite), self._word_clauses

        def added(clause: WordClause) -> list[Any]:
            terms = [boosted(clause.for_term(Verbatim(one["term"])), one["weight"]) for one in params["added"]]
            takes_item_terms = clause.node is clauses.main.node and self._items.rewrites
            return terms + (self._item_clauses(typed, rewrite) if takes_item_terms else [])

        body: dict[str, Any] = fill_slots(clauses.extended(params["typed_weight"], added), [typed], typed)
        return body

    def _item_clauses(self, typed: str, rewrite: WeightedTerms) -> list[Any]:
        """The index is never written to, so the items' terms are sent with each search, as points for their ids."""
        steps, ids = np.rint(self._item_terms.scores(typed, rewrite) * POINT_STEPS).astype(int), self._item_terms.ids
        holders = {1 << bit: np.flatnonzero(steps >> bit & 1) for bit in range(int(steps.max(initial=0)).bit_length())}
        return [
            {"ids": {"values": [Verbatim(ids[row]) for row in rows.tolist()], "boost": value / POINT_STEPS}}
            for value, rows in holders.items()
            if len(rows)
        ]

    @cached_property
    def _word_clauses(self) -> WordClauses:
        clauses = WordClauses(self._template)
        if self._items.rewrites:
            clauses.require_room_for(TERMS_FIELD)
        return clauses

    @cached_property
    def _item_terms(self) -> ItemTerms:
        return ItemTerms(self._items, self._options.item_points())

    def _body(self, terms: Sequence[str], text: str) -> dict[str, Any]:
        return self._with_output(self._template.fill(terms, text))

    def _with_output(self, filled: dict[str, Any]) -> dict[str, Any]:
        """Add the keys that choose what a search returns."""
        body = filled | {"size": self._options.k, "_source": False, "track_total_hits": True}
        match body:
            case {"collapse": {"field": field}}:
                # The total of a collapsed search counts documents. Aggregations ignore `post_filter`, so repeat it.
                groups = {"cardinality": {"field": field, "precision_threshold": GROUPS_COUNTED}}
                counts = {"groups": groups, "ungrouped": {"missing": {"field": field}}}
                body["aggs"] = {"matches": {"filter": body.get("post_filter", {"match_all": {}}), "aggs": counts}}
        return body

    def _answer(self, question: _Question) -> Answer | Unscorable:
        try:
            result = self._client.search(question["body"])
        except Refused as refusal:
            return self._assign_blame(refusal, question["control"])
        return {"ids": result.ids, "total": self._total(result), "scores": result.scores}

    def _total(self, result: Result) -> int:
        if len(result.ids) < self._options.k and "collapse" in self._template.body:
            return len(result.ids)
        match result.aggregations:
            case {"matches": {"groups": {"value": int(groups)}, "ungrouped": {"doc_count": ungrouped}}}:
                # The documents that lack the field collapse into one more group.
                return max(len(result.ids), groups + 1 if ungrouped else groups)
        return result.total

    def _assign_blame(self, refusal: Refused, control: dict[str, Any]) -> Answer | Unscorable:
        try:
            self._client.search(control)
        except Refused as input_refusal:
            self._check_template()
            reason = f"the template cannot take this input, whatever the rewrite: {input_refusal}"
            warn(f"backend.template: {reason}")
            return Unscorable(reason)
        # The same input works with plain words, so it is the rewrite that sets off the error.
        unparsed = "Failed to parse query" in str(refusal)
        unbuilt = bool(refusal.types & {"query_shard_exception", "number_format_exception", "parse_exception"})
        if refusal.types & TOO_LARGE or unparsed or (unbuilt and self._template.has_query_syntax()):
            return rejection(f"OpenSearch refused the query: {refusal}")
        if unbuilt or "script_exception" in refusal.types:
            raise self._template_error("some rewrites", refusal)
        return Unscorable(f"OpenSearch refused the search: {refusal}")

    def _template_error(self, search: str, refusal: Refused) -> UserError:
        message = f"backend.template: with {self._options.template}, OpenSearch refuses {search}: {refusal}"
        if "number_format_exception" in refusal.types:
            message += '. Rewrites are words, so leave out numeric fields, or set "lenient": true'
        return UserError(message)
