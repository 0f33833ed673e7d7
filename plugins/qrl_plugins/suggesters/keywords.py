"""Suggesting the index's keywords that best cover a query's search results."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from pyroaring import AbstractBitMap, BitMap

from qrl.api import Judgments, Record, Rewrite, f_measure
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.keywords.ranker import Ranker
from qrl_plugins.search.keywords.terms import Terms
from qrl_plugins.suggesters.cover import cover, show

RESULTS_READ = 200


class Suggester:
    def __init__(self, items: Sequence[Record], train: Sequence[Record], judgments: Judgments, count: int) -> None:
        self._items, self._count, self._term = items, count, Terms(stem=True).term
        self._ranker = Ranker(Catalogue(items), train, judgments)

    def over(self, rewrites: Mapping[str, Rewrite]) -> Callable[[Record], str]:
        keywords = [rewrites.get(item.id, ()) for item in self._items]
        postings: dict[str, BitMap] = defaultdict(BitMap)
        for row, each in enumerate(keywords):
            for keyword in each:
                postings[self._term(keyword)].add(row)

        def suggest(query: Record) -> str:
            """For F1 against the ranker's results."""
            rows = self._ranker.retrieve(query).tolist()
            wanted = BitMap(rows)
            offered = {each: postings[self._term(each)] for row in rows[:RESULTS_READ] for each in keywords[row]}

            def value(found: AbstractBitMap) -> float:
                return f_measure(found.intersection_cardinality(wanted), len(found), len(wanted))

            return show(cover(offered, value, self._count))

        return suggest
