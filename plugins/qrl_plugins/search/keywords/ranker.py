"""A logistic regression over BM25's results, fitted to the training judgments."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit

from qrl.api import Judgments, Record, UserError
from qrl_plugins.search.keywords.catalogue import Catalogue

CANDIDATES = 400
FITTED_QUERIES = 1000
KEPT_SHARE = 0.4
"""An item is retrieved if its probability is this share of the best one's."""
FIELD_WEIGHTS = (1, 0.5, 0.15, 0.15)


class Ranker:
    """A training query never sees its own judgments, so its results look like those of an unseen query."""

    def __init__(self, catalogue: Catalogue, train: Sequence[Record], judgments: Judgments) -> None:
        if not train:
            raise UserError("data: keyword feedback is fitted to the training queries, and there are none")
        self._catalogue, size = catalogue, len(catalogue.items)
        self._words = [catalogue.stems(query.text) for query in train]
        self._kinds = [
            np.unique([" ".join(bag) for bag in field], return_inverse=True)[1]
            for field in list(catalogue.bags.values())[1:2]
        ]
        relevant = [catalogue.rows(judgments[query.id]) for query in train]
        self._relevant = _matrix([(rows, np.ones(len(rows))) for rows in relevant], size).tocsc()
        self._results = _matrix([self._profile(*self._retrieve(words)[:2]) for words in self._words], size).T.tocsr()
        self._vocabulary = {word: column for column, word in enumerate({w for words in self._words for w in words})}
        self._wordings = _matrix([self._wording(words) for words in self._words], len(self._vocabulary)).T.tocsr()
        self._twins: dict[tuple[str, ...], list[int]] = {}
        for row, words in enumerate(self._words):
            self._twins.setdefault(tuple(words), []).append(row)
        self._wanted = np.asarray(self._relevant.sum(axis=0)).ravel()

        stride = len(train) // FITTED_QUERIES + 1
        found = [self._features(words) for words in self._words[::stride]]
        labels = [np.isin(rows, wanted) for (rows, _), wanted in zip(found, relevant[::stride], strict=True)]
        self._weights = _fit(np.concatenate([features for _, features in found]), np.concatenate(labels))

    def retrieve(self, query: Record) -> np.ndarray:
        """The rows of the items that are likely to be relevant, best first."""
        rows, features = self._features(self._catalogue.stems(query.text))
        chance = expit(features @ self._weights)
        order = np.argsort(-chance, kind="stable")
        return np.asarray(rows[order[chance[order] >= KEPT_SHARE * chance.max(initial=0)]])

    def _retrieve(self, words: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """BM25's first rows, with their mixed scores and each field's, as shares of the best."""
        scores = self._catalogue.field_scores(words)
        mixed = np.array(FIELD_WEIGHTS[: len(scores)]) @ scores
        rows = np.flatnonzero(mixed)
        depth = max(CANDIDATES, int((mixed > mixed.max() / 2).sum()))
        rows = rows[np.argsort(-mixed[rows], kind="stable")[:depth]]
        return rows, _shares(mixed)[rows], _shares(scores)[:, rows]

    def _profile(self, rows: np.ndarray, mixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rows, mixed**4 / (np.linalg.norm(mixed**4) or 1)

    def _wording(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        columns = np.array(sorted({self._vocabulary[word] for word in words if word in self._vocabulary}), dtype=int)
        return columns, np.full(len(columns), max(1, len(set(words))) ** -0.5)

    def _features(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        rows, mixed, fields = self._retrieve(words)
        has = np.array([self._catalogue.field_scores([word])[:, rows] > 0 for word in words or [""]])
        top = mixed**6 / ((mixed**6).sum() or 1)
        twins = self._twins.get(tuple(words), [])
        relevant = self._relevant[:, rows]

        def neighbours(by: sparse.csr_array, columns: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
            """The share of similar training queries that want each item, and how far to trust it."""
            likeness = (by[columns].T @ values) ** 2
            likeness[twins] = 0
            return relevant.T @ likeness / (likeness.sum() + 0.15), likeness.sum() / (likeness.sum() + 0.15)

        by_results, trust = neighbours(self._results, *self._profile(rows, mixed))
        columns = [
            np.ones(len(rows)),
            mixed,
            mixed**2,
            *fields,
            has[:, :2].any(axis=1).mean(axis=0),
            has.any(axis=1).mean(axis=0),
            *(np.bincount(kind[rows], top)[kind[rows]] for kind in self._kinds),
            np.full(len(rows), np.log1p((mixed**2).sum()) / 5),
            neighbours(self._wordings, *self._wording(words))[0],
            by_results,
            trust * mixed,
            np.log1p(self._wanted[rows] - relevant[twins].sum(axis=0)),
        ]
        return rows, np.stack(columns, axis=1)


def _shares(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores / scores.max(axis=-1, keepdims=True, initial=1e-9))


def _matrix(lines: Sequence[tuple[np.ndarray, np.ndarray]], width: int) -> sparse.csr_array:
    columns, values = map(np.concatenate, zip(*lines, strict=True))
    starts = np.cumsum([0, *(len(each) for each, _ in lines)])
    return sparse.csr_array((values, columns, starts), shape=(len(lines), width))


def _fit(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        value = (np.logaddexp(0, logits) - labels * logits).sum() + weights @ weights / 2
        return value, features.T @ (expit(logits) - labels) + weights

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)
