"""The data types that the engine and the plugins share."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

SideName = Literal["query", "item"]
"""The `query` side rewrites queries, and the `item` side rewrites the items that they search."""

Rewrite = str | tuple[str, ...]
"""What a policy makes of an input. Its `Language` decides whether it is one text or a tuple of parts."""

Rewrites = Mapping[str, Rewrite]
"""Record id to rewrite."""

Judgments = Mapping[str, Mapping[str, float]]
"""Query id to item id to relevance grade. Only relevant pairs are listed, so every grade is positive."""

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def normalize(text: str) -> str:
    """Apply NFKC and case folding, and collapse white space. Queries with the same result count as one query."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.casefold().split())


@dataclass(frozen=True, slots=True)
class Record:
    """A query or an item."""

    id: str
    text: str
    """What the user typed, or the item's title."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Named texts that a prompt may show and a backend may index."""
    date: str | None = None
    """`YYYY`, `YYYY-MM` or `YYYY-MM-DD`: when an item appeared, or the last day that a query may see."""
    weight: float = 1.0
    """How much a query matters, such as its traffic."""
    answers: tuple[str, ...] = ()
    """For question answering: a passage that contains one of these strings answers the query."""
    excluded: tuple[str, ...] = ()
    """The ids of items that are removed from this query's hits, such as the query's own copy in the corpus."""
    in_training: bool = False
    """For an item: its suggesters must not use the judgments of `FitJob.rewarding`, since those will reward it."""

    def content(self) -> tuple[object, ...]:
        """The record as JSON values, for hashing and for saving."""
        return self.id, self.text, dict(self.fields), self.date, self.weight, self.answers


@dataclass(frozen=True, slots=True)
class Queries:
    """A dataset's queries and judgments. The engine takes the validation split from `train`."""

    train: Sequence[Record]
    eval: Sequence[Record]
    judgments: Judgments
    irrelevant: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each query, the items that were judged not relevant."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """Message to count, such as `{"duplicates are skipped": 3}`. `qrl check` prints the count, then the message."""
    sources: Sequence[str] = ()
    """Sentences that say which file, column and grades were taken for what, and what was left unused."""


PartEntry = tuple[str, Record | None]
"""An id with its record, or with None if the record is deleted. It hides the entries after it that have that id."""


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a corpus, such as a file, that can be read alone and in another process."""

    name: str
    key: str
    """A hash of all that decides its entries."""
    size: int
    """Its length in bytes, by which work is divided."""
    split: Callable[[int], Sequence[Callable[[], Iterable[PartEntry]]]]
    """Given a number, returns at most that many functions that can be pickled. In turn, they read all its entries."""


@dataclass(frozen=True, slots=True)
class Corpus:
    """The records that a backend searches, with their frozen rewrites. They are read only when `read` is called."""

    read: Callable[[], Iterable[Record]]
    fingerprint: Callable[[], str]
    """Returns a hash of the records' content, to key an index or a cache."""
    rewrites: Rewrites = field(default_factory=dict)
    parts: Callable[[], Sequence[Part]] = tuple
    """Returns the same records in parts, if the dataset has them so. An index can then read only those that are new."""
    watch: "Watch" = lambda _: None
    """Takes the progress of reading the parts."""
    indexes: Path | None = None
    """In a bundle, the folder in which `Backend.save_index` left its files. They may be for other rewrites."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """A chat whose last message is a template.

    The fields are kept apart from the template so that a prompt that is too long loses input text, never instructions.
    """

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
    completion: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Unscorable:
    """A service failed. The sample is not penalised or cached, and is left out of its group's baseline."""

    reason: str


class Request(NamedTuple):
    """One search: a rewrite, and the input that it was made from."""

    record: Record
    rewrite: Rewrite


