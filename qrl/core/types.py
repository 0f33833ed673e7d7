"""The vocabulary that the engine and the plugins share."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SideName = Literal["query", "item"]
"""The `query` side rewrites queries, and the `item` side rewrites what they search for."""

Rewrite = str | tuple[str, ...]
"""A query in some search language, or a set of keywords."""

Judgments = Mapping[str, Mapping[str, float]]
"""Query id to item id to grade. Only relevant pairs are listed, so every grade is positive."""

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def normalize(text: str) -> str:
    """NFKC, case folding and collapsed white space. Queries that are equal in this form are one query."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.casefold().split())


@dataclass(frozen=True, slots=True)
class Record:
    """A query or an item."""

    id: str
    text: str
    """Its own text: what the user typed, or the item's title."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """What a prompt may show and a backend may index."""
    date: str | None = None
    """`YYYY`, `YYYY-MM` or `YYYY-MM-DD`: when an item appeared, or the last day that a query may see."""
    weight: float = 1.0
    """How much a query matters, such as its traffic."""
    answers: tuple[str, ...] = ()
    """Strings that a passage which answers the query holds."""
    excluded: tuple[str, ...] = ()
    """The ids of items that are removed from this query's hits, such as the query's own copy in the corpus."""


@dataclass(frozen=True, slots=True)
class Queries:
    """A dataset's queries. The engine cuts the validation split from `train`."""

    train: Sequence[Record]
    eval: Sequence[Record]
    judgments: Judgments
    irrelevant: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The items that were judged for each query and found wanting."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """Message to count, such as `{"duplicates are skipped": 3}`. `qrl check` prints the count, then the message."""
    sources: Sequence[str] = ()
    """Sentences that say which file, column and grades were taken for what, and what was left unused."""


@dataclass(frozen=True, slots=True)
class Corpus:
    """What a backend searches: records, read only when needed, with their frozen rewrites."""

    read: Callable[[], Iterable[Record]]
    fingerprint: Callable[[], str]
    """A hash of the records' content, to key an index or a cache."""
    rewrites: Mapping[str, Rewrite] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Prompt:
    """A chat whose last message is a template. It stays apart from its fields so that only they are ever shortened."""

    template: str
    fields: Mapping[str, str]
    history: tuple[tuple[str, str], ...] = ()
    """Earlier (role, text) turns."""
    thinking: bool = False

    def messages(self) -> list[dict[str, str]]:
        turns = (*self.history, ("user", fill(self.template, self.fields)))
        return [{"role": role, "content": text} for role, text in turns]


def fill(template: str, fields: Mapping[str, str]) -> str:
    """Replace each `{name}`. Other braces, and braces inside the fields, stay as they are."""
    return PLACEHOLDER.sub(lambda match: fields.get(match[1], ""), template)


class Truncated(str):
    """A completion that reached the token limit, so that its last word may be cut off."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class FormatError:
    """A completion holds no usable rewrite. This is the model's fault, and it is penalised."""

    reason: str


@dataclass(frozen=True, slots=True)
class Unscorable:
    """A service failed. There is no penalty, no cache entry and no share in the group's baseline."""

    reason: str


class Request(NamedTuple):
    """One search: a rewrite, and the record that it stands for."""

    record: Record
    rewrite: Rewrite


class Hits:
    """What one search found: the fetched `ids`, best first, out of `total` matches."""

    rejected: str | None = None
    """Why the engine refused the query, which then counts as having found nothing."""

    def __init__(
        self,
        ids: Sequence[str] = (),
        total: int | None = None,
        rejected: str | None = None,
        notes: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._ids, self.rejected, self._notes = ids, rejected, notes
        self.total = len(ids) if total is None else total

    @property
    def notes(self) -> Sequence[str]:
        """What the engine made of the query, for a person to read."""
        return getattr(self, "_notes", tuple)()

    @property
    def ids(self) -> Sequence[str]:
        return self._ids

    @property
    def members(self) -> Collection[str]:
        """The fetched ids in any order. A backend may answer this without ranking them."""
        return self.ids

    def count(self, wanted: Mapping[str, object]) -> int:
        """How many of the fetched ids are keys of `wanted`."""
        return len(wanted.keys() & self.members)


class Sample(NamedTuple):
    """What a reward sees of one well-formed completion."""

    record: Record
    rewrite: Rewrite
    hits: Hits
    relevant: Mapping[str, float]
    """The grades of what this record should find: items for a query, training queries for an item."""
    lookup: Callable[[], Mapping[str, Record]] = dict

    def top(self, k: int) -> list[Record]:
        """The first hits with their text. The corpus is read into memory for it, and an id that it lacks has none."""
        records = self.lookup()
        return [records.get(key) or Record(key, "") for key in self.hits.ids[:k]]


@dataclass(slots=True)
class Score:
    """A reward with named parts, each of which is logged."""

    value: float
    parts: dict[str, float] = field(default_factory=dict)
    format_error: str | None = None


Outcome = Score | Unscorable
Search = Callable[[Sequence[Request]], Sequence[Hits | Unscorable]]
RewardFn = Callable[[Sequence[Sample]], Sequence[float | Score | Unscorable]]
Feedback = Callable[[Mapping[str, Rewrite]], Callable[[Record], str]]
"""The items' rewrites, to what writes a query's `feedback` field."""
Complete = Callable[[Sequence[Prompt], Sequence[int]], list[str]]
"""Prompts, and a seed for each, to one completion each."""


@dataclass(frozen=True, slots=True)
class Event:
    """Progress within one phase of a run, as observers receive it."""

    phase: Literal["sft", "rl", "validation", "stage", "rewrite", "read", "note"]
    stage: int = 0
    side: str = ""
    step: int = 0
    total: int = 0
    metrics: Mapping[str, float] = field(default_factory=dict)
    text: str = ""
    """A sample rewrite, or the note."""
