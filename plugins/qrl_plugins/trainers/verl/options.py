"""The verl trainer's options in a recipe."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, JsonValue, PositiveFloat, PositiveInt

from qrl.api import Options


class VerlOptions(Options):
    """Where verl runs, and the settings that are passed through to it."""

    gpus: PositiveInt | None = None
    """The number of GPUs on each node. By default, as many as this machine has."""
    gpu_memory_gb: PositiveFloat | None = None
    """The size of each GPU. By default, that of this machine's first, or 80 if it has none."""
    nodes: PositiveInt = 1
    ray_address: str | None = None
    """An existing Ray cluster, as `auto` or HOST:PORT. Its nodes need qrl, and the run folder at the same path."""
    host: str | None = None
    """The address at which that cluster's nodes reach this machine. By default, its host name."""
    micro_batch_tokens: PositiveInt = 8192
    """Tokens per forward pass on each GPU."""
    gradient_checkpointing: bool = True
    save_every: PositiveInt = 25
    """Steps between checkpoints, in a stage that does not validate. A warm start saves at most four times."""
    overrides: dict[str, JsonValue] = Field({})
    """Keys of verl's `main_ppo`, as on its command line. A key that it lacks begins with +."""
    sft_overrides: dict[str, JsonValue] = Field({})
    """Keys of verl's SFT trainer, in the same form."""

    def local_gpus(self) -> int:
        import torch

        return self.gpus or torch.cuda.device_count() or 1

    def ranks(self) -> int:
        return self.nodes * self.local_gpus()

    def flat_overrides(self) -> dict[str, Any]:
        return dict(flatten(self.overrides))

    def override(self, key: str, default: Any = None) -> Any:
        """The value that `overrides` gives one of `main_ppo`'s keys."""
        return {name.lstrip("+"): value for name, value in flatten(self.overrides)}.get(key, default)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested mappings, with its dotted key."""
    for key, value in tree.items():
        yield from flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
