"""The server's Prometheus metrics. No label holds anything that a client chose."""

from collections.abc import Collection
from time import perf_counter

from fastapi.responses import Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qrl.inference.batching import Batcher
from qrl.inference.repeats import Repeats

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
"""The format that every release of Prometheus reads."""


class Metrics:
    """One application's figures."""

    def __init__(self, batcher: Batcher, repeats: Repeats) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter("qrl_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "qrl_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=registry
        )
        self.hits = Counter("qrl_cache_hits", "Inputs answered from the cache.", registry=registry)
        self.misses = Counter("qrl_cache_misses", "Inputs that were not in the cache.", registry=registry)
        self.fallbacks = Counter(
            "qrl_fallbacks", "Inputs for which the model's output was unusable.", registry=registry
        )
        self.failures = Counter("qrl_failures", "Inputs answered with an error of their own.", registry=registry)
        for name, meaning, read in (
            ("qrl_queue_length", "Requests that are waiting for the model or using it.", lambda: batcher.unanswered),
            ("qrl_cache_entries", "Answers in the cache.", lambda: len(repeats)),
            ("qrl_cache_bytes", "The size of the cache.", lambda: repeats.bytes),
        ):
            Gauge(name, meaning, registry=registry).set_function(read)
        ProcessCollector(registry=registry)

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=TEXT_FORMAT)


class Measured:
    """Middleware that counts and times requests. Every path outside `routes` is labelled `other`."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route, status, began = scope["path"] if scope["path"] in self._routes else "other", 500, perf_counter()

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(perf_counter() - began)
