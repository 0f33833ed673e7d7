import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import Field, PositiveFloat

from qrl.api import InputPath, Request, Retry, Service, UserError, open_text
from qrl_plugins.backends.keywords import KeywordRules
from qrl_plugins.backends.live import Answer, Live, rejection
from qrl_plugins.search.boolean.tree import QueryError

_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TO_JSON = re.compile(r"\{\{#toJson\}\}\s*(\w+)\s*\{\{/toJson\}\}")
_NAMES = ("query", "terms", "text")
_QUERY_FAULTS = (
    "query_shard_exception",
    "parse_exception",
    "too_many_clauses",
    "too_many_nested_clauses",
    "too_complex",
)


class OpenSearch(Live, KeywordRules):
    """Your own cluster, read-only. OPENSEARCH_USER and OPENSEARCH_PASSWORD come from the environment."""

    name = "opensearch"
    requires = {"opensearchpy": "opensearch"}
    languages = ("keywords", "text", "boolean")

    url: str = "http://localhost:9200"
    index: str = Field(pattern=r"^[^/\\?#\s]+$")
    template: InputPath
    """A search's JSON body. {{query}} stands for the rewrite, {{terms}} for its keywords and {{text}} for the input."""
    ca_certs: InputPath | None = None
    """The certificates to trust, for a cluster that signs its own."""
    k: int = Field(1000, gt=0)
    rate: PositiveFloat = 20
    cache_days: float = Field(0, ge=0)
    """How long an answer is reused. By default none is, since the index may change at any time."""
    ranked: bool = False
    """Choose checkpoints by nDCG@10, and not by the F1 of all that matches."""

    def metrics(self) -> Sequence[str]:
        return list(dict.fromkeys(["ndcg@10" if self.ranked else "f1", *super().metrics()]))

    def service(self) -> Service:
        return Service(f"{self.url.rstrip('/')}/{self.index}", [_password()], **self.service_options())

    def translate(self, request: Request) -> tuple[Any, list[str]]:
        rewrite = request.rewrite
        terms = [rewrite] if isinstance(rewrite, str) else self._terms(request.record, rewrite)
        values = {"query": " ".join(terms), "terms": terms, "text": request.record.text}
        if not any(terms):
            raise QueryError("the query is empty")
        return _filled(self._body, values) | {"size": self.k, "_source": False, "track_total_hits": True}, []

    def ask(self, service: Service, question: Any) -> Answer:
        return service.retrying(lambda: self._search_once(service, question))

    def _search_once(self, service: Service, body: Any) -> Answer:
        from opensearchpy import OpenSearchException

        client = self._client
        service.wait_turn()
        try:
            result = client.search(index=self.index, body=body)
        except OpenSearchException as error:
            status, detail = getattr(error, "status_code", None), service.redact(str(error))
            if status == 400 and any(
                fault in json.dumps(getattr(error, "info", ""), default=str) for fault in _QUERY_FAULTS
            ):
                return rejection(f"OpenSearch refused the query: {detail}")
            if status in (400, 401, 403, 404):
                raise UserError(f"backend: OpenSearch refuses the index, the template or the user: {detail}") from None
            raise Retry(detail) from None
        try:
            if result["timed_out"] or result.get("terminated_early") or result["_shards"]["failed"]:
                raise Retry("the search timed out" if result["timed_out"] else "a shard failed or stopped early")
            return {"ids": [hit["_id"] for hit in result["hits"]["hits"]], "total": result["hits"]["total"]["value"]}
        except (KeyError, TypeError):
            raise Retry("the answer is not a search result") from None

    @cached_property
    def _terms(self) -> Any:
        return self.terms()

    @cached_property
    def _client(self) -> Any:
        from opensearchpy import OpenSearch as Client

        user = os.environ.get("OPENSEARCH_USER")
        login, trusted = (user, _password() or "") if user else None, str(self.ca_certs) if self.ca_certs else None
        return Client(
            [self.url], http_auth=login, ca_certs=trusted, timeout=self.timeout, max_retries=0, pool_maxsize=64
        )

    @cached_property
    def _body(self) -> dict[str, Any]:
        """The template as JSON, so that a rewrite can only ever fill a value."""
        with open_text(self.template) as stream:
            text = stream.read()
        try:
            source = json.loads(text)["script"]["source"] if '"mustache"' in text else text
            body = json.loads(_TO_JSON.sub(r'"{{\1}}"', source)) if isinstance(source, str) else source
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"backend.template: {self.template} is not JSON: {error}") from error
        if isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in ("size", "from")}
        slots = set(_SLOT.findall(json.dumps(body)))
        if not isinstance(body, dict) or "query" not in body or not slots & {"query", "terms"} or slots - set(_NAMES):
            raise UserError(
                f'backend.template: {self.template} should be a search body with a "query" that holds {{{{query}}}} or'
                " {{terms}}, and no other slot but {{text}}"
            )
        return body


def _filled(node: Any, values: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {key: _filled(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [_filled(value, values) for value in node]
    if not isinstance(node, str):
        return node
    if whole := _SLOT.fullmatch(node):
        return values[whole[1]]
    return _SLOT.sub(lambda slot: values["query" if slot[1] == "terms" else slot[1]], node)


def _password() -> str | None:
    return os.environ.get("OPENSEARCH_PASSWORD")
