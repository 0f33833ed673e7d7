"""Turning a BM25 ranking into a set, with a cut-off that is tuned for F1 on the training queries."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from qrl.api import Judgments, Record
from qrl_plugins.search.bm25 import Bm25, ranking
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.keywords.ranker import FITTED_QUERIES
from qrl_plugins.search.stems import query_stems, text_stems

WEIGHTS = (1, 0.5, 0.25, 0)
SHARES = 20
"""Thresholds are tried in steps of 1 / SHARES of the top score."""

Training = Sequence[tuple[list[str], np.ndarray, int]]
"""For each training query: its stems, the rows of its relevant items, and how many items are relevant."""


def tuning_queries(catalogue: Catalogue, train: Sequence[Record], judgments: Judgments) -> Training:
    return [
        (query_stems(query.text), catalogue.rows(judgments[query.id]), len(judgments[query.id]))
        for query in train[:: len(train) // FITTED_QUERIES + 1]
    ]


def cut_at_one_depth(items: Sequence[Record], training: Training, queries: Sequence[Record]) -> list[np.ndarray]:
    """CoGR's protocol: title and description are one text, and every ranking is cut at the same depth."""
    model = Bm25.build(text_stems(f"{item.text} {item.fields.get('description', '')}") for item in items)
    totals = np.zeros(len(items))
    for stems, relevant, size in training:
        if len(found := np.isin(ranking(model.scores(stems)), relevant).cumsum()):
            f1 = 2 * found / (np.arange(1, len(found) + 1) + size)
            totals += np.pad(f1, (0, len(totals) - len(f1)), mode="edge")
    return [ranking(model.scores(query_stems(query.text)), int(totals.argmax()) + 1) for query in queries]


def cut_at_a_share(catalogue: Catalogue, training: Training, queries: Sequence[Record]) -> list[np.ndarray]:
    """Score each field apart, add the scores by weight, and keep the hits that reach a share of the top score."""
    grid = np.array([weights for weights in product(WEIGHTS, repeat=len(catalogue.fields)) if max(weights) == 1])

    def shares(words: list[str], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that share a word with the query and, for each line of `weights`, their scores out of SHARES."""
        rows, scores = catalogue.field_scores(words)
        mixed = weights @ scores
        return rows, SHARES * (mixed / mixed.max(axis=1, keepdims=True, initial=1e-9))

    def reaching(steps: np.ndarray) -> np.ndarray:
        """For each line, how many of its scores reach SHARES, SHARES - 1, and so on down to 1."""
        cells = (SHARES - steps.astype(int)) + (SHARES + 1) * np.arange(len(grid))[:, None]
        return np.bincount(cells.ravel(), minlength=len(grid) * (SHARES + 1)).reshape(len(grid), -1).cumsum(1)[:, :-1]

    totals = np.zeros((len(grid), SHARES))
    for words, relevant, size in training:
        rows, steps = shares(words, grid)
        totals += 2 * reaching(steps[:, np.isin(rows, relevant)]) / (reaching(steps) + size)
    line, below = divmod(int(totals.argmax()), SHARES)
    found = (shares(query_stems(query.text), grid[line : line + 1]) for query in queries)
    return [rows[ranking(np.where(steps >= SHARES - below, steps, 0))] for rows, (steps,) in found]
