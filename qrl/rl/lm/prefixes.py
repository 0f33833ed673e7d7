"""What sequences of tokens have in common at their start."""

from collections.abc import Sequence


def shared_length(sequences: Sequence[tuple[int, ...]]) -> int:
    """How many tokens all of them begin with. Only the first and the last in sorted order need to be compared."""
    first, last = min(sequences, default=()), max(sequences, default=())
    return next((at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))
