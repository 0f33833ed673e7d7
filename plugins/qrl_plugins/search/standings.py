"""The top of each query's ranking, and what its nDCG would be if one item scored more or less."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from qrl.api import Hits, Judgments, Outage, Ranking, Request, Searcher, UserError, WeightedTerms
from qrl_plugins.search.abilities import ItemScores, ItemScoring
from qrl_plugins.search.item_terms import item_term_options


class Standings:
    """Each query's first `k` + 1 hits, which are all that is needed to take one item out and put it back anywhere."""

    def __init__(self, search: Searcher, requests: Sequence[Request], judgments: Judgments, k: int) -> None:
        scoring, ranking = search.ability(ItemScoring), search.ability(Ranking)
        found = _answered(ranking.rank(requests, k + 1) if scoring and ranking else search(requests))
        unmatched = 0 if item_term_options(search.backend).finds_by_item_terms() else np.nan
        self._scores: ItemScores = scoring.item_scores(requests) if scoring else _FetchedScores(found, unmatched)
        self._discounts = 1 / np.log2(np.arange(k) + 2)
        self._steps, self._ties, self._gains = np.zeros((3, len(found), k + 1))
        # For each item, by the query's row: its rank among the first hits, and its grade.
        self._ranks: dict[str, dict[int, int]] = defaultdict(dict)
        self._grades: dict[str, dict[int, float]] = defaultdict(dict)
        self._excluding: dict[str, list[int]] = defaultdict(list)
        for row, ((query, _), hits) in enumerate(zip(requests, found, strict=True)):
            grades, ids = judgments[query.id], hits.ids[: k + 1]
            best = sorted(grades.values(), reverse=True)[:k]
            scale = query.weight / (self._discounts[: len(best)] @ best or 1)
            self._steps[row, : len(ids)] = _steps(np.array(hits.scores[: len(ids)]))
            self._ties[row, : len(ids)] = self._scores.tie_order(ids)
            self._gains[row, : len(ids)] = [scale * grades.get(item, 0) for item in ids]
            for rank, item in enumerate(ids):
                self._ranks[item][row] = rank
            for item, grade in grades.items():
                self._grades[item][row] = scale * grade
            for item in query.excluded:
                self._excluding[item].append(row)

    def worth(self, item: str, queries: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The nDCG of `queries`, times their weights, for each row of `changes` to their scores for the item."""
        k, rows, size = len(self._discounts), queries[:, None], len(self._steps)
        rank, gain = _spread(self._ranks.get(item), size, k)[queries], _spread(self._grades.get(item), size, 0)[queries]
        others = np.arange(k) + (np.arange(k) >= rank[:, None])
        steps, ties, gains = self._steps[rows, others], self._ties[rows, others], self._gains[rows, others]

        scores = self._scores.of(item)
        scores[self._excluding.get(item, [])] = np.nan
        own, tie = _steps(scores[queries] + changes)[..., None], self._scores.tie_order([item])[0]
        ranks = np.count_nonzero((steps > own) | ((steps == own) & (ties < tie)), axis=2)
        ranks[~(own[..., 0] > 0)] = k

        # Column r is the nDCG with the item at rank r. In the last, it is not among the first k.
        above, below = np.zeros((2, len(queries), k + 1))
        above[:, 1:] = (gains * self._discounts).cumsum(axis=1)
        below[:, : k - 1] = (gains[:, :-1] * self._discounts[1:])[:, ::-1].cumsum(axis=1)[:, ::-1]
        table = above + gain[:, None] * np.append(self._discounts, 0) + below
        return np.asarray(table[np.arange(len(queries)), ranks])


class _FetchedScores:
    """`ItemScores` from hits alone. An item that was not fetched is taken to score as much as the last that was."""

    def __init__(self, found: Sequence[Hits], unmatched: float) -> None:
        if any(len(hits.scores) < len(hits.ids) for hits in found):
            raise UserError("marginal_ndcg needs a backend that gives the scores of its hits")
        self._last = np.array(
            [hits.scores[-1] if 0 < len(hits.ids) < hits.total else unmatched for hits in found], float
        )
        self._scores: dict[str, dict[int, float]] = defaultdict(dict)
        for row, hits in enumerate(found):
            for item, score in zip(hits.ids, hits.scores, strict=True):
                self._scores[item][row] = score

    def of(self, item: str) -> np.ndarray:
        scores, known = self._last.copy(), self._scores.get(item, {})
        scores[list(known)] = list(known.values())
        return scores

    def tie_order(self, items: Sequence[str]) -> np.ndarray:
        return np.zeros(len(items), int)


def _answered(found: Sequence[object]) -> list[Hits]:
    if failed := [hits for hits in found if not isinstance(hits, Hits)]:
        raise Outage(f"the training queries' rankings could not be fetched: {failed[0]}")
    return [hits for hits in found if isinstance(hits, Hits)]


def _steps(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(scores * WeightedTerms.STEPS))


def _spread(values: dict[int, int] | dict[int, float] | None, size: int, default: float) -> np.ndarray:
    spread = np.full(size, default, float)
    spread[list(values or ())] = list((values or {}).values())
    return spread
