"""Languages define what a rewrite is, whichever generator or policy made it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from qrl.core.lines import Line
from qrl.core.types import FormatError, Record, Rewrite, SideName, normalize
from qrl.hooks.base import Plugin


class Language(Plugin):
    """A type of rewrite, such as free text or a Boolean query. A generator names the one that it writes.

    A language that no plugin defines behaves as this class does.
    """

    kind = "language"
    json_key: ClassVar[str] = "query"
    """The key that holds a rewrite in JSON Lines files."""
    subset_of: ClassVar[str | None] = None
    """Another language that every rewrite is also in, so that its backends and rewards can be used."""
    feedback_suggester: ClassVar[str | None] = None
    """The suggester that fills a prompt's `{feedback}` when the recipe names none."""

    weighted: ClassVar[bool] = False
    """Whether each part of a rewrite has a weight, from 0.01 to 1 in hundredths. If not, a part is in or out."""
    selector_suggesters: ClassVar[Mapping[SideName, Sequence[str]]] = {}
    """The suggesters of a selector on each side, when the recipe names none."""
    unjudged_suggesters: ClassVar[Mapping[SideName, Sequence[str]]] = {}
    """Those that replace them if the side's rewards can do without judgments, so that the data may have none."""

    def from_json(self, value: object) -> Rewrite:
        """Read a rewrite from a user's JSON Lines file. Raises ValueError with a description of what was expected."""
        if not isinstance(value, str):
            raise ValueError("text")
        return value

    def join(self, parts: Sequence[str]) -> Rewrite:
        """The rewrite that searches for all of `parts`, each of which is a candidate's text."""
        return " ".join(parts)

    def compose(self, parts: Sequence[str], weights: Sequence[float]) -> Rewrite:
        """The rewrite that has each part with its weight, and leaves out those with the weight 0."""
        return self.join([part for part, weight in zip(parts, weights, strict=True) if weight])

    def as_parts(self, candidate: str) -> Sequence[str]:
        """A suggester's text as parts that `compose` can take. Each word has a weight of its own, if any has."""
        return normalize(candidate).replace("^", " ").split() if self.weighted else [candidate]

    def part_key(self, part: str) -> str:
        """Candidates with the same key search for the same thing, and are merged. An empty key drops a candidate."""
        return normalize(part)

    def in_training(self, part: str) -> str:
        """A part as it is searched while a selector trains, without whatever it must not learn from."""
        return part

    def show(self, rewrite: Rewrite) -> str:
        """The rewrite as one line for a person to read."""
        return rewrite if isinstance(rewrite, str) else ", ".join(rewrite)

    def lines(self, rewrite: Rewrite) -> Sequence[Line]:
        """The rewrite as numbered lines, the last of which is the whole search. One that cannot be read is one line."""
        return [Line(1, self.show(rewrite), rewrite)]

    def statistics(self, rewrites: Iterable[Rewrite]) -> Mapping[str, float]:
        """Figures about a side's rewrites, which are logged after each stage."""
        return {}

    def search_params(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any]:
        """The parameters with which an exported search template runs a query's rewrite."""
        return {}

    def service_links(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        """The `query`, `link` and `notes` for each public service that can run the rewrite, or why none can."""
        return {}
