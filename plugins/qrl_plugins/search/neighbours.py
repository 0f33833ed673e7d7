"""Finding the training queries that are like a query, and the items that they want."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from qrl.api import FitJob, Record, Strings, Vectors, normalize
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.clusters import Clusters, Nearest
from qrl_plugins.search.derived import derived_state, with_derived
from qrl_plugins.search.item_table import ItemTable
from qrl_plugins.search.lexicon import Lexicon
from qrl_plugins.search.sparse_rows import Rows, by_row, unit

NEIGHBOURS = 20
_DERIVED = ("_wanted_by", "_asked_by", "_matches", "_most_twins")


class Votes(NamedTuple):
    """What one kind of neighbour wants."""

    rows: np.ndarray
    """The items that any of them wants, in ascending order."""
    shares: np.ndarray
    """The share of the neighbours, by their similarity, that wants each."""
    closest: float
    """The similarity of the nearest neighbour."""


class TrainingQueries:
    """The training queries and their judgments. Each method is told the queries whose judgments are `unseen`."""

    def __init__(self, state: Mapping[str, Any], lexicon: Lexicon) -> None:
        self._state = {name: state[name] for name in ("texts", "relevant", "wordings", "matches")}
        self._embeddings, self._rarity = Clusters.from_state(state, "queries"), lexicon.rarity
        self._relevant, self._texts = state["relevant"], Strings.of(state["texts"])
        self._sizes = np.diff(self._relevant.indptr).clip(1)
        with_derived(self, state, _DERIVED)

    @classmethod
    def build(cls, job: FitJob, items: ItemTable, embeddings: Vectors) -> Self:
        relevant, wordings, matches = [], [], []
        for query in job.queries:
            rows = np.sort(items.rows(list(job.judgments[query.id])))
            own = np.array(sorted(items.lexicon.weigh_typed(query.text)), int)
            relevant.append((rows, np.ones(len(rows))))
            wordings.append((own, unit(items.lexicon.rarity[own])))
            matches.append((own, (items.words(rows).table(own) > 0).sum(axis=0) / max(1, len(rows))))
        state = Clusters.build(embeddings).state("queries") | {
            "texts": Strings.of(normalize(query.text) for query in job.queries),
            "relevant": by_row(relevant, len(items.ids)),
            "wordings": by_row(wordings, len(items.lexicon.stems)),
            "matches": by_row(matches, len(items.lexicon.stems)),
        }
        return cls(state, items.lexicon)

    def state(self) -> dict[str, Any]:
        return self._state | self._embeddings.state("queries") | derived_state(self, _DERIVED)

    def twins(self, query: Record) -> np.ndarray:
        """The training queries with the same wording, among which a training query finds itself."""
        return np.array(self._texts.find(normalize(query.text)), int)

    def nearest(self, embeddings: Vectors) -> list[Nearest]:
        """For each embedding, the nearest queries and their cosines, with enough to spare for unseen ones."""
        return self._embeddings.nearest(embeddings, 2 * NEIGHBOURS + self._most_twins)

    def by_meaning(self, nearest: Nearest, unseen: np.ndarray) -> Votes:
        return self._votes(*nearest, unseen, power=6)

    def by_wording(self, columns: np.ndarray, unseen: np.ndarray) -> Votes:
        sharing = Rows(self._asked_by, columns)
        return self._votes(sharing.columns, sharing.mix(unit(self._rarity[columns])), unseen, power=2)

    def by_results(self, rows: np.ndarray, shares: np.ndarray, unseen: np.ndarray) -> Votes:
        """The neighbours are the queries that want a query's best hits."""
        wanting = Rows(self._wanted_by, rows)
        return self._votes(wanting.columns, wanting.mix(unit(shares)) / self._sizes[wanting.columns] ** 0.5, unseen, 3)

    def popularity(self, rows: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """How many training queries want each of these items."""
        return Rows(self._wanted_by, rows).totals(without=unseen)

    def usage(self, columns: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many training queries have each stem, and how often the items that those want have it too."""
        asking = Rows(self._matches, columns)
        queries = asking.totals(without=unseen, binary=True)
        return queries, (asking.totals(without=unseen) + 0.5) / (queries + 1)

    def _votes(self, queries: np.ndarray, similarities: np.ndarray, unseen: np.ndarray, power: int) -> Votes:
        kept = ranking(similarities * ~np.isin(queries, unseen), NEIGHBOURS)
        wanted, weights = Rows(self._relevant, queries[kept]), similarities[kept].astype(float) ** power
        return Votes(wanted.columns, wanted.mix(weights / (weights.sum() or 1)), similarities[kept].max(initial=0))

    @cached_property
    def _wanted_by(self) -> Any:
        return self._relevant.T.tocsr()

    @cached_property
    def _asked_by(self) -> Any:
        return self._state["wordings"].T.tocsr()

    @cached_property
    def _matches(self) -> Any:
        return self._state["matches"].T.tocsr()

    @cached_property
    def _most_twins(self) -> int:
        return max(Counter(self._texts).values())
