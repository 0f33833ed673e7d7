"""Suggesting the keywords of the items that a query is likely to want."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from pyroaring import AbstractBitMap, FrozenBitMap

from qrl.api import Candidate, FitJob, Record, Suggest, Suggester, SuggesterContext, f_measure, load_state, save_state
from qrl_plugins.search.bitmaps import as_bitmap
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.stems import text_stems

ITEMS_READ, READ_SHARE = 50, 0.03
"""Keywords come from at most this many items, whose probability is at least this share of the best one's."""
LIKELY_SHARE = 0.3
"""An item is likely to be relevant if its probability is at least this share of the best one's."""
LEAST_GAIN = 0.01
"""A keyword joins the cover only if it adds this much F1."""
LONGEST_COVER = 8
OWN_WORD_BONUS = 0.02
"""The F1 that a keyword's choice may give up for each word of the query that it has, to be recognisable."""
STRANGE_GAIN = 0.04
"""What a keyword must add if it has no word of the query, as a product's name that picks out one item does."""


class ResultKeywords(Suggester):
    """The items' keywords, by the F1 that they should have given a learned estimate of which items are relevant.

    Those that together promise the best F1, the *cover*, score at least 0.5.
    """

    name = "result_keywords"
    label = "keywords of likely results"
    languages = ("keywords",)
    sides = ("query",)

    count: PositiveInt = 24
    """How many keywords to offer besides the cover."""

    def fit(self, job: FitJob) -> None:
        from qrl_plugins.search.keywords.semantic_ranker import SemanticRanker

        save_state(job.folder / "ranker.npz", SemanticRanker.fit(job).state())

    def open(self, context: SuggesterContext) -> Suggest:
        return _Covers(context, self.count)


@dataclass
class _Estimate:
    """The probability that each of some items is relevant to one query. Any other item is taken not to be.

    The cover aims at the *likely* items as a set, which gives a better F1 than aiming at the probabilities does.
    """

    rows: np.ndarray
    chances: np.ndarray

    def __post_init__(self) -> None:
        self._pool, self.total = as_bitmap(self.rows), float(self.chances.sum()) or 1e-9
        self.likely = as_bitmap(self.rows[self.chances >= LIKELY_SHARE * self.chances.max()])
        self.cover: dict[str, AbstractBitMap] = {}

    def relevant(self, hits: AbstractBitMap) -> float:
        """How many of the hits are expected to be relevant."""
        return float(self.chances[self.rows.searchsorted((hits & self._pool).to_array())].sum())

    def expected_f1(self, hits: AbstractBitMap) -> float:
        return 2 * self.relevant(hits) / (len(hits) + self.total)

    def f1(self, hits: AbstractBitMap) -> float:
        return f_measure(hits.intersection_cardinality(self.likely), len(hits), len(self.likely))

    def covered(self, without: AbstractBitMap | None = None) -> AbstractBitMap:
        return FrozenBitMap.union(FrozenBitMap(), *(hits for hits in self.cover.values() if hits != without))

    def build_cover(self, offered: Mapping[str, AbstractBitMap], own_words: Mapping[str, int]) -> None:
        """Add keywords greedily. `own_words` says how many of the query's words each has."""
        while len(self.cover) < LONGEST_COVER:
            covered = self.covered()
            before, merits = self.f1(covered), {}
            for keyword, hits in offered.items():
                gain = self.f1(covered | hits) - before
                if gain >= (LEAST_GAIN if own_words[keyword] else STRANGE_GAIN):
                    merits[keyword] = gain + OWN_WORD_BONUS * own_words[keyword]
            if not merits:
                break
            best = max(merits, key=merits.__getitem__)
            self.cover[best] = offered[best]


class _Covers:
    """It also gives every candidate its expected precision and recall, and what it would add to the cover."""

    def __init__(self, context: SuggesterContext, count: int) -> None:
        from qrl_plugins.search.keywords.semantic_ranker import SemanticRanker
        from qrl_plugins.suggesters.keyword_hits import KeywordHits

        self._context, self._count = context, count
        self._ranker = SemanticRanker.from_state(load_state(context.folder / "ranker.npz"))
        self._hits_of = KeywordHits(context.search, self._ranker.lexical.catalogue)
        self._batch: list[_Estimate] = []

    def __call__(self, queries: Sequence[Record]) -> list[list[Candidate]]:
        found = self._ranker.probabilities(queries, self._context.encoder.queries(queries))
        self._batch = [_Estimate(rows, chances) for rows, chances in found]
        earlier = ([one.text for listed in offered.values() for one in listed] for offered in self._context.earlier())
        return list(map(self._offer, queries, self._batch, earlier))

    def annotate(self, queries: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        return list(map(self._annotate, self._batch, texts))

    def _offer(self, query: Record, estimate: _Estimate, earlier: Sequence[str]) -> list[Candidate]:
        ids, rewrites = self._ranker.lexical.catalogue.ids, self._context.corpus.rewrites
        is_read = estimate.chances >= READ_SHARE * estimate.chances.max()
        likely = estimate.rows[ranking(estimate.chances * is_read, ITEMS_READ)].tolist()
        keywords = self._hits_of([*earlier, *(keyword for row in likely for keyword in rewrites.get(ids[row], ()))])
        typed = set(text_stems(query.text))
        own_words = {keyword: len(typed.intersection(text_stems(keyword))) for keyword in keywords}
        # Of the keywords with the same hits, the one with most of the query's words stands for them all.
        standing_for: dict[AbstractBitMap, str] = {}
        for keyword in sorted(keywords, key=lambda keyword: -own_words[keyword]):
            standing_for.setdefault(keywords[keyword], keyword)
        offered = {keyword: hits for keyword, hits in keywords.items() if hits and standing_for[hits] == keyword}
        alone = {keyword: estimate.f1(hits) for keyword, hits in offered.items()}
        best = sorted(offered, key=lambda keyword: -alone[keyword])[: 4 * self._count]
        estimate.build_cover({keyword: offered[keyword] for keyword in best}, own_words)
        spare = [keyword for keyword in best if keyword not in estimate.cover][: self._count]
        return [
            *(Candidate(keyword, 0.5 + 0.5 / (1 + place)) for place, keyword in enumerate(estimate.cover)),
            *(Candidate(keyword, 0.45 * alone[keyword] / alone[best[0]]) for keyword in spare if alone[keyword]),
        ]

    def _annotate(self, estimate: _Estimate, texts: Sequence[str]) -> Mapping[str, np.ndarray]:
        names = "hits", "precision", "recall", "f1", "expected_f1", "gain", "expected_gain", "new_hits", "new_precision"
        hits_of, lines = self._hits_of(texts), []
        for hits in map(hits_of.__getitem__, texts):
            rest, relevant = estimate.covered(without=hits), estimate.relevant(hits)
            alone = len(hits), relevant / max(1, len(hits)), relevant / estimate.total
            measures, new = (estimate.f1, estimate.expected_f1), hits - rest
            gains = [measure(rest | hits) - measure(rest) for measure in measures]
            added = len(new), estimate.relevant(new) / max(1, len(new))
            lines.append((*alone, *(measure(hits) for measure in measures), *gains, *added))
        overall = {"expected": estimate.total, "best": estimate.chances.max(), "cover": estimate.f1(estimate.covered())}
        numbers = dict(zip(names, np.array(lines).reshape(len(texts), len(names)).T, strict=True))
        numbers["chosen"] = np.array([hits_of[text] in estimate.cover.values() for text in texts])
        return numbers | {name: np.full(len(texts), value) for name, value in overall.items()}
