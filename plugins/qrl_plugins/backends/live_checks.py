"""Checking a strategy on a public service: the shared part of its `SeedChecking` and `Reporting` abilities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import batched
from typing import Any, ClassVar
from urllib.parse import urlsplit

from qrl.api import Hits, Request, Unscorable
from qrl_plugins.backends.live import LiveSearch


class LiveChecks(LiveSearch, ABC):
    """An opened live backend that can count a query's hits, and restrict it to some ids."""

    title: ClassVar[str]
    """The service's name in the record of a search."""
    ids_per_request: ClassVar[int]

    @abstractmethod
    def _restricted(self, question: Any, ids: Sequence[str]) -> Any:
        """Return the question that fetches all of another's hits among `ids`."""

    @abstractmethod
    def _counting(self, question: Any) -> Any:
        """Return the question that counts another's hits, and fetches one."""

    def count(self, requests: Sequence[Request]) -> list[Hits | Unscorable]:
        return self._search(requests, self._counting)

    def among(self, requests: Sequence[Request], ids: Sequence[str]) -> list[Hits | Unscorable]:
        found: list[Hits | Unscorable] = [Hits() for _ in requests]
        for some in batched(ids, self.ids_per_request):
            found = list(map(_joined, found, self._search(requests, partial(self._restricted, ids=some))))
        return found

    def describe(self, corpus: str) -> str:
        """The address is left without a user name or a query string, either of which may be a token."""
        return f"{self.title} at {urlsplit(self._service.url).netloc.rpartition('@')[2]}"


def _joined(first: Hits | Unscorable, second: Hits | Unscorable) -> Hits | Unscorable:
    if isinstance(first, Unscorable) or first.rejected:
        return first
    return second if isinstance(second, Unscorable) or second.rejected else Hits([*first.ids, *second.ids])
