"""Turning a log's counts into relevant and irrelevant pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qrl_plugins.datasets.readers.click_logs import ClickLog
from qrl_plugins.datasets.readers.click_model import Counts, click_ratios, expected_clicks, expected_from_clicks


@dataclass(frozen=True)
class ClickGrades:
    """The judgments of a log's queries, in their order."""

    relevant: Sequence[dict[str, float]]
    irrelevant: Sequence[list[str]]
    sentence: str
    """Says which rule was applied, and with what result."""


def grade_clicks(log: ClickLog, item_ids: Mapping[str, str], least_ratio: float, least_clicks: float) -> ClickGrades:
    """Judge each pair by its clicks over those expected. `item_ids` renames the items, and drops those that it lacks.

    A pair with a good ratio but too few clicks has not been seen enough to tell, and stays unjudged.
    """
    numbers: dict[tuple[int, str], int] = {}
    cells = [
        (numbers.setdefault((number, item_ids[item]), len(numbers)), position, *totals)
        for number, query in enumerate(log.queries)
        for (item, position), totals in query.counts.items()
        if item in item_ids and any(totals)
    ]
    pairs, positions, clicks, impressions = np.array(cells, float).reshape(-1, 4).T
    counts = Counts(pairs.astype(int), positions, clicks, impressions)
    clicks = np.bincount(counts.pairs, clicks)
    is_rated = (log.has_impressions or log.has_positions) and clicks.any()
    if not is_rated:
        ratios = np.ones(len(clicks))
    elif log.has_impressions:
        ratios = click_ratios(clicks, expected_clicks(counts))
    else:
        searches = np.array([log.searches(query) for query in log.queries], float)
        ratios = click_ratios(clicks, expected_from_clicks(counts, searches[[n for n, _ in numbers]], searches.sum()))

    is_clicked = (clicks > 0) & (clicks >= least_clicks)
    is_irrelevant = ratios < least_ratio if is_rated else ~is_clicked
    is_relevant = is_clicked & ~is_irrelevant
    gains = ratios.round(2).clip(0.01).tolist()
    relevant: list[dict[str, float]] = [{} for _ in log.queries]
    irrelevant: list[list[str]] = [[] for _ in log.queries]
    for (number, item), gain, yes, no in zip(numbers, gains, is_relevant.tolist(), is_irrelevant.tolist(), strict=True):
        if yes:
            relevant[number][item] = gain
        elif no:
            irrelevant[number].append(item)

    rule = f"{least_clicks:g} or more clicks" if least_clicks > 1 else "a click"
    result = f"which holds for {is_relevant.sum():,} of {len(numbers):,} pairs"
    if not is_rated:
        sentence = f"Without impressions or positions, a pair with {rule} is relevant, {result}."
    else:
        where = "in its positions" if log.has_positions else "for its impressions"
        sentence = (
            f"A pair is relevant if it has {rule}, and at least {least_ratio:g} times the clicks expected {where},"
            f" {result}. {is_irrelevant.sum():,} are irrelevant, {(is_irrelevant & (clicks > 0)).sum():,} of them"
            f" despite a click, and {(~is_relevant & ~is_irrelevant).sum():,} were seen too little to tell."
        )
    return ClickGrades(relevant, irrelevant, sentence)
