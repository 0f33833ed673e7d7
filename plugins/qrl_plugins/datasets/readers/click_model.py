"""Comparing each pair's clicks with those that an average result would have had in its positions."""

from dataclasses import dataclass

import numpy as np

PRIOR_CLICKS = 1.0
"""Each pair is taken to have had this many more clicks, and as many more expected ones."""


@dataclass(frozen=True)
class Counts:
    """A log, as arrays with an element for each pair and position."""

    pairs: np.ndarray
    """The number of the pair of query and item."""
    positions: np.ndarray
    """An average may be fractional, and an unknown one is NaN."""
    clicks: np.ndarray
    impressions: np.ndarray


def click_rates(positions: np.ndarray, clicks: np.ndarray, impressions: np.ndarray) -> np.ndarray:
    """Return the log's click rate at each of `positions`. An unknown position has the rate of the whole log.

    The rate may not rise down the page, which pools the deep positions that are too rare to have a rate of their own.
    """
    from scipy.optimize import isotonic_regression

    rates = np.full(len(positions), clicks.sum() / impressions.sum())
    if (known := ~np.isnan(positions) & (impressions > 0)).any():
        _, bins = np.unique(np.rint(positions[known]), return_inverse=True)
        shown = np.bincount(bins, impressions[known])
        centres = np.bincount(bins, (positions * impressions)[known]) / shown
        curve = isotonic_regression(np.bincount(bins, clicks[known]) / shown, weights=shown, increasing=False).x
        rates[known] = np.interp(positions[known], centres, curve)
    return rates


def expected_clicks(counts: Counts) -> np.ndarray:
    """Return the clicks that each pair would have had at the log's click rates."""
    pairs, is_shown = counts.pairs, counts.impressions > 0
    shown = np.bincount(pairs, counts.impressions)[pairs]
    # A click may be logged without its impression's position, or without any impression.
    strays = np.bincount(pairs, counts.clicks * ~is_shown)[pairs]
    impressions = np.where(shown > 0, counts.impressions, counts.clicks)
    clicks = np.where(shown > 0, counts.clicks * is_shown + strays * impressions / shown.clip(1e-9), counts.clicks)
    return np.bincount(pairs, impressions * click_rates(counts.positions, clicks, impressions))


def expected_from_clicks(counts: Counts, searches: np.ndarray, all_searches: float) -> np.ndarray:
    """The same for a log of clicks alone. Each of a query's `searches` is taken to have shown the pair's item.

    A click far down the page stands for more impressions than one at the top, which says how often it was where.
    """
    _, bins = np.unique(np.rint(counts.positions), return_inverse=True)
    rates = click_rates(counts.positions, counts.clicks, all_searches / np.bincount(bins)[bins])
    clicks = np.maximum(counts.clicks, 1e-9)
    return np.asarray(
        searches * np.bincount(counts.pairs, clicks) / np.bincount(counts.pairs, clicks / rates.clip(1e-9))
    )


def click_ratios(clicks: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return clicks over expected clicks, as the mean of a Poisson rate with a gamma prior around 1."""
    return np.asarray((clicks + PRIOR_CLICKS) / (expected + PRIOR_CLICKS))
