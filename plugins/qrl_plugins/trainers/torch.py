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
    """Recompute activations in the backward pass: less memory, about a third more time."""
    checkpoint_seconds: NonNegativeFloat = 55
    """The most work that a crash may lose. 0 saves every step."""

    def fit(self, job: SftJob) -> None:
        from qrl.rl import fine_tune

        self._run(fine_tune, job)

    def train(self, job: RlJob) -> None:
        from qrl.rl import reinforce

        self._run(reinforce, job)

    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        from qrl.rl import estimate

        return estimate(model, prompts, lengths, training, self.hardware(self.gradient_checkpointing))

    def _run(self, work: Callable[..., None], job: SftJob | RlJob) -> None:
        work(job, self.hardware(self.gradient_checkpointing), self.checkpoint_seconds)
        if self.gradient_checkpointing or (job.lora if isinstance(job, SftJob) else job.training.lora):
            gc.collect()  # Both tie the model into reference cycles, and it must go before the next one loads.
