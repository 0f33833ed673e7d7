"""The `local` backend once it has been opened. It is a module of its own because it loads tantivy."""

from collections.abc import Sequence

import numpy as np
from pyroaring import FrozenBitMap

from qrl.api import Corpus, GroupHits, GroupRequest, Hits, Record, Request, WeightedTerms
from qrl_plugins.backends.local import Local
from qrl_plugins.backends.local_checks import MirrorChecks
from qrl_plugins.search.abilities import ItemScores
from qrl_plugins.search.boolean.building import locate
from qrl_plugins.search.boolean.index import Index
from qrl_plugins.search.boolean.mesh import Mesh
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import Leaf, QueryError
from qrl_plugins.search.item_terms import ItemTerms


class LocalSearch(MirrorChecks):
    """Searches in the backend's own mode when called.

    It has the abilities `Ranking`, `GroupRanking`, `HitTerms`, `ItemScoring`, `Matching`, `TermSets`,
    `SeedChecking` and `Reporting`.
    """

    def __init__(self, options: Local, corpus: Corpus) -> None:
        item_terms = ItemTerms(corpus, options.item_boost)
        super().__init__(options, corpus, Index(locate(corpus), Mesh(options.mesh), item_terms))

    def __call__(self, requests: Sequence[Request]) -> Sequence[Hits]:
        ranks, k = self._options.ranks, self._options.k
        return [self._rank(*request, k) if ranks(request.rewrite) else self._match(*request) for request in requests]

    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]:
        return [self._rank(*request, k or self._options.k) for request in requests]

    def rank_groups(self, requests: Sequence[GroupRequest], language: str, depth: int) -> Sequence[GroupHits] | None:
        if language != WeightedTerms.LANGUAGE:
            return None
        k, spare = min(depth, self._options.k), max((len(request.record.excluded) for request in requests), default=0)
        found = self._index.weighted.rank_groups(requests, self._options.dates, k + spare)
        return [hits.without(request.record.excluded, k) for request, hits in zip(requests, found, strict=True)]

    def hit_terms(self, request: Request, terms: Sequence[str], k: int) -> np.ndarray:
        return self._index.weighted.hit_terms(request, terms, self._options.date_limit(request.record), k)

    def item_scores(self, requests: Sequence[Request]) -> ItemScores:
        dates = [self._options.date_limit(record) for record, _ in requests]
        return self._index.weighted.item_scores(requests, dates)

    def match(self, requests: Sequence[Request]) -> Sequence[Hits]:
        """Read each request as a Boolean query."""
        return [self._match(*request) for request in requests]

    def ranked_places(self, query: Record, text: str, k: int) -> np.ndarray:
        return self._index.ranked_places(text, self._options.date_limit(query), k)

    def term_places(self, query: Record, term: Leaf) -> FrozenBitMap:
        return self._index.places(term) & self.visible_places(query)

    def visible_places(self, query: Record) -> FrozenBitMap:
        return self._index.visible(self._options.date_limit(query))

    def _rank(self, record: Record, query: object, k: int) -> Hits:
        date, depth = self._options.date_limit(record), k + len(record.excluded)
        if isinstance(query, WeightedTerms):
            return self._index.weighted.rank(Request(record, query), date, depth).without(record.excluded, k)
        return self._index.ranked(str(query), date, depth).without(record.excluded, k)

    def _match(self, record: Record, query: object) -> Hits:
        options = self._options
        search = self._index.newest if options.sort == "newest" else self._index.most_relevant
        try:
            hits = search(parse(str(query)), options.date_limit(record), options.k + len(record.excluded))
        except QueryError as error:
            return Hits(rejected=str(error))
        return hits.without(record.excluded, options.k)
