"""The trainer plugin that runs each stage on verl."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from qrl.api import Estimate, Lengths, Prompt, RlJob, SftJob, Trainer, Training
from qrl_plugins.trainers.verl.config import command
from qrl_plugins.trainers.verl.options import VerlOptions


class Verl(Trainer, VerlOptions):
    """SFT, GRPO and PPO on stock verl: FSDP and vLLM, on one node or on a Ray cluster."""

    name = "verl"
    requires = {"verl": "verl"}
    changeable_on_resume = ("ray_address", "host", "micro_batch_tokens", "gradient_checkpointing", "save_every")

    def fit(self, job: SftJob) -> None:
        from qrl_plugins.trainers.verl.stages import run_job

        run_job(job, self)

    def train(self, job: RlJob) -> None:
        from qrl_plugins.trainers.verl.stages import run_job

        run_job(job, self)

    def plan(self, job: RlJob | SftJob) -> str | None:
        return shlex.join(command(job, self, check=True)) if job.steps() else None

    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        """Estimate for one device like this machine's, then divide the memory and the work among the ranks."""
        from qrl.rl import choose_hardware, estimate

        hardware = choose_hardware(gradient_checkpointing=self.gradient_checkpointing)
        single, ranks = estimate(model, prompts, lengths, training, hardware), self.ranks()
        speed, name = single.tokens_per_second * ranks, f"{ranks} ranks, each like this machine's {single.hardware}"
        return replace(single, memory=single.memory // ranks, tokens_per_second=speed, hardware=name)
