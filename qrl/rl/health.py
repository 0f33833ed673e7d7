"""Scoring a step's rollouts, and judging from them how training is going."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from qrl.core.scores import Scores
from qrl.core.settings import Training
from qrl.core.types import Event
from qrl.rl.objectives import tied
from qrl.rl.policy import Rollouts


@dataclass(frozen=True)
class Assessment:
    """A step's rewards, and what they show."""

    rewards: np.ndarray
    metrics: dict[str, float]
    example: str
    warning: str | None
    """Advice for the user. Training goes on."""
    failure: str | None
    """Why training must stop, if it must."""

    def events(self, step: int, total: int, metrics: Mapping[str, float]) -> list[Event]:
        """What to report of the step, with the trainer's own `metrics` added."""
        events = [Event("rl", step=step, total=total, metrics={**self.metrics, **metrics}, text=self.example)]
        if self.warning:
            events.append(Event("note", text=self.warning))
        return events


class Assessor[R: Rollouts]:
    """Scores and records each step, and counts for how many steps in a row each sign of trouble has held."""

    def __init__(
        self, training: Training, score: Callable[[R], Scores], record: Callable[[int, R, Scores], None]
    ) -> None:
        self._training, self._score, self._record = training, score, record
        self._streaks: Counter[str] = Counter()
        self._warned = False

    def assess(self, step: int, rollouts: R) -> Assessment:
        began = perf_counter()
        scores = self._score(rollouts)
        metrics = describe(rollouts, scores) | {"seconds/score": perf_counter() - began}
        self._record(step, rollouts, scores)
        warning, failure = self._warning(metrics["tied"]), self._failure(rollouts, scores)
        best = int(np.nan_to_num(scores.rewards[: rollouts.group_size], nan=-np.inf).argmax())
        return Assessment(scores.rewards, metrics, rollouts.example(best), warning, failure)

    def _lasts(self, sign: str, holds: bool) -> bool:
        self._streaks[sign] = self._streaks[sign] + 1 if holds else 0
        return self._streaks[sign] >= self._training.patience

    def _failure(self, rollouts: R, scores: Scores) -> str | None:
        lasting = f"for {self._training.patience} steps"
        well_formed = len(scores.rewards) - len(scores.format_errors)
        if self._lasts("outage", int(np.isnan(scores.rewards).sum()) > 0.75 * well_formed):
            cause = f" ({scores.outages[0]})" if scores.outages else ""
            return f"little could be scored {lasting}{cause}. Run the same command when the service is back"
        if self._lasts("malformed", not well_formed):
            cause = f"every sample was malformed {lasting} ({scores.format_errors[0]})"
            return f"training has collapsed: {cause}. {rollouts.format_advice}"
        if self._lasts("collapse", (sign := rollouts.collapse()) is not None):
            return f"training has collapsed: {sign} {lasting}. Lower the learning rate"
        return None

    def _warning(self, share_tied: float) -> str | None:
        if self._training.algorithm != "grpo" or not self._lasts("tied", share_tied >= 0.85) or self._warned:
            return None
        self._warned = True
        return (
            f"Nearly all groups have had tied rewards for {self._training.patience} steps, and a tied group teaches"
            " nothing. Try a higher temperature, a larger group or a finer reward."
        )


def describe(rollouts: Rollouts, scores: Scores) -> dict[str, float]:
    """A step's metrics. The entropy is estimated from the sampled actions, in nats per action."""
    rewards, unscorable = scores.rewards, np.isnan(scores.rewards)
    metrics = {} if unscorable.all() else {"reward": float(rewards[~unscorable].mean())}
    metrics |= {f"reward/{name}": float(mean) for name, mean in scores.parts.items()}
    metrics |= {
        "format_errors": len(scores.format_errors) / len(rewards),
        "unscorable": float(unscorable.mean()),
        "tied": float(tied(rewards.reshape(-1, rollouts.group_size)).mean()),
    }
    if len(rollouts.logprobs):
        metrics["entropy"] = -float(rollouts.logprobs.numpy().mean(dtype=float))
    return metrics | rollouts.metrics()
