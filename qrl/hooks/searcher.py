"""An opened backend as other plugins see it, and the optional abilities that a backend can have."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from qrl.core.types import Hits, Request, Unscorable
from qrl.hooks.backend import Backend


class Searcher(Protocol):
    """The recipe's backend, opened over one corpus. Calling it runs searches."""

    @property
    def backend(self) -> Backend:
        """The backend's options."""

    def __call__(self, requests: Sequence[Request], /) -> Sequence[Hits | Unscorable]: ...

    def ability[Ability](self, protocol: type[Ability]) -> Ability | None:
        """The object that the backend's `open` returned if it has the protocol's methods, and otherwise None."""


@runtime_checkable
class Ranking(Protocol):
    """The ability to rank records for free text, whatever the backend's own query language is."""

    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]:
        """The best `k` records for each request's words, with their scores. By default `k` is the backend's own."""