class Hits:
    """The result of one search: the fetched `ids`, best first, out of `total` matches.

    A backend that knows its matches before it has ranked them may subclass this and compute `ids` on demand.
    """

    rejected: str | None = None
    """Why the search engine refused the query, which then counts as having found nothing."""
    scores: Sequence[float] = ()
    """The score of each id, if the backend ranks by one."""
    _notes: Callable[[], Sequence[str]] = tuple

    def __init__(
        self,
        ids: Sequence[str] = (),
        total: int | None = None,
        rejected: str | None = None,
        notes: Callable[[], Sequence[str]] = tuple,
        scores: Sequence[float] = (),
    ) -> None:
        self._ids, self.rejected, self._notes, self.scores = ids, rejected, notes, scores
        self.total = len(ids) if total is None else total

    @property
    def notes(self) -> Sequence[str]:
        """How the search engine interpreted the query, for a person to read."""
        return self._notes()

    @property
    def ids(self) -> Sequence[str]:
        return self._ids

    @property
    def members(self) -> Collection[str]:
        """The fetched ids in any order. A backend may answer this without ranking them."""
        return self.ids

    def positions(self) -> Sequence[int] | None:
        """The members' positions in the corpus in ascending order, if the backend has them cheaper than their ids."""
        return None

    def count(self, wanted: Mapping[str, object]) -> int:
        """How many of the fetched ids are keys of `wanted`."""
        return len(wanted.keys() & self.members)

    def without(self, excluded: Collection[str], k: int | None = None) -> "Hits":
        """The first `k` hits that are not in `excluded`."""
        if not excluded:
            return self
        ids = self.ids  # A subclass may compute them each time.
        ranks = [rank for rank, key in enumerate(ids) if key not in excluded]
        total, ranks = self.total - (len(ids) - len(ranks)), ranks[:k]
        scores = [self.scores[rank] for rank in ranks] if len(self.scores) else ()
        return Hits([ids[rank] for rank in ranks], total, self.rejected, self._notes, scores)


class Candidate(NamedTuple):
    """A word, phrase or clause that a suggester offers for a rewrite."""

    text: str
    score: float = 1.0
    """How strongly the suggester recommends it, from 0 to 1."""
    numbers: Mapping[str, float] = {}
    """Further evidence by name, which a selector learns to use. A prompt shows `hits`."""
    required: bool = False
    """A selector may lower its weight, but never drops it."""
    kind: str = ""
    """Where one suggester offers several kinds, a selector and `guided` learn how far to trust each."""

    @property
    def is_taken(self) -> bool:
        """Whether a rule that follows its suggester takes it."""
        return self.required or self.score >= 0.5


class Group(NamedTuple):
    """Several rewrites of one input that draw on the same candidates, so that they can be scored together."""

    id: str
    parts: Sequence[str]
    """The candidates' texts."""
    weights: "np.ndarray"
    """A row for each rewrite and a column for each part, in float64. A part with the weight 0 is left out."""


class Sample(NamedTuple):
    """What a reward sees of one well-formed rewrite."""

    record: Record
    rewrite: Rewrite
    hits: Hits
    relevant: Mapping[str, float]
    """The grades of what this record should find: items for a query, training queries for an item."""
    lookup: Callable[[], Mapping[str, Record]] = dict

    def top(self, k: int) -> list[Record]:
        """The first `k` hits as records. This reads the corpus into memory; an id that is not in it has no text."""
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
"""An opened backend. If it has a `close` method, the engine calls that when it has finished with it."""

RewardFn = Callable[[Sequence[Sample]], Sequence[float | Score | Unscorable]]
"""Gives a reward to each sample of a batch."""

Suggest = Callable[[Sequence[Record]], Sequence[Sequence[Candidate]]]
"""Gives the candidates for each input, best first."""

RewriteFn = Callable[[Sequence[Record]], Iterable[Rewrite | FormatError]]
"""A loaded policy. It gives a rewrite for each input, and may yield them as they are made."""

Complete = Callable[[Sequence[Prompt], Sequence[int]], list[str]]
"""A loaded language model. Given prompts and a seed for each, it returns one completion for each."""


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
    """A sample rewrite, the title of the work in progress, or the note."""


Watch = Callable[[Event], None]
