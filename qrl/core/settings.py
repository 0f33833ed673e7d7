"""How to sample and how to learn, whichever trainer or sampler does the work."""

import math
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from qrl.core.options import Options, invalid


class Sampling(Options):
    """Decoding outside RL. A checkpoint's own generation settings are never used."""

    temperature: NonNegativeFloat = 0.0
    """0 is greedy. Otherwise each input has its own seed."""
    top_p: float = Field(1.0, gt=0, le=1)
    top_k: PositiveInt | None = None


class Lengths(Options):
    """Token limits of a prompt and of its completion."""

    max_prompt_tokens: PositiveInt = 512
    """Longer prompts have their fields shortened, never their template."""
    max_new_tokens: PositiveInt = 64


class Lora(Options):
    """Train low-rank adapters. They are merged into the weights at the end of each stage."""

    rank: PositiveInt = 16
    alpha: PositiveFloat = 32
    modules: list[str] | None = None
    """Names of the layers to adapt. By default, every linear layer but the head."""


class Training(Options):
    """One RL stage."""

    algorithm: Literal["grpo", "ppo"] = "grpo"
    epochs: PositiveFloat = 1
    """Passes over the side's training inputs."""
    steps: NonNegativeInt | None = None
    """A budget of steps, in place of `epochs`."""
    max_epochs: PositiveFloat | None = None
    """A limit on the passes, which cuts the budget short where there are few inputs."""
    batch_size: PositiveInt = 8
    """Inputs per step."""
    group_size: PositiveInt = 8
    """Samples per input."""
    mini_batch_size: PositiveInt | None = None
    """Inputs per update. By default the whole batch, which is fully on-policy."""
    passes: PositiveInt = 1
    """Passes over each batch of rollouts."""
    learning_rate: PositiveFloat = 2e-5
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: PositiveFloat = 1.0
    temperature: PositiveFloat = 1.0
    """Rollouts sample the whole distribution at this temperature."""
    clip: PositiveFloat = 0.2
    kl: NonNegativeFloat = 0.0
    """Weight of the KL to the model that the stage began with."""
    scale_advantages: bool = True
    """GRPO: divide by the group's standard deviation. PPO: whiten over the batch."""
    critic_learning_rate: PositiveFloat = 1e-4
    value_clip: PositiveFloat = 0.5
    gamma: float = Field(1.0, ge=0, le=1)
    gae_lambda: float = Field(1.0, ge=0, le=1)
    lora: Lora | None = None
    """Applies to the warm start too."""
    validate_every: PositiveInt | None = None
    """Steps between validations. By default 25 for queries; items, which must all be rewritten, only at the end."""
    patience: PositiveInt = 20
    """Stop after this many steps in a row in which nearly every sample is malformed, or none can be scored."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.algorithm == "grpo" and self.group_size < 2:
            raise invalid("GRPO compares the samples of an input, so it needs at least 2, not 1", "group_size")
        if (self.mini_batch_size or 0) > self.batch_size:
            raise invalid(f"{self.mini_batch_size} is more than batch_size, {self.batch_size}", "mini_batch_size")
        return self

    def total_steps(self, inputs: int) -> int:
        batches = math.ceil(inputs / self.batch_size)
        budget = math.ceil(self.epochs * batches) if self.steps is None else self.steps
        return min(budget, math.ceil(self.max_epochs * batches)) if self.max_epochs else budget
