"""Recall against the number of records that a reviewer screens."""

import numpy as np

from qrl.evaluation.comparison import Evaluation

POINTS = 40
LEAST_DEPTH = 10


def screening_curves(evaluation: Evaluation) -> dict[str, list[tuple[int, float]]]:
    """For each system, pairs of a depth and the mean recall of the hits down to it. Depths rise geometrically."""
    judgments = evaluation.task.splits.judgments
    deepest = max(len(hits.members) for found in evaluation.hits.values() for hits in found)
    depths = np.unique(np.geomspace(1, max(deepest, LEAST_DEPTH), POINTS).round().astype(int))
    curves = {}
    for name, found in evaluation.hits.items():
        recall = np.zeros(len(depths))
        for query, hits in zip(evaluation.queries, found, strict=True):
            relevant = judgments[query.id]
            ranks = [rank for rank, item in enumerate(hits.ids, start=1) if item in relevant]
            recall += np.searchsorted(ranks, depths, side="right") / len(relevant)
        curves[name] = list(zip(depths.tolist(), (recall / len(found)).tolist(), strict=True))
    return curves
