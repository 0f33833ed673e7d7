"""What a step's rollouts say about training, and when to stop it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from qrl.core.types import Outcome, Score, Unscorable
from qrl.rl.learner import Group
from qrl.rl.objectives import is_tied


def describe(groups: Sequence[Group], outcomes: Sequence[Outcome]) -> dict[str, float]:
    """A step's metrics. Entropy is estimated from the sampled tokens, in nats per token."""
    completions = [rollout.completion for group in groups for rollout in group]
    parts = defaultdict(list)
    for outcome in outcomes:
        if isinstance(outcome, Score):
            parts["reward"].append(outcome.value)
            for name, value in outcome.parts.items():
                parts[f"reward/{name}"].append(value)
    return {name: fmean(values) for name, values in parts.items()} | {
        "format_errors": fmean(isinstance(each, Score) and each.format_error is not None for each in outcomes),
        "unscorable": fmean(isinstance(each, Unscorable) for each in outcomes),
        "tied": fmean(is_tied([rollout.reward for rollout in group]) for group in groups),
        "truncated": fmean(completion.truncated for completion in completions),
        "entropy": -fmean(logprob for completion in completions for logprob in completion.logprobs),
        "prompt_tokens": fmean(len(group[0].prompt) for group in groups),
        "completion_tokens": fmean(len(completion.tokens) for completion in completions),
    }


class Health:
    """Counts for how many steps in a row each sign of trouble has held."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._streaks: Counter[str] = Counter()
        self._warned = False

    def _lasts(self, sign: str, holds: bool) -> bool:
        self._streaks[sign] = self._streaks[sign] + 1 if holds else 0
        return self._streaks[sign] >= self._patience

    def failure(self, groups: Sequence[Group], outcomes: Sequence[Outcome]) -> str | None:
        """Why training must stop, if it must."""
        lasting = f"for {self._patience} steps"
        outages = [outcome.reason for outcome in outcomes if isinstance(outcome, Unscorable)]
        errors = [outcome.format_error for outcome in outcomes if isinstance(outcome, Score) and outcome.format_error]
        answers = {rollout.completion.tokens for group in groups for rollout in group}
        if self._lasts("outage", len(outages) > 0.75 * (len(outcomes) - len(errors))):
            return f"little could be scored {lasting} ({outages[0]}). Run the same command when the service is back"
        if self._lasts("malformed", len(errors) == len(outcomes)):
            return (
                f"training has collapsed: every sample was malformed {lasting} ({errors[0]}). Use a warm start, raise"
                " max_new_tokens or lower the learning rate"
            )
        if self._lasts("constant", len(answers) == 1 and len({group[0].prompt for group in groups}) > 1):
            return (
                f"training has collapsed: the model gave all inputs the same answer {lasting}. Lower the learning rate"
            )
        return None

    def warning(self, tied: float) -> str | None:
        if self._lasts("tied", tied >= 0.85) and not self._warned:
            self._warned = True
            return (
                f"Nearly all groups have had tied rewards for {self._patience} steps, and a tied group teaches nothing."
                " Try a higher temperature, a larger group or a finer reward."
            )
        return None
