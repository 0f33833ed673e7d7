"""Finding the term weights under which BM25 puts given items first."""

import numpy as np

ITERATIONS = 15
TYPED_WEIGHT = 1.25
RIDGE = 0.2
"""How strongly a weight is pulled towards `TYPED_WEIGHT` for a word of the query, and towards 0 for any other."""
COST = 0.01
"""What a unit of an added word's weight costs, which leaves those that do little at exactly 0."""


def fit_weights(table: np.ndarray, wanted: np.ndarray, typed: np.ndarray, item_counts: np.ndarray) -> np.ndarray:
    """The weights, none negative, that make the softmax of the items' scores most like the shares in `wanted`.

    `table` has the BM25 weight of each word in each of a few items, and `typed` each word's weight in the query. The
    corpus's other items are only counted, as if each had one added word, so that the work does not grow with it.
    """
    from scipy.optimize import fmin_l_bfgs_b

    start, added, having = TYPED_WEIGHT * typed, typed == 0, np.count_nonzero(table, axis=0)
    if not table.size:
        return start
    typical, crowds = table.sum(axis=0) / having.clip(1), np.log((item_counts - having) * added + 1e-9)
    target = wanted @ table - COST * added

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = np.concatenate([table @ weights, crowds + typical * weights]), weights - start
        best = scores.max()
        powers = np.exp(scores - best)
        total = powers.sum()
        expected = (powers[: len(table)] @ table + powers[len(table) :] * typical) / total
        return best + np.log(total) - target @ weights + RIDGE * moved @ moved / 2, expected - target + RIDGE * moved

    return np.asarray(fmin_l_bfgs_b(loss, start, bounds=[(0, None)] * len(start), maxiter=ITERATIONS)[0])
