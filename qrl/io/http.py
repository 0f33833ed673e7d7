"""Calling a web service politely: one rate limit across processes, retries, a cache on disk, and no leaked secrets."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, quote_plus, urlsplit

from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from qrl.core.errors import Outage, UserError
from qrl.core.options import Options
from qrl.core.types import Unscorable
from qrl.io.hashing import cache_folder, digest

if TYPE_CHECKING:
    import requests

HEADROOM = 1.05
"""Requests are spaced a little wider than the limit asks, since they do not all take equally long to arrive."""
LONGEST_WAIT = 60
GIVE_UP_AFTER = 8
"""When so many calls in a row have failed, the rest of the batch is not tried."""

Call = TypeVar("Call")
Answer = TypeVar("Answer")


class ServiceOptions(Options):
    rate: PositiveFloat = 5
    """The most requests a second, for all of this user's processes together."""
    timeout: PositiveFloat = 30
    """Seconds to wait for an answer."""
    retries: NonNegativeInt = 4
    backoff: NonNegativeFloat = 0.5
    """Seconds before the first retry. It doubles with each."""
    cache_days: NonNegativeFloat = 7
    """How long an answer is reused. 0 keeps none."""

    def service_options(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ServiceOptions.model_fields}


class Retry(Exception):
    """The service failed, and may do better after `wait` seconds."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = min(wait, LONGEST_WAIT)


class Service:
    """`secrets` are blanked in every error, and are no part of a cache key."""

    def __init__(self, url: str, secrets: Iterable[str | None] = (), **options: Any) -> None:
        self.url, self._options = url, ServiceOptions(**options)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.password:
            raise UserError("a service's address begins with http:// or https://, and holds no password")
        self._secrets = [form(each) for each in secrets if each for form in (str, quote, quote_plus)]
        # The limit belongs to the host, so it does not move with QRL_CACHE.
        self._turns = user_cache_path("qrl", ensure_exists=True) / f"turn-{digest([parts.hostname, parts.port])}"
        self._queue, self._local = threading.Lock(), threading.local()

    def post_json(self, body: Any, headers: Mapping[str, str] | None = None) -> Any:
        """The JSON answer to a JSON request, cached. Raises `Outage` if there is none."""
        return self.cached(body, lambda: self.retrying(lambda: self.ask_json("POST", json=body, headers=headers)))

    def ask_json(self, method: str, **arguments: Any) -> Any:
        """One request, for which a refusal is the user's to fix."""
        response = self.request(method, **arguments)
        if not response.ok:
            raise UserError(self.redact(f"{self.url} answered {response.status_code}: {response.text}"))
        return self.json(response)

    def map(self, fetch: Callable[[Call], Answer], calls: Sequence[Call]) -> list[Answer | Unscorable]:
        """Fetch each distinct call that the cache lacks, concurrently. Calls and answers are JSON."""
        failures: list[str] = []

        def attempt(call: Call) -> Answer:
            if len(recent := failures[:]) >= GIVE_UP_AFTER:
                raise Outage(recent[-1])
            try:
                answer = fetch(call)
            except Outage as error:
                failures.append(str(error))
                raise
            failures.clear()
            return answer

        def outcome(call: Call) -> Answer | Unscorable:
            try:
                return self.cached(call, lambda: attempt(call))
            except Outage as error:
                return Unscorable(str(error))

        keys = [digest([call]) for call in calls]
        distinct = dict(zip(keys, calls, strict=True))
        pool = ThreadPoolExecutor(min(64, 4 + int(3 * self._options.rate)))
        try:
            answers = dict(zip(distinct, pool.map(outcome, distinct.values()), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        return [answers[key] for key in keys]

    def cached(self, key: object, fetch: Callable[[], Answer]) -> Answer:
        """`key` is JSON that holds everything but the address that changes the answer, which is JSON too."""
        lifetime, name = self._options.cache_days * 86_400, digest([self.url, key])
        stored = self._cache.get(name) if lifetime else None
        if stored is not None and time.time() - stored[0] < lifetime:
            answer: Answer = stored[1]
            return answer
        answer = fetch()
        if lifetime:
            self._cache.set(name, [time.time(), answer], expire=lifetime)
        return answer

    def retrying(self, attempt: Callable[[], Answer]) -> Answer:
        """Call `attempt` until it raises no `Retry`, or else raise `Outage`."""
        import tenacity

        growing = tenacity.wait_exponential(self._options.backoff, max=LONGEST_WAIT)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Retry),
            stop=tenacity.stop_after_attempt(self._options.retries + 1),
            wait=lambda state: max(growing(state), getattr(state.outcome and state.outcome.exception(), "wait", 0)),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Retry as error:
            raise Outage(self.redact(f"{urlsplit(self.url).netloc}: {error}")) from None

    def request(self, method: str, **arguments: Any) -> "requests.Response":
        """One request, in its turn. Raises `Retry` for any failure that is not about the request itself."""
        import requests

        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        self.wait_turn()
        try:
            # A redirect would carry the secrets to another address.
            response: requests.Response = self._local.session.request(
                method, self.url, timeout=self._options.timeout, allow_redirects=False, **arguments
            )
        except requests.RequestException as error:
            raise Retry(type(error).__name__) from None
        if (status := response.status_code) in (403, 408, 429) or status >= 500 or 300 <= status < 400:
            after = response.headers.get("Retry-After", "")
            raise Retry(f"HTTP {status}", float(after) if after.isdecimal() else 0)
        return response

    def json(self, response: "requests.Response") -> Any:
        try:
            return json.loads(response.content, strict=False)
        except ValueError:
            raise Retry("the answer is cut off, or is not JSON") from None

    def wait_turn(self) -> None:
        """The lock is held while waiting, so that a process that wakes late cannot crowd the next one."""
        gap = HEADROOM / self._options.rate
        with self._queue, FileLock(self._turns.with_suffix(".lock")).acquire(poll_interval=gap / 10):
            with suppress(FileNotFoundError, ValueError):
                time.sleep(min(gap, max(0, float(self._turns.read_text()) + gap - time.time())))
            self._turns.write_text(repr(time.time()))

    def redact(self, text: str, longest: int | None = 400) -> str:
        """One line, without the secrets."""
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return " ".join(text.split())[:longest]

    @cached_property
    def _cache(self) -> Any:
        import diskcache

        return diskcache.Cache(cache_folder() / "answers", disk=diskcache.JSONDisk, size_limit=2**32)
