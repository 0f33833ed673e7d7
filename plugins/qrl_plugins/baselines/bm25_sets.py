"""Baselines that turn a BM25 ranking into a set. Each is tuned on the training queries."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from qrl.api import Hits, Judgments, Record
from qrl_plugins.search.keywords.bm25 import Bm25, ranking
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.keywords.ranker import FITTED_QUERIES, Ranker

WEIGHTS = (1, 0.5, 0.25, 0)
SHARES = 20
"""Thresholds are tried in steps of 1 / SHARES of the top score."""

Bags = Mapping[str, Sequence[list[str]]]
"""Each field's words, for every item."""
Training = Sequence[tuple[list[str], np.ndarray, int]]
"""For each training query: its words, the rows of its relevant items, and how many items are relevant."""


def set_baselines(
    items: Sequence[Record], queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
) -> dict[str, list[Hits]]:
    if not train or not items:
        return {}
    catalogue = Catalogue(items)
    training = [
        (catalogue.stems(query.text), catalogue.rows(judgments[query.id]), len(judgments[query.id]))
        for query in train[:: len(train) // FITTED_QUERIES + 1]
    ]
    words = [catalogue.stems(query.text) for query in queries]
    systems = {
        "bm25": _fixed_depth(catalogue.bags, training, words),
        "bm25_tuned": _weighted(catalogue, training, words),
        "ranker": list(map(Ranker(catalogue, train, judgments).retrieve, queries)),
    }
    return {name: [Hits([items[row].id for row in each]) for each in found] for name, found in systems.items()}


def _fixed_depth(bags: Bags, training: Training, queries: Sequence[list[str]]) -> list[np.ndarray]:
    """CoGR's protocol: title and description as one text, and every ranking cut at the same depth."""
    fields = [bags[name] for name in ("title", "description") if name in bags]
    model = Bm25([[word for bag in item for word in bag] for item in zip(*fields, strict=True)])
    totals = np.zeros(len(bags["title"]))
    for words, relevant, size in training:
        if len(found := np.isin(ranking(model.scores(words)), relevant).cumsum()):
            f1 = 2 * found / (np.arange(1, len(found) + 1) + size)
            totals += np.pad(f1, (0, len(totals) - len(f1)), mode="edge")
    return [ranking(model.scores(words))[: totals.argmax() + 1] for words in queries]


def _weighted(catalogue: Catalogue, training: Training, queries: Sequence[list[str]]) -> list[np.ndarray]:
    """Each field scored apart and added by weight, keeping the hits that reach a share of the top score."""
    grid = np.array([weights for weights in product(WEIGHTS, repeat=len(catalogue.models)) if max(weights) == 1])

    def shares(words: list[str], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that share a word with the query and, for each line of `weights`, their scores out of SHARES."""
        scores = catalogue.field_scores(words)
        rows = np.flatnonzero(scores.any(axis=0))
        mixed = weights @ scores[:, rows]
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
    found = (shares(words, grid[line : line + 1]) for words in queries)
    return [rows[ranking(np.where(steps >= SHARES - below, steps, 0))] for rows, (steps,) in found]
