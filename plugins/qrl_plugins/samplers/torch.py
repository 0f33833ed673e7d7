"""The default sampler, which runs the model in this process."""

import os

from qrl.api import Complete, Lengths, Sampler, Sampling
from qrl_plugins.trainers.torch_options import TorchOptions


class TorchSampler(Sampler, TorchOptions):
    """Generates in this process, computing what prompts have in common only once."""

    name = "torch"
    changeable_on_resume = ("micro_batch_tokens", "decode_rows", "chunk")

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        from qrl.rl import keep_freed_memory, open_sampler

        hardware = self.hardware()
        # This affects the whole process, so the `qrl` program asks for it, and another program only if it chooses to.
        if hardware.device.type == "cpu" and os.environ.get("QRL_KEEP_FREED_MEMORY") == "1":
            keep_freed_memory()
        return open_sampler(model, lengths, sampling, hardware)
