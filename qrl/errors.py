"""Errors that reach the user as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A recipe, file or argument is wrong. The command line exits with 2."""


class TrainingError(Exception):
    """Training cannot go on. The command line exits with 1, and the last checkpoint stays whole."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Name the valid choice nearest to `name`, and list them all when there are few."""
    choices = sorted(valid)
    listed = f"choose from {', '.join(choices)}" if len(choices) <= 25 else ""
    nearest = get_close_matches(name, choices, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?" + (f" ({listed})" if listed and len(choices) > 1 else "")
    return listed if choices else "there are none to choose from"
