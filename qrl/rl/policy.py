"""The interface between the RL loop and the policy that it trains.

A policy draws a group of samples for each input, and a sample is a sequence of actions, such as the tokens of a
completion. Samples are numbered group by group, and `rows` always means an array of those numbers. A tensor with a
value for each action holds the samples' actions end to end, without padding.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from qrl.core.errors import UserError


@dataclass(frozen=True)
class Rollouts:
    """The samples of one step. A policy subclasses this to carry its actions and to describe them."""

    format_advice: ClassVar[str] = "Use a warm start or lower the learning rate"
    """What the user is told to do when every sample is malformed."""

    ids: Sequence[str]
    """The input of each group."""
    group_size: int
    lengths: np.ndarray
    """The number of actions of each sample, which may be 0."""
    logprobs: Tensor
    """The log-probability that the sampler gave each action, in fp32 on the CPU and without a gradient."""

    @cached_property
    def ends(self) -> np.ndarray:
        """For each sample, the position just after its last action."""
        return np.cumsum(self.lengths)

    def positions(self, rows: np.ndarray) -> Tensor:
        """The positions of these samples' actions among all of the step's actions."""
        lengths = self.lengths[rows]
        positions = np.repeat(self.ends[rows] - np.cumsum(lengths), lengths)
        return torch.from_numpy(positions + np.arange(len(positions)))

    def select(self, values: Tensor, rows: np.ndarray) -> Tensor:
        """Given a value for every action of the step, returns those of the samples in `rows`."""
        if len(rows) and (np.diff(rows) == 1).all():
            return values[self.ends[rows[0]] - self.lengths[rows[0]] : self.ends[rows[-1]]]
        return values.index_select(0, self.positions(rows).to(values.device))

    def metrics(self) -> dict[str, float]:
        """The policy's own figures for the step's log, such as token counts."""
        return {}

    def collapse(self) -> str | None:
        """A clause that says how these samples show a collapsed policy, if they do. Training stops if that lasts."""
        return None

    def example(self, row: int) -> str:
        """The first input and a rewrite of it, for the progress display. `row` is its best-rewarded sample."""
        return ""


class Trainable[R: Rollouts](ABC):
    """What a policy and its critic have in common: parameters to train, and a limit on what is computed at once.

    The learner never passes an empty `rows`, or a sample that has no actions.
    """

    @abstractmethod
    def parameters(self) -> Mapping[str, nn.Parameter]:
        """The parameters to train, by the names under which they are checkpointed."""

    def weights(self) -> Mapping[str, Tensor]:
        """The fp32 tensors that the optimiser updates in place. Override this if `parameters` have less precision."""
        return {name: parameter.data for name, parameter in self.parameters().items()}

    def micro_batches(self, rollouts: R, rows: np.ndarray) -> Iterable[np.ndarray]:
        """Divide `rows`, in any order, into parts that each fit in memory."""
        return [rows]


class Critic[R: Rollouts](Trainable[R]):
    """PPO's estimate of the reward that is still to come."""

    @abstractmethod
    def values(self, rollouts: R, rows: np.ndarray) -> Tensor:
        """The value before each action of the samples in `rows`, with its gradient."""


class Policy[R: Rollouts](Trainable[R]):
    """What the RL loop trains. It starts a stage with the weights that it was built with."""

    @abstractmethod
    def sample(self, ids: Sequence[str], seeds: Sequence[int], group_size: int) -> R:
        """Draw `group_size` samples for each input.

        A resumed run is exact only if the samples depend on nothing but the weights and these seeds, one per input.
        """

    @abstractmethod
    def logprobs(self, rollouts: R, rows: np.ndarray) -> Tensor:
        """The log-probability of each action of the samples in `rows`, under the current weights, with its gradient."""

    @abstractmethod
    def save(self, weights: Mapping[str, Tensor], out: Path) -> None:
        """Write the policy with `weights`, which are its current ones or a copy from the step that validated best."""

    def reference(self) -> Callable[[R, np.ndarray], Tensor]:
        """Returns a `logprobs` that keeps to the weights of this moment. It is called once, and only if `kl` is set.

        By default, a copy of the parameters is swapped in for the length of each call.
        """
        parameters = list(self.parameters().values())
        spare = [parameter.data.clone() for parameter in parameters]

        def swap() -> None:
            for index, parameter in enumerate(parameters):
                parameter.data, spare[index] = spare[index], parameter.data

        def logprobs(rollouts: R, rows: np.ndarray) -> Tensor:
            swap()
            try:
                return self.logprobs(rollouts, rows)
            finally:
                swap()

        return logprobs

    def critic(self) -> Critic[R]:
        """Returns a new critic. It is called once, and only for PPO."""
        raise UserError("train.algorithm: PPO needs a critic, and this policy has none; use grpo")
