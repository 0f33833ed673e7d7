"""The scores of a batch of samples, held as arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

import numpy as np

from qrl.core.types import Outcome, Score, Unscorable


@dataclass(frozen=True)
class Scores:
    """What a training step learns from. A vectorised scorer builds one directly, and any other uses `Scores.of`."""

    rewards: np.ndarray
    """The reward of each sample, in float64. An unscorable sample has NaN."""
    parts: Mapping[str, float] = field(default_factory=dict)
    """The mean of each named part of the reward, over the samples that have that part."""
    format_errors: Sequence[str] = ()
    """One reason for each malformed sample. Such a sample has a reward, which is its penalty."""
    outages: Sequence[str] = ()
    """Why samples were unscorable. The first reason is shown if training has to stop."""

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        """Gather one outcome for each sample."""
        scored = [outcome for outcome in outcomes if isinstance(outcome, Score)]
        parts = defaultdict(list)
        for score in scored:
            for name, value in score.parts.items():
                parts[name].append(value)
        return cls(
            rewards=np.array([outcome.value if isinstance(outcome, Score) else np.nan for outcome in outcomes], float),
            parts={name: fmean(values) for name, values in parts.items()},
            format_errors=[score.format_error for score in scored if score.format_error is not None],
            outages=[outcome.reason for outcome in outcomes if isinstance(outcome, Unscorable)],
        )
