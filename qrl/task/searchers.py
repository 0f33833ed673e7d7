"""Opening the backend once for each corpus and set of rewrites, and closing it again."""

from collections.abc import Sequence
from typing import cast

from qrl.core.errors import TrainingError, blaming
from qrl.core.terms import WeightedTerms
from qrl.core.types import Corpus, Hits, Request, Search, Unscorable
from qrl.hooks.backend import Backend
from qrl.hooks.searcher import Ranking
from qrl.recipe.pairing import query_language

MAX_OPEN_REWRITES = 1_500_000
"""Indexes over rewrites are held in memory, so the oldest are closed once they cover more records than this."""


class OpenBackend:
    """A `Searcher` that opens its backend on first use, checks its answers and names it in any error."""

    def __init__(self, backend: Backend, corpus: Corpus) -> None:
        self.backend, self.corpus = backend, corpus
        self._search: Search | None = None
        self._gets_terms = query_language(backend) == WeightedTerms.LANGUAGE
        self._reads_terms = WeightedTerms.LANGUAGE in backend.languages

    def open(self) -> Search:
        if self._search is None:
            self.backend.require_installed()
            with blaming("backend", self.backend.name):
                self._search = self.backend.open(self.corpus)
        return self._search

    def close(self) -> None:
        search, self._search = self._search, None
        if close := getattr(search, "close", None):
            with blaming("backend", self.backend.name):
                close()

    def ability[Ability](self, protocol: type[Ability]) -> Ability | None:
        search = self.open()
        if not isinstance(search, protocol):
            return None
        if protocol is Ranking and not self._reads_terms:
            return cast(Ability, _RankingWords(cast(Ranking, search)))
        return search

    def prepare(self, request: Request) -> Request:
        """The request as the backend receives it."""
        if not self._gets_terms:
            return request
        return _as_terms(request) if self._reads_terms else _without_weights(_as_terms(request))

    def __call__(self, requests: Sequence[Request], /) -> Sequence[Hits | Unscorable]:
        search, name = self.open(), self.backend.name
        if self._gets_terms:
            requests = list(map(self.prepare, requests))
        with blaming("backend", name):
            found = list(search(requests))
        if len(found) != len(requests):
            raise TrainingError(f"the backend '{name}' returned {len(found)} results for {len(requests)} requests")
        return [
            hits.without(record.excluded) if record.excluded and isinstance(hits, Hits) else hits
            for (record, _), hits in zip(requests, found, strict=True)
        ]


class _RankingWords:
    """The `Ranking` ability of a backend that knows no weights."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]:
        return self._ranking.rank(list(map(_without_weights, requests)), k)


def _as_terms(request: Request) -> Request:
    """A rewrite that was saved comes back as a plain string. In the input's own text, a `^` is no weight."""
    record, rewrite = request
    if isinstance(rewrite, WeightedTerms):
        return request
    return Request(record, WeightedTerms.of([(record.text, 1)]) if rewrite == record.text else WeightedTerms(rewrite))


def _without_weights(request: Request) -> Request:
    record, rewrite = request
    return Request(record, rewrite.words) if isinstance(rewrite, WeightedTerms) else request


class Searchers:
    """The backends that a task has opened. A searcher that was closed to save memory reopens if it is used again."""

    def __init__(self) -> None:
        self._recent: list[OpenBackend] = []

    def over(self, backend: Backend, corpus: Corpus) -> OpenBackend:
        """Two corpora are the same if they have the same `read` function and equal rewrites."""
        for searcher in self._recent:
            known = searcher.corpus
            if searcher.backend is backend and known.read == corpus.read and _same(known, corpus):
                self._recent.remove(searcher)
                break
        else:
            searcher = OpenBackend(backend, corpus)
        self._recent.append(searcher)
        while sum(len(held.corpus.rewrites) for held in self._recent[:-1]) > MAX_OPEN_REWRITES:
            oldest = next(held for held in self._recent if held.corpus.rewrites)
            self._recent.remove(oldest)
            oldest.close()
        return searcher

    def close(self) -> None:
        while self._recent:
            self._recent.pop().close()


def _same(first: Corpus, second: Corpus) -> bool:
    return first.rewrites is second.rewrites or first.rewrites == second.rewrites
