"""Retrieval metrics for each query. Their names are those of ir-measures, in lower case."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qrl.core.errors import suggest
from qrl.core.types import Hits

Values = NDArray[np.float64]
Grades = Mapping[str, float]

_NAME = re.compile(r"(\w+)(?:@([1-9][0-9]{0,8}))?")
_SET_METRICS = ("precision", "recall", "f1")
_USUAL_METRICS = (*_SET_METRICS, "ndcg", "mrr", "map", "workload")
_WORKLOAD = re.compile(r"workload(?:\(cost=(\d+\.?\d*(?:e-?\d\d?)?)\))?")
HIT_COST = 0.05
SCREENING_METRICS = ("recall", "precision", *(f"recall@{screened}" for screened in (10, 30, 100, 300, 1000, 3000)))
"""These are reported beside `workload`. They trace recall against the records that have been screened."""


def f_measure(found: float, retrieved: float, relevant: float, beta: float = 1.0) -> float:
    """The weighted harmonic mean of precision and recall. It is 0 when nothing relevant was found."""
    return (1 + beta**2) * found / (retrieved + beta**2 * relevant) if found else 0.0


def workload(recall: float, hits: float, cost: float = HIT_COST) -> float:
    """Recall, less a cost for the records to screen. Each doubling of a long list costs the same."""
    return recall - cost * math.log1p(hits / 20)


def is_workload(name: str) -> bool:
    return _WORKLOAD.fullmatch(name) is not None


def cutoff_of(name: str) -> int | None:
    """The rank after which a metric sees no hits, if it has one."""
    return _parse(name)[1]


def check_metric(name: str) -> str:
    """Return `name` if `measure` can compute it, and otherwise raise a `ValueError` that says what to write."""
    base, cutoff = _parse(name)
    if base == "workload" and cutoff:
        raise ValueError("'workload' takes no rank; for another cost of a hit, write workload(cost=0.1)")
    if base not in _USUAL_METRICS:
        _library_measure(base, cutoff)
    return name


def needs_irrelevant(names: Iterable[str]) -> bool:
    """Whether any of the metrics tells an item that was judged irrelevant from one that was never judged."""
    return any(name.partition("@")[0] in ("judged", "bpref", "infap") for name in names)


def measure(names: Sequence[str], results: Sequence[Hits], relevant: Sequence[Grades]) -> dict[str, Values]:
    """Compute each metric for each query.

    Plain `precision`, `recall` and `f1` are of the whole retrieved set, and the other metrics read the ranking. Any
    positive grade is relevant, and nDCG takes the grades as gains. A grade of 0 marks an item that was judged
    irrelevant, which matters only to the metrics that `needs_irrelevant` names.
    """
    parsed = {name: _parse(name) for name in names}
    values = (
        _measure_sets(results, relevant) if any(name in _SET_METRICS or is_workload(name) for name in names) else {}
    )
    from_library = {}
    for name, (base, cutoff) in parsed.items():
        if base == "ndcg":
            pairs = zip(results, relevant, strict=True)
            values[name] = np.array([_ndcg(hits.ids, grades, cutoff) for hits, grades in pairs], dtype=float)
        elif match := _WORKLOAD.fullmatch(name):
            cost, totals = float(match[1] or HIT_COST), (hits.total for hits in results)
            values[name] = np.array([workload(*pair, cost) for pair in zip(values["recall"], totals, strict=True)])
        elif name not in _SET_METRICS:
            for part in ("precision", "recall") if base == "f1" else (base,):
                from_library[name.replace(base, part)] = _library_measure(part, cutoff)
    if from_library:
        values |= _measure_rankings(from_library, results, relevant)
    for name, (base, cutoff) in parsed.items():
        if base == "f1" and cutoff:
            precision, recall = values[f"precision@{cutoff}"], values[f"recall@{cutoff}"]
            values[name] = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return {name: values[name] for name in names}


def _parse(name: str) -> tuple[str, int | None]:
    if is_workload(name):
        return "workload", None
    if not (match := _NAME.fullmatch(name)):
        raise ValueError(f"'{name}' is not a metric; write a name, or a name and a rank from 1 up, as in ndcg@10")
    return match[1], int(match[2]) if match[2] else None


def _measure_sets(results: Sequence[Hits], relevant: Sequence[Grades]) -> dict[str, Values]:
    """Precision divides by the number of matches, which may be more than were fetched."""
    relevant = [
        grades if all(grades.values()) else {item: grade for item, grade in grades.items() if grade}
        for grades in relevant
    ]
    found = np.array([hits.count(wanted) for hits, wanted in zip(results, relevant, strict=True)], dtype=float)
    totals = np.array([hits.total for hits in results], dtype=float)
    sizes = np.array([len(wanted) for wanted in relevant], dtype=float)
    return {
        "precision": found / np.maximum(totals, 1),
        "recall": found / np.maximum(sizes, 1),
        "f1": np.array([f_measure(*counts) for counts in zip(found, totals, sizes, strict=True)]),
    }


def _ndcg(ranking: Sequence[str], grades: Grades, cutoff: int | None) -> float:
    """trec_eval's nDCG. It is computed here because trec_eval, and so ir-measures, takes only whole grades."""

    def discounted(gains: Iterable[float | None]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, start=1) if gain)

    ideal = discounted(sorted(grades.values(), reverse=True)[:cutoff])
    return discounted(map(grades.get, dict.fromkeys(ranking[:cutoff]))) / ideal if ideal else 0.0


@cache
def _library_measure(base: str, cutoff: int | None) -> Any:
    """Find the measure of ir-measures that has this name in lower case."""
    import ir_measures

    def computable(candidate: Any) -> bool:
        # The other providers need further packages or Perl, or they read grades as whole numbers.
        providers = (ir_measures.pytrec_eval, ir_measures.msmarco, ir_measures.judged)
        try:
            return any(provider.supports(candidate) for provider in providers)
        except AssertionError:  # This is how ir-measures refuses a missing or an unknown parameter.
            return False

    known = {
        name.lower(): family
        for name, family in ir_measures.measures.registry.items()
        if not name.startswith("Num") and (computable(family) or computable(family @ 10))
    }
    if base not in known:
        raise ValueError(f"unknown metric '{base}'; {suggest(base.lower(), {*known, *_USUAL_METRICS})}")
    chosen = known[base] @ cutoff if cutoff else known[base]
    if not computable(chosen):
        raise ValueError(f"'{base}' takes no rank" if cutoff else f"'{base}' needs a rank, as in {base}@10")
    return chosen


def _measure_rankings(
    measures: Mapping[str, Any], results: Sequence[Hits], relevant: Sequence[Grades]
) -> dict[str, Values]:
    """Compute measures of binary relevance with ir-measures. A query without hits scores 0."""
    import ir_measures

    cutoffs = [chosen.params.get("cutoff") for chosen in measures.values()]
    depth = max(cutoffs) if all(cutoffs) else None
    rankings = {str(row): hits.ids[:depth] for row, hits in enumerate(results)}
    run = {
        row: {item: float(-rank) for rank, item in enumerate(dict.fromkeys(ranking))}
        for row, ranking in rankings.items()
        if len(ranking)
    }
    qrels = {str(row): {item: int(grade > 0) for item, grade in grades.items()} for row, grades in enumerate(relevant)}
    values = {chosen: np.zeros(len(results)) for chosen in measures.values()}
    for metric in ir_measures.iter_calc(list(values), qrels, run):
        values[metric.measure][int(metric.query_id)] = metric.value
    return {name: values[chosen] for name, chosen in measures.items()}
