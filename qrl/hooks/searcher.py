"""An opened backend as other plugins see it, and the optional abilities that a backend can have."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from qrl.core.types import Corpus, Hits, Request, Unscorable
from qrl.hooks.backend import Backend


class Searcher(Protocol):
    """The recipe's backend, opened over one corpus. Calling it runs searches."""

    @property
    def backend(self) -> Backend:
        """The backend's options."""

    @property
    def corpus(self) -> Corpus:
        """What it searches."""

    def __call__(self, requests: Sequence[Request], /) -> Sequence[Hits | Unscorable]: ...

    def ability[Ability](self, protocol: type[Ability]) -> Ability | None:
        """The object that the backend's `open` returned if it has the protocol's methods, and otherwise None."""


@runtime_checkable
class Ranking(Protocol):
    """The ability to rank records for free text, whatever the backend's own query language is."""

    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]:
        """The best `k` records for each request's words, with their scores. By default `k` is the backend's own."""


@runtime_checkable
class SeedChecking(Protocol):
    """The ability to say which known records a search finds, however many hits it has."""

    def identify(self, seeds: Sequence[str]) -> Mapping[str, str]:
        """The record's id for each seed that the backend holds. A seed is an id, or `doi:` and a DOI."""

    def titles(self, ids: Sequence[str]) -> Mapping[str, str]:
        """The titles of records that it holds. It may leave out those that it cannot get."""

    def among(self, requests: Sequence[Request], ids: Sequence[str]) -> Sequence[Hits | Unscorable]:
        """For each request, all of its hits that are in `ids`."""


@runtime_checkable
class Reporting(Protocol):
    """The ability to give what the record of a search states."""

    def describe(self, corpus: str) -> str:
        """What is searched, for a reader of the record. `corpus` names the recipe's files of items."""

    def as_sent(self, request: Request) -> str:
        """The query as the search engine receives it."""

    def count(self, requests: Sequence[Request]) -> Sequence[Hits | Unscorable]:
        """Search for each request's `total`, fetching as few hits as it can."""
