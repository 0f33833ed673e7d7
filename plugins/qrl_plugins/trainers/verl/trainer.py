"""The trainer plugin that runs each stage on verl."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace

from qrl.api import Estimate, Lengths, Prompt, RlJob, SftJob, Trainer, Training, UserError
from qrl_plugins.trainers.verl.config import command
from qrl_plugins.trainers.verl.machines import require_machines
from qrl_plugins.trainers.verl.options import VerlOptions


class Verl(Trainer, VerlOptions):
    """SFT, GRPO and PPO on stock verl: FSDP and vLLM, on one node or on a Ray cluster."""

    name = "verl"
    requires = {"verl": "verl"}
    changeable_on_resume = (
        "ray_address",
        "host",
        "gpu_memory_gb",
        "micro_batch_tokens",
        "gradient_checkpointing",
        "save_every",
    )

    def require_installed(self) -> None:
        """Also refuse a Python or a machine that verl cannot run on."""
        if (python := sys.version_info[:2]) != (3, 12):
            raise UserError(
                f"the trainer 'verl' needs Python 3.12, and this is {python[0]}.{python[1]}."
                " In a Python 3.12 environment, in qrl's folder, run: pip install '.[verl]'"
            )
        super().require_installed()
        require_machines(self)

    def fit(self, job: SftJob) -> None:
        from qrl_plugins.trainers.verl.stages import run_job

        run_job(job, self)

    def train(self, job: RlJob) -> None:
        from qrl_plugins.trainers.verl.stages import run_job

        run_job(job, self)

    def plan(self, job: RlJob | SftJob) -> str | None:
        return shlex.join(command(job, self, check=True)) if job.steps() else None

    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        """The memory is that of each GPU. The speed is that of one device like this machine's, times the ranks."""
        from qrl.rl import Chat, choose_hardware, estimate
        from qrl_plugins.trainers.verl.memory import GpuBudget, gpu_memory

        single, ranks = estimate(model, prompts, lengths, training, choose_hardware()), self.ranks()
        chat = Chat(model, lengths)
        budget = GpuBudget(model, chat, [len(chat.encode(prompt)) for prompt in prompts], training, self)
        counted = budget.footprint
        return replace(
            single,
            memory=budget.peak(),
            available_memory=gpu_memory(self),
            advice=budget.advice(),
            # A checkpoint has the frozen weights too, and the best one's are kept beside it.
            checkpoint_bytes=counted.networks * (4 * counted.parameters + 8 * counted.trained) + single.model_bytes,
            tokens_per_second=single.tokens_per_second * ranks,
            hardware=f"{ranks} ranks, each like this machine's {single.hardware}",
        )
