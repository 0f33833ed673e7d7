"""A client for web services, with a rate limit across processes, retries, a cache on disk and redacted errors."""

import html
import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, quote_plus, urlsplit

from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from qrl.core.errors import Outage, UserError
from qrl.core.options import Options
from qrl.core.types import Unscorable
from qrl.io.answer_cache import AnswerCache
from qrl.io.hashing import digest

if TYPE_CHECKING:
    import requests

HEADROOM = 1.05
"""Requests are spaced a little wider than the limit asks, since they do not all take equally long to arrive."""
LONGEST_WAIT = 60
GIVE_UP_AFTER = 8
"""When this many calls in a row have failed, the rest of the batch is not tried."""
MAX_CONCURRENT = 64

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""In a thread of `Service.map`, an event that is set once the caller has stopped waiting for the batch."""


class ServiceOptions(Options):
    """The options that every plugin which calls a web service shares."""

    rate: PositiveFloat = 5
    """The most requests a second, for all of this user's processes together."""
    timeout: PositiveFloat = 30
    """Seconds within which the whole of an answer must arrive."""
    retries: NonNegativeInt = 4
    """How many more times a failed request is tried."""
    backoff: NonNegativeFloat = 0.5
    """Seconds before the first retry. The wait doubles with each further retry."""
    cache_days: NonNegativeFloat = 7
    """How long an answer is reused. 0 turns the cache off."""

    def service_options(self) -> dict[str, Any]:
        """Return these options as the named arguments of `Service`."""
        return {key: getattr(self, key) for key in ServiceOptions.model_fields}


