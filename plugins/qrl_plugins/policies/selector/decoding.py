"""Turning the network's scores for one input's candidates into the weights of a rewrite."""

import sys

import numpy as np

from qrl.api import Generator, Group, Language
from qrl_plugins.policies.selector.sheets import Sheet

LEAST_WEIGHT = 0.1
"""A lighter term would hardly change a ranking, so it is left out."""
REQUIRED_WEIGHT = 0.2
ADDED_WEIGHT = 0.8
"""The most that a word which was not typed may weigh."""


def part_limit(generator: Generator) -> int:
    return generator.max_parts() or sys.maxsize


def in_training(group: Group, language: Language) -> Group:
    return group._replace(parts=list(map(language.in_training, group.parts)))


def decode(scores: np.ndarray, sheet: Sheet, weighted: bool, limit: int) -> np.ndarray:
    """`scores` has a row for each rewrite, and so has the result. At most `limit` weights in a row are above 0.

    In a weighted language a score is the log of a weight. The input's own words are scaled so that the heaviest has the
    weight 1. Added words are scaled only if they would outweigh it: if they shared its scale, raising it would push
    them all out of sampling's reach. In any other language, the candidates with a positive score are kept.
    """
    required = sheet.required
    if weighted:
        own = scores.max(axis=1, keepdims=True, initial=-np.inf, where=sheet.trusted)
        added = scores.max(axis=1, keepdims=True, initial=-np.inf, where=~sheet.trusted) - np.log(ADDED_WEIGHT)
        weights = np.exp(scores - np.where(sheet.trusted, own, added.clip(0))).round(2)
        weights = np.where(required, weights.clip(REQUIRED_WEIGHT), weights * (weights >= LEAST_WEIGHT))
    else:
        weights = ((scores > 0) | required).astype(float)
    if scores.shape[1] > limit:
        priority = np.where(required, np.inf, weights if weighted else scores)
        surplus = np.argsort(-priority, axis=1, kind="stable")[:, limit:]
        np.put_along_axis(weights, surplus, 0, axis=1)
    return np.asarray(weights)


def starting_scores(trusted: np.ndarray, weighted: bool) -> np.ndarray:
    """The scores of the rule that training starts from, which keeps the trusted candidates and no others.

    They are close enough to the point of dropping or adding a candidate that sampling tries both.
    """
    kept, left_out = (0.0, -2.5) if weighted else (2.0, -3.0)
    return np.asarray(np.where(trusted, kept, left_out))
