"""The `marginal_ndcg` reward."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from pydantic import PositiveInt

from qrl.api import Request, Reward, RewardContext, RewardFn, Rewrite, Sample, Searcher, WeightedTerms
from qrl_plugins.search.gate import Admissions, gate_of
from qrl_plugins.search.item_terms import LEVELS, item_term_options, query_weights, stem_levels
from qrl_plugins.search.sparse_rows import Rows


class MarginalNdcg(Reward):
    """How the training queries' summed nDCG changes if this item alone takes these terms."""

    name = "marginal_ndcg"
    languages = ("terms",)
    sides = ("item",)
    reads_hits = False
    format_penalty = -1.0

    k: PositiveInt = 10

    def needs_judgments(self) -> bool:
        """An item that no query wants shows what terms cost, by pushing down the items that are wanted."""
        return False

    def query_reward(self) -> Any:
        return {"type": "ndcg", "k": self.k}

    def prepare(self, stage: RewardContext) -> RewardFn:
        return _Marginals(stage, self.k).score


class _Marginals:
    """New terms move one item in the rankings of the queries that have them, and leave the other items in order."""

    def __init__(self, stage: RewardContext, k: int) -> None:
        from qrl_plugins.search.standings import Standings

        search, typed = cast(Searcher, stage.search_items), stage.corpus.rewrites
        queries = [query for query in stage.corpus.read() if query.id in typed]
        rewrites = [WeightedTerms(typed[query.id]) for query in queries]
        stems, self._weights = query_weights(rewrites)
        self._rows, self._before = {stem: row for row, stem in enumerate(stems)}, stage.rewrites
        self._points = item_term_options(search.backend).item_points() / LEVELS
        self._admissions = Admissions(gate_of(search.corpus.read), queries)
        self._standings = Standings(search, list(map(Request, queries, rewrites)), stage.judgments, k)

    def score(self, samples: Sequence[Sample]) -> list[float]:
        groups, rewards = defaultdict(list), np.zeros(len(samples))
        for index, sample in enumerate(samples):
            groups[sample.record.id].append(index)
        for item, group in groups.items():
            queries, points = self._added([self._before.get(item, ""), *(samples[index].rewrite for index in group)])
            points *= self._admissions.of(item, queries)
            worth = self._standings.worth(item, queries, points - points[0])
            # A sum in order does not depend on which queries the other samples brought in.
            rewards[group] = (worth[1:] - worth[0]).cumsum(axis=1)[:, -1] if len(queries) else 0
        return list(rewards.tolist())

    def _added(self, rewrites: Sequence[Rewrite]) -> tuple[np.ndarray, np.ndarray]:
        """The queries that have any of the terms, and what each rewrite adds to the item's score for each."""
        levels = list(map(stem_levels, rewrites))
        stems = sorted({stem for own in levels for stem in own if stem in self._rows})
        asking = Rows(self._weights, np.array([self._rows[stem] for stem in stems], int))
        table = np.array([[own.get(stem, 0) for stem in stems] for own in levels], float)
        return asking.columns, self._points * table @ asking.table(asking.columns)
