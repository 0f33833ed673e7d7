"""Suggesting the index's keywords that best cover a query's search results."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pyroaring import AbstractBitMap, BitMap

from qrl.api import Corpus, Judgments, Record, f_measure
from qrl_plugins.keywords.catalogue import Catalogue
from qrl_plugins.keywords.ranker import Ranker
from qrl_plugins.keywords.terms import Terms
from qrl_plugins.suggestions import Suggestion, cover

RESULTS_READ = 200


def keyword_suggester(
    corpus: Corpus, train: Sequence[Record], judgments: Judgments, count: int
) -> Callable[[Record], list[Suggestion]]:
    items = list(corpus.read())
    ranker, terms = Ranker(Catalogue(items), train, judgments), Terms(stem=True)
    keywords = [corpus.rewrites.get(item.id, ()) for item in items]
    postings: dict[str, BitMap] = defaultdict(BitMap)
    for row, each in enumerate(keywords):
        for keyword in each:
            postings[terms.term(keyword)].add(row)

    def suggest(query: Record) -> list[Suggestion]:
        """Greedily, for F1 against the ranker's results."""
        rows = ranker.retrieve(query).tolist()
        wanted = BitMap(rows)
        offered = {keyword: postings[terms.term(keyword)] for row in rows[:RESULTS_READ] for keyword in keywords[row]}

        def value(found: AbstractBitMap) -> float:
            return f_measure(found.intersection_cardinality(wanted), len(found), len(wanted))

        return cover(offered, value, count)

    return suggest
