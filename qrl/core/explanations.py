"""What a rewrite's reader is told about it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """Why a term is in a rewrite."""

    term: str
    concept: str
    """What it stands for in the input."""
    source: str
    """Where it came from."""


@dataclass(frozen=True)
class Explanation:
    """An account of one rewrite."""

    sources: Sequence[Source] = ()
    notes: Sequence[str] = ()
    """What a person should check."""
    fault: str | None = None
    """Why the rewrite must not be used, as when a language model has left out an essential concept."""
