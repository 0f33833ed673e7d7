"""Languages define what a rewrite is, whichever generator or policy made it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from qrl.core.types import FormatError, Record, Rewrite
from qrl.hooks.base import Plugin


class Language(Plugin):
    """A type of rewrite, such as free text or a Boolean query. A generator names the one that it writes.

    A language that no plugin defines behaves as this class does.
    """

    kind = "language"
    json_key: ClassVar[str] = "query"
    """The key that holds a rewrite in JSON Lines files."""
    feedback_suggester: ClassVar[str | None] = None
    """The suggester that fills a prompt's `{feedback}` when the recipe names none."""

    def from_json(self, value: object) -> Rewrite:
        """Read a rewrite from a user's JSON Lines file. Raises ValueError with a description of what was expected."""
        if not isinstance(value, str):
            raise ValueError("text")
        return value

    def join(self, parts: Sequence[str]) -> Rewrite:
        """The rewrite that searches for all of `parts`, each of which is a candidate's text."""
        return " ".join(parts)

    def show(self, rewrite: Rewrite) -> str:
        """The rewrite as one line for a person to read."""
        return rewrite if isinstance(rewrite, str) else ", ".join(rewrite)

    def statistics(self, rewrites: Iterable[Rewrite]) -> Mapping[str, float]:
        """Figures about a side's rewrites, which are logged after each stage."""
        return {}

    def service_links(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        """The `query`, `link` and `notes` for each public service that can run the rewrite, or why none can."""
        return {}
