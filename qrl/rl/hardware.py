"""Choosing the device, the precision and the batch limits."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import psutil
import torch

from qrl.core.errors import TrainingError, UserError
from qrl.rl.allocator import is_out_of_memory

LIMITS = "limits"
"""The key under which a checkpoint keeps the limits that were chosen for its job."""


@dataclass(frozen=True)
class Hardware:
    """Where a model runs, and how much it computes at once."""

    device: torch.device
    dtype: torch.dtype
    """The precision of computing. Trained weights and optimiser state are always kept in fp32."""
    micro_batch_tokens: int
    decode_rows: int
    gradient_checkpointing: bool
    adjustable: frozenset[str] = frozenset()
    """The names of those of the three limits above that may be chosen to suit the memory."""

    def __str__(self) -> str:
        return f"{self.device} in {str(self.dtype).removeprefix('torch.')}"

    def adjusted(self, limits: Mapping[str, Any]) -> Self:
        """A copy with those of `limits` that are adjustable."""
        return replace(self, **{name: value for name, value in limits.items() if name in self.adjustable})

    def adjustable_limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(self.adjustable)}

    def describe_limits(self) -> str:
        recomputing = " and gradient checkpointing" if self.gradient_checkpointing else ""
        return f"micro_batch_tokens={self.micro_batch_tokens}, decode_rows={self.decode_rows}{recomputing}"

    def available_memory(self) -> int:
        """The bytes that a model could take. A CPU's memory all counts, since other programs can be swapped out."""
        if self.device.type == "cuda":
            cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
            return torch.cuda.mem_get_info(self.device)[0] + cached
        if self.device.type == "mps":
            return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return psutil.virtual_memory().total

    @contextmanager
    def explaining_memory(self, plugin: str) -> Iterator[None]:
        """Turn running out of memory into a message that names the settings of `plugin` which need less."""
        try:
            yield
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            smaller = [f"micro_batch_tokens={max(1, self.micro_batch_tokens // 2)}"]
            smaller += [f"decode_rows={max(1, self.decode_rows // 2)}"]
            if plugin == "trainer" and not self.gradient_checkpointing:
                smaller += ["gradient_checkpointing=true"]
            raise TrainingError(
                f"{self.device} ran out of memory. Stop other programs that use it, or run the same command with "
                + " ".join(f"{plugin}.{setting}" for setting in smaller)
            ) from error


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
