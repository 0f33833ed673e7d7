"""The options that the torch trainer and the torch sampler share."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from qrl.api import Options

if TYPE_CHECKING:
    from qrl.rl import Hardware


class TorchOptions(Options):
    """The device, the precision and the limits on memory."""

    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`auto` takes CUDA if there is a GPU, and else the CPU. Apple's `mps` is untested."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` takes bf16 where the hardware has instructions for it."""
    micro_batch_tokens: PositiveInt | None = None
    """Tokens per forward pass: by default 768 on a CPU and 4,096 on a GPU. It bounds memory, whatever the batch."""
    decode_rows: PositiveInt = 256
    """How many completions are sampled at once."""

    def hardware(self, gradient_checkpointing: bool = False) -> "Hardware":
        from qrl.rl import choose_hardware

        return choose_hardware(
            self.device, self.precision, self.micro_batch_tokens, self.decode_rows, gradient_checkpointing
        )
