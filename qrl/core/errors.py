"""Errors that reach the user as a message, without a traceback."""

import logging
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(Exception):
    """A recipe, file or argument is wrong. The command line exits with 2."""


class TrainingError(Exception):
    """Training cannot go on. The command line exits with 1, and the last checkpoint stays whole."""


class Outage(TrainingError):
    """A service gave no usable answer, however often it was asked."""


def warn(message: str) -> None:
    """Tell the user of something that does not stop the work, such as a file that was not read.

    The message goes to the `qrl` logger. The command line prints each distinct one once, on standard error.
    """
    logging.getLogger("qrl").warning("%s", message)


@contextmanager
def blaming(kind: str, name: str) -> Iterator[None]:
    """Name the plugin, and the line, that an unexpected exception came from."""
    try:
        yield
    except (UserError, TrainingError):
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({last.filename}:{last.lineno})"
        raise TrainingError(f"the {kind} '{name}' raised {cause}") from error


def missing_extra(extra: str, user: str) -> UserError:
    return UserError(f"{user} needs the {extra} extra. In qrl's folder, run: pip install '.[{extra}]'")


def suggest(name: str, valid: Iterable[str]) -> str:
    """Name the valid choice nearest to `name`, and list them all when there are few."""
    choices = sorted(valid)
    listed = f"choose from {', '.join(choices)}" if len(choices) <= 25 else ""
    nearest = get_close_matches(name, choices, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?" + (f" ({listed})" if listed and len(choices) > 1 else "")
    return listed if choices else "there are none to choose from"
