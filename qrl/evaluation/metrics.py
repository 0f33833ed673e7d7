"""Retrieval metrics per query, and their confidence intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from qrl.core.types import Hits

Values = NDArray[np.float64]

_RANKED = {"recall": "R", "precision": "P", "ndcg": "nDCG", "mrr": "RR"}


def f_measure(found: float, retrieved: float, relevant: float, beta: float = 1.0) -> float:
    """The weighted harmonic mean of precision and recall; 0 when nothing is retrieved or relevant."""
    return (1 + beta**2) * found / (retrieved + beta**2 * relevant) if found else 0.0


def measure(
    names: Sequence[str], results: Sequence[Hits], relevant: Sequence[Mapping[str, float]]
) -> dict[str, Values]:
    """Each metric for each query. A name such as `ndcg@10` reads the ranking; a plain one the whole retrieved set."""
    found = np.array([hits.count(wanted) for hits, wanted in zip(results, relevant, strict=True)], dtype=float)
    totals = np.array([hits.total for hits in results], dtype=float)
    sizes = np.array([len(wanted) for wanted in relevant], dtype=float)
    values = {
        "precision": found / np.maximum(totals, 1),
        "recall": found / np.maximum(sizes, 1),
        "f1": np.array([f_measure(*counts) for counts in zip(found, totals, sizes, strict=True)]),
    }
    cuts = [name.removeprefix("f1") for name in names if name.startswith("f1@")]
    ranked = {name for name in names if "@" in name and not name.startswith("f1@")}
    if ranked := ranked | {base + cut for cut in cuts for base in ("precision", "recall")}:
        values |= _measure_ranking(sorted(ranked), results, relevant)
    for cut in cuts:
        precision, recall = values[f"precision{cut}"], values[f"recall{cut}"]
        values[f"f1{cut}"] = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return {name: values[name] for name in names}


def _measure_ranking(
    names: Sequence[str], results: Sequence[Hits], relevant: Sequence[Mapping[str, float]]
) -> dict[str, Values]:
    import ir_measures

    cuts = {name: name.split("@") for name in names}
    measures = {ir_measures.parse_measure(f"{_RANKED[base]}@{cut}"): name for name, (base, cut) in cuts.items()}
    depth = max(int(cut) for _, cut in cuts.values())
    run = {
        str(row): {item: float(-rank) for rank, item in enumerate(hits.ids[:depth])}
        for row, hits in enumerate(results)
        if hits.total
    }
    qrels = {str(row): dict(wanted) for row, wanted in enumerate(relevant)}
    values = {name: np.zeros(len(results)) for name in names}
    for metric in ir_measures.iter_calc(list(measures), qrels, run):
        values[measures[metric.measure]][int(metric.query_id)] = metric.value
    return values