class Retry(Exception):
    """The service failed, and the request may be tried again after `wait` seconds."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = min(wait, LONGEST_WAIT)


class Service:
    """A client for one URL, which several threads may share. `options` are the fields of `ServiceOptions`.

    The `secrets` are blanked in every error message. Call `close`, or use `with`, to release its connections.
    """

    def __init__(self, url: str, secrets: Iterable[str | None] = (), **options: Any) -> None:
        from qrl.io.deadline import DeadlineAdapter

        self.url, self._options = url, ServiceOptions(**options)
        try:
            parts = urlsplit(url)
            host = [parts.hostname, parts.port]
        except ValueError:
            raise UserError("a service's address has an invalid host or port") from None
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.password:
            raise UserError("a service's address begins with http:// or https://, and holds no password")
        # Messages leave out the URL's user name and query string, either of which may be a token.
        self._address = parts.netloc.rpartition("@")[2] + parts.path
        forms = {form for secret in secrets if secret for form in _echoed_forms(secret)}
        self._secrets = sorted(forms, key=len, reverse=True)
        # The limit belongs to the host, so its file does not move with QRL_CACHE.
        self._last_request_file = user_cache_path("qrl", ensure_exists=True) / f"turn-{digest(host)}"
        self._turn_lock, self._adapter = threading.Lock(), DeadlineAdapter(pool_maxsize=MAX_CONCURRENT)
        self._cache = AnswerCache(url, self._options.cache_days)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections and the cache. A later request opens them again."""
        self._adapter.close()
        self._cache.close()

    def post_json(self, body: Any, headers: Mapping[str, str] | None = None) -> Any:
        """Post JSON and return the JSON answer, with retries and the cache. Raises `Outage` if every try fails."""
        return self.cached(body, lambda: self.retrying(lambda: self.ask_json("POST", json=body, headers=headers)))

    def ask_json(self, method: str, **arguments: Any) -> Any:
        """Send one request and return its JSON. Raises `Retry` if the service fails, and `UserError` if it refuses."""
        return self.read_json(self.send(method, **arguments))

    def read_json(self, response: "requests.Response") -> Any:
        """Return the JSON of a successful response. Raises as `ask_json` does, and quotes the body of an error."""
        try:
            self.require_available(response)
        except Retry as failure:
            raise Retry(self.redact(f"{failure} {response.text}"), failure.wait) from None
        if not response.ok:
            raise self.refusal(response)
        answer = self.json(response)
        if isinstance(answer, dict) and (error := answer.get("error")) and isinstance(error, str | dict):
            raise Retry(error if isinstance(error, str) else json.dumps(error))
        return answer

    def refusal(self, response: "requests.Response") -> UserError:
        """Return the error for a response that no retry would change."""
        return UserError(self.redact(f"{self._address} answered {response.status_code}: {response.text}"))

    def map[Call, Answer](
        self, fetch: Callable[[Call], Answer | Unscorable], calls: Sequence[Call]
    ) -> list[Answer | Unscorable]:
        """Return an answer for each call, fetching concurrently the distinct calls that the cache lacks.

        Calls and answers are JSON values. A call for which `fetch` raises `Outage` is `Unscorable`, and is not cached.
        After any other exception, or Ctrl-C, no request is sent, but those in flight are awaited and cached.
        """
        failures: list[str] = []
        abandoned = threading.Event()

        def attempt(call: Call) -> Answer | Unscorable:
            if len(recent := failures[:]) >= GIVE_UP_AFTER:
                return Unscorable(recent[-1])
            try:
                answer = fetch(call)
            except Outage as error:
                failures.append(str(error))
                return Unscorable(str(error))
            failures.clear()
            return answer

        keys = [self._cache.key(call) for call in calls]
        distinct = dict(zip(keys, calls, strict=True))
        answers = self._cache.read(distinct)
        threads = min(MAX_CONCURRENT, 4 + int(3 * self._options.rate))
        pool = ThreadPoolExecutor(threads, initializer=lambda: _abandoned.set(abandoned))
        pending: dict[Future[Answer | Unscorable], str] = {}
        try:
            for key, call in distinct.items():
                if key not in answers:
                    pending[pool.submit(attempt, call)] = key
            for future in as_completed(pending):
                answers[pending[future]] = self._keep(pending[future], future.result())
        finally:
            abandoned.set()
            started = [future for future, key in pending.items() if key not in answers and not future.cancel()]
            for future in as_completed(started):
                if not future.exception():
                    self._keep(pending[future], future.result())
            pool.shutdown()
        return [answers[key] for key in keys]

    def cached[Answer](self, key: object, fetch: Callable[[], Answer]) -> Answer:
        """Return the cached answer, or fetch and store it. `key` is JSON that, with the URL, decides the answer."""
        name = self._cache.key(key)
        stored: dict[str, Answer] = self._cache.read([name])
        return stored[name] if stored else self._keep(name, fetch())

    def forget(self, calls: Iterable[object]) -> None:
        """Remove the answers to these calls from the cache."""
        self._cache.delete([self._cache.key(call) for call in calls])

    def retrying[Answer](self, attempt: Callable[[], Answer]) -> Answer:
        """Call `attempt` again whenever it raises `Retry`, and raise `Outage` when the retries are used up."""
        import tenacity

        growing = tenacity.wait_exponential(self._options.backoff, max=LONGEST_WAIT)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Retry),
            stop=tenacity.stop_after_attempt(self._options.retries + 1),
            wait=lambda state: max(growing(state), getattr(state.outcome and state.outcome.exception(), "wait", 0)),
            sleep=_sleep,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Retry as error:
            raise Outage(self.redact(f"{self._address}: {error}")) from None

    def request(self, method: str, **arguments: Any) -> "requests.Response":
        """Like `send`, but also raises `Retry` for a status that shows the service itself to be failing."""
        return self.require_available(self.send(method, **arguments))

    def send(self, method: str, **arguments: Any) -> "requests.Response":
        """Send one request within the rate limit, with the `arguments` of `requests`. Raises `Retry` if it fails."""
        import requests

        # Sessions are not safe to share between threads, but the adapter that holds the connections is.
        session = requests.Session()
        session.mount("http://", self._adapter)
        session.mount("https://", self._adapter)
        self.wait_turn()
        started, timeout = time.monotonic(), self._options.timeout
        try:
            # A redirect would carry the secrets to another address.
            return session.request(method, self.url, timeout=timeout, allow_redirects=False, **arguments)
        except requests.RequestException as error:
            # The error's own message may quote the URL or a header.
            late = time.monotonic() - started >= timeout
            raise Retry(f"timed out after {timeout:g} s" if late else type(error).__name__) from None

    def require_available(self, response: "requests.Response") -> "requests.Response":
        """Return the response, or raise `Retry` if it is a redirect, a block, a throttle or a server error."""
        if (status := response.status_code) in (403, 408, 429) or status >= 500 or 300 <= status < 400:
            raise Retry(f"HTTP {status}", _retry_after(response.headers))
        return response

    def json(self, response: "requests.Response") -> Any:
        """Parse the body, allowing raw line breaks in strings. Raises `Retry` if it is not JSON."""
        try:
            return json.loads(response.content, strict=False)
        except ValueError:
            raise Retry(f"the answer (HTTP {response.status_code}) is cut off, or is not JSON") from None

    def wait_turn(self) -> None:
        """Sleep until the rate limit allows another request to this host."""
        gap, last = HEADROOM / self._options.rate, self._last_request_file
        # The lock is held while waiting, so that a process that wakes late cannot crowd the next one.
        with self._turn_lock, FileLock(last.with_suffix(".lock")).acquire(poll_interval=gap / 10):
            with suppress(FileNotFoundError, ValueError):
                _sleep(min(gap, max(0, float(last.read_text()) + gap - time.time())))
            last.write_text(repr(time.time()))

    def redact(self, text: str, longest: int | None = 400) -> str:
        """Return `text` on one line, without the secrets, and cut to `longest` characters."""
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return " ".join(text.split())[:longest]

    def _keep[Answer](self, key: str, answer: Answer) -> Answer:
        if not isinstance(answer, Unscorable):
            self._cache.write(key, answer)
        return answer


def _sleep(seconds: float) -> None:
    """Wait before a request. Raises `Outage` as soon as the batch that it belongs to is abandoned."""
    if (abandoned := _abandoned.get()) is None:
        time.sleep(seconds)
    elif abandoned.wait(seconds):
        raise Outage("the batch was abandoned")


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that a response asks its client to wait, or 0."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (wait := float(headers[name])) > 0:
                return wait / per_second
    return 0


def _echoed_forms(secret: str) -> set[str]:
    """Return the ways in which a server may spell a secret when it quotes a request."""
    in_json = (json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    return {secret, quote(secret), quote_plus(secret), html.escape(secret), *in_json}
