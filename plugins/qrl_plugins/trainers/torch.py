"""The default trainer, which trains a language model in this process."""

import gc
from collections.abc import Callable, Sequence

from pydantic import NonNegativeFloat

from qrl.api import Estimate, Lengths, Prompt, RlJob, SftJob, Trainer, Training
from qrl_plugins.trainers.torch_options import TorchOptions


class TorchTrainer(Trainer, TorchOptions):
    """SFT, GRPO and PPO on a CPU or one GPU."""

    name = "torch"
    changeable_on_resume = ("micro_batch_tokens", "decode_rows", "gradient_checkpointing", "checkpoint_seconds")

    gradient_checkpointing: bool = False
    """Recompute activations in the backward pass, which saves memory and takes about a third more time."""
    checkpoint_seconds: NonNegativeFloat = 55
    """The time between checkpoints, which is the most work that a crash can lose. With 0, every step is saved."""

    def fit(self, job: SftJob) -> None:
        from qrl.rl import fine_tune

        self._run(fine_tune, job)

    def train(self, job: RlJob) -> None:
        from qrl.rl import reinforce_lm

        self._run(reinforce_lm, job)

    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        from qrl.rl import estimate

        return estimate(model, prompts, lengths, training, self.hardware(self.gradient_checkpointing))

    def _run(self, work: Callable[..., None], job: SftJob | RlJob) -> None:
        from qrl.rl import keep_freed_memory

        hardware = self.hardware(self.gradient_checkpointing)
        if hardware.device.type == "cpu":
            keep_freed_memory()
        work(job, hardware, self.checkpoint_seconds)
        if self.gradient_checkpointing or (job.lora if isinstance(job, SftJob) else job.training.lora):
            gc.collect()  # Either puts the model in a reference cycle, and it must be freed before the next one loads.
