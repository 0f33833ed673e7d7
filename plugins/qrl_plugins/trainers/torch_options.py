"""The options that the torch trainer and the torch sampler share."""

from dataclasses import replace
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
    """Tokens per forward pass: by default the most that fit, up to 768 on a CPU and 8,192 on CUDA."""
    decode_rows: PositiveInt | None = None
    """Completions sampled at once: by default the most that fit, up to 256 on a CPU and 2,048 on CUDA."""

    def hardware(self, gradient_checkpointing: bool | None = False) -> "Hardware":
        """The limits that are left unset are adjustable."""
        from qrl.rl import choose_hardware

        tokens, rows = self.micro_batch_tokens, self.decode_rows
        hardware = choose_hardware(self.device, self.precision, tokens, rows, bool(gradient_checkpointing))
        limits = {"micro_batch_tokens": tokens, "decode_rows": rows, "gradient_checkpointing": gradient_checkpointing}
        return replace(hardware, adjustable=frozenset(name for name, value in limits.items() if value is None))
