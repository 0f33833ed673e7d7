"""A logistic regression over BM25's results, fitted to the training judgments."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from qrl.api import Judgments, Record, Strings, UserError, positions_in
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.derived import derived_state, with_derived
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.sparse_rows import SparseLine, by_row, unit, values_at
from qrl_plugins.search.stems import query_stems

CANDIDATES = 400
MOST_CANDIDATES = 5000
FITTED_QUERIES = 1000
KEPT_SHARE = 0.4
"""An item is retrieved if its probability is at least this share of the best one's."""
TITLE_WEIGHT, CATEGORY_WEIGHT, OTHER_WEIGHT = 1, 0.5, 0.15
PRIOR = 0.15
"""The similarity that neighbouring queries need in total before their judgments count by half."""

BM25_COLUMN = 1
"""The feature that is an item's BM25 score as a share of the best."""

NO_ROWS = np.zeros(0, int)
_DERIVED = ("_vocabulary", "_wordings")


class Ranker:
    """Estimates which items are relevant to a query, from field scores and from similar training queries' judgments.

    A training query never sees its own judgments, so its results look like those of an unseen query. `queries` has
    the stems of each, joined by spaces.
    """

    def __init__(self, catalogue: Catalogue, queries: Strings, relevant: sparse.csc_array) -> None:
        self.catalogue, self._queries, self.relevant = catalogue, queries, relevant
        self._popularity = np.diff(relevant.indptr)
        self.named_fields = 2 if len(catalogue.categories) else 1
        weights = [TITLE_WEIGHT, CATEGORY_WEIGHT][: self.named_fields]
        self._field_weights = np.array(weights + [OTHER_WEIGHT] * (len(catalogue.fields) - len(weights)))
        self._results: sparse.csr_array
        self._coefficients = np.zeros(0)

    @classmethod
    def unfitted(cls, catalogue: Catalogue, train: Sequence[Record], judgments: Judgments) -> Self:
        """A ranker that gives features, but has no coefficients yet."""
        if not train:
            raise UserError("data: keyword suggestions are fitted to the training queries, and there are none")
        queries, size = [query_stems(query.text) for query in train], len(catalogue.ids)
        relevant = [catalogue.rows(judgments[query.id]) for query in train]
        wanted = _by_column([(rows, np.ones(len(rows))) for rows in relevant], size).T.tocsc()
        ranker = cls(catalogue, Strings.of(map(" ".join, queries)), wanted)
        ranker._results = _by_column([_profile(*ranker._first_search(stems)[:2]) for stems in queries], size)
        return ranker

    @classmethod
    def fit(cls, catalogue: Catalogue, train: Sequence[Record], judgments: Judgments) -> Self:
        ranker = cls.unfitted(catalogue, train, judgments)
        stride = len(train) // FITTED_QUERIES + 1
        found = [ranker.features(stems.split()) for stems in ranker._queries[::stride]]
        relevant = (catalogue.rows(judgments[query.id]) for query in train[::stride])
        labels = [np.isin(rows, wanted) for (rows, _), wanted in zip(found, relevant, strict=True)]
        ranker._coefficients = _fit_logistic(
            np.concatenate([features for _, features in found]), np.concatenate(labels)
        )
        return ranker

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        ranker = cls(Catalogue.from_state(state), state["queries"], state["relevant"])
        ranker._results, ranker._coefficients = state["results"], state["coefficients"]
        return with_derived(ranker, state, _DERIVED)

    def state(self) -> dict[str, Any]:
        fitted = {"results": self._results, "coefficients": self._coefficients} | derived_state(self, _DERIVED)
        return self.catalogue.state() | {"queries": self._queries, "relevant": self.relevant} | fitted

    def probabilities(self, query: Record) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the items that BM25 finds, most likely first, and the probability that each is relevant."""
        rows, features = self.features(query_stems(query.text))
        chances = expit(features @ self._coefficients)
        order = np.argsort(-chances, kind="stable")
        return rows[order], chances[order]

    def retrieve(self, query: Record) -> np.ndarray:
        """The rows of the items that are likely to be relevant, best first."""
        rows, chances = self.probabilities(query)
        return np.asarray(rows[chances >= KEPT_SHARE * chances.max(initial=0)])

    def _first_search(
        self, stems: Sequence[str], also: np.ndarray = NO_ROWS
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """BM25's best rows, with their combined score and each field's, as shares of the best."""
        matches, scores = self.catalogue.field_scores(stems)
        combined = self._field_weights @ scores
        strong = int((combined > combined.max(initial=0) / 2).sum())
        rows = matches[ranking(combined, min(max(CANDIDATES, strong), MOST_CANDIDATES))]
        rows = np.concatenate([rows, np.setdiff1d(also, rows)])
        combined, *fields = (values_at(rows, matches, line / line.max(initial=1e-9)) for line in (combined, *scores))
        return rows, combined, np.array(fields)

    @cached_property
    def _vocabulary(self) -> Strings:
        return Strings.of(sorted({stem for stems in self._queries for stem in stems.split()}))

    @cached_property
    def _wordings(self) -> sparse.csr_array:
        return _by_column([self._wording(stems.split()) for stems in self._queries], len(self._vocabulary))

    def _wording(self, stems: Sequence[str]) -> SparseLine:
        known = positions_in(self._vocabulary)
        columns = np.array(sorted({known[stem] for stem in stems if stem in known}), dtype=int)
        return columns, np.full(len(columns), max(1, len(set(stems))) ** -0.5)

    def unseen_by(self, stems: Sequence[str], hidden: np.ndarray = NO_ROWS) -> np.ndarray:
        """The training queries whose judgments a query must not use: those with its stems, and any `hidden` ones."""
        return np.union1d(np.array(self._queries.find(" ".join(stems)), int), hidden)

    def features(
        self, stems: Sequence[str], also: np.ndarray = NO_ROWS, hidden: np.ndarray = NO_ROWS
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the items that BM25 finds, then of those in `also`, and a line of features for each."""
        rows, combined, field_scores = self._first_search(stems, also)
        has = self.catalogue.having(stems, rows)
        twins, relevant = self.unseen_by(stems, hidden), self.relevant[:, rows]

        def neighbours(index: sparse.csr_array, line: SparseLine) -> tuple[np.ndarray, float]:
            """The share of the similar training queries that want each item, and how far to trust that."""
            similarity = (index[line[0]].T @ line[1]) ** 2
            similarity[twins] = 0
            return relevant.T @ similarity / (similarity.sum() + PRIOR), similarity.sum() / (similarity.sum() + PRIOR)

        by_results, trust = neighbours(self._results, _profile(rows, combined))
        columns = [
            np.ones(len(rows)),
            combined,
            combined**2,
            *field_scores,
            has[:, : self.named_fields].any(axis=1).mean(axis=0),
            has.any(axis=1).mean(axis=0),
            np.full(len(rows), np.log1p((combined**2).sum()) / 5),
            neighbours(self._wordings, self._wording(stems))[0],
            by_results,
            trust * combined,
            np.log1p(self._popularity[rows] - relevant[twins].sum(axis=0)),
        ]
        if len(categories := self.catalogue.categories):  # How much of the top of the ranking is in an item's category.
            columns.append(np.bincount(categories[rows], combined**6 / ((combined**6).sum() or 1))[categories[rows]])
        return rows, np.stack(columns, axis=1)


def _profile(rows: np.ndarray, scores: np.ndarray) -> SparseLine:
    """A query's results as a unit vector that stresses the best, so that queries can be compared by what they find."""
    return rows[:CANDIDATES].astype(np.int32), unit(scores[:CANDIDATES] ** 4).astype(np.float32)


def _by_column(lines: Sequence[SparseLine], width: int) -> sparse.csr_array:
    """The transpose of the matrix that has these lines."""
    return by_row(lines, width).T.tocsr()


def _fit_logistic(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        value = (np.logaddexp(0, logits) - labels * logits).sum() + weights @ weights / 2
        return value, features.T @ (expit(logits) - labels) + weights

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)
