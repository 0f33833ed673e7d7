"""Finding the term weights under which BM25 puts given items first."""

import numpy as np

ITERATIONS, HALVINGS, LEAST_GAIN = 15, 8, 1e-3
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
    start, added, having = TYPED_WEIGHT * typed, typed == 0, np.count_nonzero(table, axis=0)
    if not table.size:
        return start
    # The other items that have a word are one more row, whose score is raised by the log of their number.
    rows = np.vstack([table, np.diag(table.sum(axis=0) / having.clip(1))])
    crowds = np.concatenate([np.zeros(len(table)), np.log((item_counts - having) * added + 1e-9)])
    return _minimise(rows, crowds, wanted @ table - COST * added, start)


def _minimise(rows: np.ndarray, offsets: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Projected Newton steps on the cross-entropy. About four are enough, in a third of the time of SciPy's L-BFGS."""

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = rows @ weights + offsets, weights - start
        powers = np.exp(scores - (best := scores.max()))
        return best + np.log(total := powers.sum()) - target @ weights + RIDGE * moved @ moved / 2, powers / total

    weights, (loss, shares) = start, evaluate(start)
    for _ in range(ITERATIONS):
        expected = shares @ rows
        gradient = expected - target + RIDGE * (weights - start)
        free = np.flatnonzero((weights > 0) | (gradient < 0))
        centred, step = rows[:, free] - expected[free], np.zeros(len(start))
        step[free] = np.linalg.solve(centred.T * shares @ centred + RIDGE * np.eye(len(free)), gradient[free])
        before = loss
        for halving in range(HALVINGS):
            if (tried := evaluate(moved := (weights - step / 2**halving).clip(0)))[0] < loss:
                weights, (loss, shares) = moved, tried
                break
        if before - loss < LEAST_GAIN:
            break
    return weights
