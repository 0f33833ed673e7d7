"""Finding out which items a keyword retrieves."""

from collections.abc import Iterable

from pyroaring import FrozenBitMap

from qrl.api import Hits, Outage, Record, Request, Searcher
from qrl_plugins.search.keywords.catalogue import Catalogue

REMEMBERED_KEYWORDS = 500_000


class KeywordHits:
    """Asks the backend once about each keyword, so that its stemming and its blocked words apply."""

    def __init__(self, search: Searcher, catalogue: Catalogue) -> None:
        self._search, self._catalogue = search, catalogue
        self._known: dict[str, FrozenBitMap] = {}

    def __call__(self, keywords: Iterable[str]) -> dict[str, FrozenBitMap]:
        """Each distinct keyword, with the catalogue's rows that it retrieves."""
        if len(self._known) > REMEMBERED_KEYWORDS:
            self._known.clear()
        distinct = dict.fromkeys(keywords)
        unknown = [keyword for keyword in distinct if keyword not in self._known]
        found = self._search([Request(Record("", ""), (keyword,)) for keyword in unknown])
        for keyword, hits in zip(unknown, found, strict=True):
            if not isinstance(hits, Hits):
                raise Outage(f"cannot count a keyword's hits: {hits.reason}")
            positions = hits.positions()
            rows = self._catalogue.rows(hits.members).tolist() if positions is None else positions
            self._known[keyword] = FrozenBitMap(rows)
        return {keyword: self._known[keyword] for keyword in distinct}
