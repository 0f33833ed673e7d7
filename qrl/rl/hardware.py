"""Choosing the device, the precision and the batch limits."""

import gc
from dataclasses import dataclass

import torch

from qrl.core.errors import UserError


@dataclass(frozen=True)
class Hardware:
    """Where a model runs, and how much it computes at once."""

    device: torch.device
    dtype: torch.dtype
    """The precision of computing. Trained weights and optimiser state are always kept in fp32."""
    micro_batch_tokens: int
    decode_rows: int
    gradient_checkpointing: bool

    def __str__(self) -> str:
        return f"{self.device} in {str(self.dtype).removeprefix('torch.')}"


def choose_hardware(
    device: str = "auto",
    precision: str = "auto",
    micro_batch_tokens: int | None = None,
    decode_rows: int | None = None,
    gradient_checkpointing: bool = False,
) -> Hardware:
    """Resolve `auto` to CUDA if there is a GPU, and to bf16 only where the hardware has instructions for it.

    Apple's MPS has never been tested, so it is used only if it is named.
    """
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    cuda = device.startswith("cuda")
    if cuda and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise UserError(f"the device is {device}, but torch sees {torch.cuda.device_count()} GPUs")
    if device == "mps" and not torch.backends.mps.is_available():
        raise UserError("the device is mps, but torch sees no Apple GPU")
    if cuda:
        # cuDNN's attention builds a plan for each new shape, and hardly any two batches have the same one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    if precision == "auto":
        if cuda:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            flags = ("avx512_bf16", "amx_bf16")
            native = device == "cpu" and any(torch.cpu.get_capabilities().get(flag) for flag in flags)
        precision = "bf16" if native else "fp32"
    return Hardware(
        device=torch.device(device),
        dtype=torch.bfloat16 if precision == "bf16" else torch.float32,
        micro_batch_tokens=micro_batch_tokens or (768 if device == "cpu" else 4096),
        decode_rows=decode_rows or 256,
        gradient_checkpointing=gradient_checkpointing,
    )


def release_memory() -> None:
    """Free the models that are no longer in use, and hand a GPU's cached memory back for other processes to take."""
    gc.collect()
    torch.cuda.empty_cache()
