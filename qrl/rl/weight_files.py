"""Clear errors for files of weights that cannot be written or read. This module does not import torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from qrl.core.errors import TrainingError, UserError
from qrl.io.writing import atomic
from qrl.rl.allocator import is_out_of_memory


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Yield a scratch path for weights, which becomes `path` once it is whole.

    torch and safetensors each have their own exception for a full disk, and all become one message.
    """
    try:
        with atomic(path) as scratch:
            yield scratch
    except (OSError, RuntimeError, SafetensorError) as error:
        message = f"cannot write {path} ({error}). Is the disk full? The same command goes on from the last checkpoint"
        raise TrainingError(message) from error


@contextmanager
def reading(path: Path, advice: str) -> Iterator[None]:
    """Report a failure to load the weights at `path` by the file's name, followed by `advice`.

    A damaged or foreign file makes the loaders raise almost any exception, so all but a lack of memory are caught.
    """
    try:
        yield
    except UserError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"cannot read {path}: {error.strerror or 'there is no such file'}") from error
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise UserError(f"{path} is damaged, or was written for something else. {advice}") from error
