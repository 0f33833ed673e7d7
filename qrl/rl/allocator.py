"""Tuning the memory allocator for large tensors, and recognising its failures. This module does not import torch."""

import ctypes
import platform

# These are the numbers of mallopt's parameters, from glibc's malloc.h.
M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = 1, -1, -3


def keep_freed_memory() -> None:
    """Tell glibc to reuse freed memory instead of returning it to the system. Elsewhere this does nothing.

    By default glibc returns each large tensor, and faulting the next one in takes a sixth of a training step on a CPU.
    The setting lasts for the rest of the process, so only training, or a program that owns its process, should ask.
    """
    if platform.libc_ver()[0] == "glibc":
        # Fast bins would hold small scraps between freed tensors, which then could not merge and be reused.
        for parameter, value in ((M_TRIM_THRESHOLD, 2**30), (M_MMAP_THRESHOLD, 2**30), (M_MXFAST, 0)):
            ctypes.CDLL(None).mallopt(parameter, value)


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this only on CUDA. On a CPU and on MPS, the words of a `RuntimeError` tell."""
    signs = ("out of memory", "DefaultCPUAllocator", "ALLOC_FAILED")
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and any(s in str(error) for s in signs))
