"""Choosing the device, the precision and the batch limits."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from qrl.core.errors import UserError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    """For computing. Trained weights and optimiser state are always kept in fp32."""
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
    """CUDA if it is there; bf16 only where the hardware has instructions for it."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    cuda = device.startswith("cuda")
    if cuda and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise UserError(f"the device is {device}, but torch sees {torch.cuda.device_count()} GPUs")
    if precision == "auto":
        if cuda:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
        precision = "bf16" if native else "fp32"
    if not cuda:
        _keep_freed_memory()
    return Hardware(
        device=torch.device(device),
        dtype=torch.bfloat16 if precision == "bf16" else torch.float32,
        micro_batch_tokens=micro_batch_tokens or (4096 if cuda else 768),
        decode_rows=decode_rows or 256,
        gradient_checkpointing=gradient_checkpointing,
    )


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting the next one in takes a sixth of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, fast_bins = -1, -3, 1
        # Fast bins would hold small scraps between freed tensors, which then could not merge and be reused.
        for setting, value in ((trim_threshold, 2**30), (mmap_threshold, 2**30), (fast_bins, 0)):
            ctypes.CDLL(None).mallopt(setting, value)
