"""Sends searches to an OpenSearch cluster, and tells a refused search from a failure of the cluster."""

import os
from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qrl.api import Retry, Service, UserError

TOO_LARGE = frozenset(("too_many_clauses", "too_many_nested_clauses", "too_complex_to_determinize_exception"))
"""The error types for a query that exceeds one of Lucene's limits."""
_REFUSALS = TOO_LARGE | {"query_shard_exception", "script_exception", "search_exception", "illegal_argument_exception"}
"""The error types that blame the request, even when they come in a 500 or from only some of the shards."""


class Result(NamedTuple):
    """The answer to a search that ran on every shard."""

    ids: list[str]
    total: int
    aggregations: dict[str, Any]
    scores: list[float]
    """Empty if the search sorts by something else."""


class Refused(Exception):
    """OpenSearch itself said that a search is invalid. `types` holds those of its error and of all its causes."""

    def __init__(self, error: Any, service: Service) -> None:
        causes = dict.fromkeys((str(cause["type"]), cause.get("reason")) for cause in _causes(error))
        self.types = {kind for kind, _ in causes}
        described = (f"{kind}: {reason}" for kind, reason in causes if kind != "search_phase_execution_exception")
        super().__init__(service.redact("; ".join(described) or str(error)))


class Client:
    """Searches one index or index pattern, as the user that OPENSEARCH_USER and OPENSEARCH_PASSWORD name."""

    def __init__(self, url: str, index: str, ca_certs: Path | None, **service_options: Any) -> None:
        user, password = os.environ.get("OPENSEARCH_USER"), os.environ.get("OPENSEARCH_PASSWORD", "")
        login = (os.fsencode(user), os.fsencode(password)) if user else None
        token = b64encode(b":".join(login)).decode() if login else None
        trusted = ca_certs or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
        self._index = index
        self.service = Service(f"{url.rstrip('/')}/{index}/_search", [password, token], **service_options)
        # A cluster is reached directly, so that a proxy which the environment sets for the web never sees the login.
        no_proxies = dict.fromkeys(("http", "https", "all"), "")
        self._arguments = {"auth": login, "verify": str(trusted) if trusted else True, "proxies": no_proxies}

    def search(self, body: dict[str, Any]) -> Result:
        """Raises `Refused` for an invalid search, `UserError` for a wrong index or login, and otherwise `Outage`."""
        return self.service.retrying(partial(self._search_once, body))

    def _search_once(self, body: dict[str, Any]) -> Result:
        response = self.service.send("POST", json=body, **self._arguments)
        status = response.status_code
        if status == 401:
            raise UserError("backend: OpenSearch refuses the login; check OPENSEARCH_USER and OPENSEARCH_PASSWORD")
        try:
            answer = self.service.json(response)
        except Retry:
            answer = None
        # Only an error in OpenSearch's own format is believed. A proxy's error page says nothing about the search.
        match answer:
            case {"error": {"type": "index_not_found_exception" | "index_closed_exception" | "security_exception"}} if (
                status in (400, 403, 404)
            ):
                raise UserError(f"backend.index: cannot search '{self._index}': {Refused(answer, self.service)}")
            case {"error": {"type": str(), "reason": _}} if status == 400:
                raise Refused(answer, self.service)
            case {"error": {"root_cause": [{"type": str(kind)}, *_]}} if status == 500 and kind in _REFUSALS:
                raise Refused(answer, self.service)
            case {"_shards": {"failures": [{"reason": {"type": str(kind)}}, *_] as failures}} if kind in _REFUSALS:
                raise Refused(failures, self.service)
        self.service.require_available(response)
        if status != 200:
            raise Retry(f"HTTP {status}, which is not from OpenSearch's search; check backend.url")
        return self._read_result(answer, body)

    def _read_result(self, answer: Any, body: dict[str, Any]) -> Result:
        try:
            if answer["_shards"].get("total") == 0:
                raise UserError(f"backend.index: no index matches '{self._index}'")
            if answer.get("terminated_early") and body.get("terminate_after"):
                raise UserError("backend.template: terminate_after stops a search before its hits are counted")
            if answer["timed_out"] or answer.get("terminated_early") or answer["_shards"]["failed"]:
                raise Retry("the search timed out" if answer["timed_out"] else "a shard failed or stopped early")
            # The indexes that a pattern matches may share an id.
            hits: dict[str, Any] = {}
            for hit in answer["hits"]["hits"]:
                hits.setdefault(str(hit["_id"]), hit.get("_score"))
            scores = [] if None in hits.values() else list(map(float, hits.values()))
            return Result(list(hits), int(answer["hits"]["total"]["value"]), answer.get("aggregations", {}), scores)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Retry("the answer is not a search result") from None


def _causes(node: Any) -> Iterator[dict[str, Any]]:
    """Yield every error that is nested in an answer."""
    if isinstance(node, dict):
        if "type" in node:
            yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _causes(child)
