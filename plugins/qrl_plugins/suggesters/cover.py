"""Choosing, greedily, the few candidates whose hits together are worth most."""

from collections.abc import Callable, Mapping

from pyroaring import AbstractBitMap, FrozenBitMap


def cover(
    offered: Mapping[str, AbstractBitMap], value: Callable[[AbstractBitMap], float], count: int
) -> dict[str, float]:
    """Up to `count` candidates, each adding most to the value of those before it, with its share of their value."""
    covered: AbstractBitMap = FrozenBitMap()
    gains: dict[str, float] = {}
    while offered and len(gains) < count:
        best = max(offered, key=lambda text: value(covered | offered[text]))
        if (gain := value(covered | offered[best]) - value(covered)) <= 0:
            break
        covered, gains[best] = covered | offered[best], gain
    return {text: gain / value(covered) for text, gain in gains.items()}
