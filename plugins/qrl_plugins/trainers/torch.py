"""The default trainer, which trains a language model in this process."""

from collections.abc import Callable, Sequence

from pydantic import NonNegativeFloat

from qrl.api import Estimate, Event, Lengths, Prompt, RlJob, SftJob, Trainer, Training
from qrl_plugins.trainers.torch_options import TorchOptions


class TorchTrainer(Trainer, TorchOptions):
    """SFT, GRPO and PPO on a CPU or one GPU."""

    name = "torch"
    changeable_on_resume = ("micro_batch_tokens", "decode_rows", "gradient_checkpointing", "checkpoint_seconds")

    gradient_checkpointing: bool | None = None
    """Recompute activations in the backward pass, for about a third more time. By default, if memory is short."""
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
        from qrl.rl import fit_job, keep_freed_memory, release_memory

        hardware = self.hardware(self.gradient_checkpointing)
        on_cpu = hardware.device.type == "cpu"
        if on_cpu:
            keep_freed_memory()
        else:
            release_memory()  # A model that nothing uses any more must not count as taken memory.
        hardware = fit_job(job, hardware)
        if not on_cpu and job.steps():
            job.report(Event("note", text=f"Training on {hardware}, with {hardware.describe_limits()}."))
        with hardware.explaining_memory("trainer"):
            work(job, hardware, self.checkpoint_seconds)
        # Checkpointing and LoRA put the model in a reference cycle, and it must be freed before the next one loads.
        lora = job.lora if isinstance(job, SftJob) else job.training.lora
        if not on_cpu or hardware.gradient_checkpointing or lora:
            release_memory()
