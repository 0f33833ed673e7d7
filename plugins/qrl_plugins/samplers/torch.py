"""The default sampler, which runs the model in this process."""

from qrl.api import Complete, Lengths, Sampler, Sampling
from qrl_plugins.trainers.torch_options import TorchOptions


class TorchSampler(Sampler, TorchOptions):
    """Generates in this process, computing what prompts have in common only once."""

    name = "torch"
    changeable_on_resume = ("micro_batch_tokens", "decode_rows", "chunk")

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        from qrl.rl import open_sampler

        return open_sampler(model, lengths, sampling, self.hardware())
