"""Reading a user's inputs, rewriting them, and presenting the results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import batched, chain
from typing import Any

from qrl.core.errors import UserError
from qrl.core.explanations import Explanation, Source
from qrl.core.types import FormatError, Record, Rewrite, RewriteFn, SideName
from qrl.hooks.policy import Preferences, SideContext
from qrl.inference.seed_search import Choice, choose, likeliest_first
from qrl.io.cells import as_text
from qrl.io.hashing import digest
from qrl.task.task import Task

LONGEST_INPUT = 20_000
BATCH = 256

Input = str | Mapping[str, str]


@dataclass(frozen=True)
class Result:
    """One input with its rewrite."""

    id: str
    input: str
    rewrite: Rewrite
    fallback: str | None
    """Why the model's output could not be used, in which case `rewrite` is the rule's, or the input as it is."""
    terms: Sequence[str]
    """What to look up in an exported index, if the backend has index terms."""
    services: Mapping[str, Any]
    """The `query`, `link` and `notes` for each public service that can run the rewrite."""
    sources: Sequence[Source] = ()
    """Where each term came from, if the generator has a rule."""
    notes: Sequence[str] = ()
    """What a person should check."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """For weighted terms, the parameters of the exported search template."""


class Rewriter:
    """One side of a recipe. `context` opens its suggesters and `load` its model, when they are first needed."""

    def __init__(
        self, task: Task, side: SideName, context: Callable[[], SideContext], load: Callable[[], RewriteFn]
    ) -> None:
        self.recipe, self.side = task.recipe, side
        self._task, self._context, self._loaded = task, context, cache(load)
        self._settings, self._terms = self.recipe.sides[side], self.recipe.backend.open_terms()

    def rewrite(self, inputs: Iterable[Input]) -> list[Result]:
        """Rewrite a list of inputs, or the rows of a data frame. Each is a text, or its fields by name."""
        if isinstance(inputs, str | bytes | Mapping):
            raise UserError("rewrite takes a list of inputs")
        return self.rewrite_records([self.read(given) for given in _rows(inputs)])

    def read(self, given: Input) -> Record:
        """Check one input, and give it the fields that the run's inputs have."""
        if isinstance(given, Mapping):
            typed: Input = {str(name): as_text(text) for name, text in given.items()}
        elif isinstance(given, Iterable) and not isinstance(given, str):
            raise UserError(f"an input should be a text or a mapping of fields, not a {type(given).__name__}")
        else:
            typed = as_text(given)
        if (size := len(typed if isinstance(typed, str) else "".join(typed.values()))) > LONGEST_INPUT:
            raise UserError(f"an input has {size:,} characters, and the limit is {LONGEST_INPUT:,}")
        record = self.recipe.data.query(typed) if self.side == "query" else _item(typed)
        if not record.text:
            fields = f"; its fields are {', '.join(typed)}" if isinstance(typed, Mapping) and typed else ""
            raise UserError(f"an input is empty{fields}")
        return replace(record, id=digest([record.text, record.fields, record.date])[:12])

    def rewrite_records(self, records: Sequence[Record]) -> list[Result]:
        distinct = {record.id: record for record in records}
        rewrites = dict(zip(distinct, self._loaded()(list(distinct.values())), strict=True)) if distinct else {}
        return [self.result(record, rewrites[record.id]) for record in records]

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        """Rewrite any number of inputs, a batch at a time."""
        return chain.from_iterable(map(self.rewrite_records, batched(records, BATCH)))

    def result(self, record: Record, rewrite: Rewrite | FormatError) -> Result:
        """Present a rewrite. If it cannot be used, the rule's stands in for it, or else the input as it is."""
        if isinstance(presented := self._present(record, rewrite), Result):
            return presented
        if self._settings.generator.has_rule:
            by_rule = self._present(record, self._context().by_rule([record])[0])
            if isinstance(by_rule, Result):
                return replace(by_rule, fallback=presented.reason)
        # An input of only punctuation has no query that a service would accept.
        original = self._settings.generator.unchanged(record, self.side)
        links = self._settings.language.service_links(record, original)
        allowed, terms = self._terms(record, original)
        services = {} if isinstance(links, FormatError) else links
        return Result(
            record.id, record.text, allowed, presented.reason, terms, services, params=self._params(record, allowed)
        )

    def fit_to_seeds(self, record: Record, seeds: Sequence[str], max_hits: int | None) -> tuple[Result, Choice]:
        """Of the rewrites that it could make, the one that finds most `seeds` in at most `max_hits` hits."""
        if not self._settings.generator.has_rule:
            raise UserError("--seeds and --max-hits choose among strategies, so they need the generator 'blocks'")
        others = likeliest_first(self._preferences(record), self._settings.language)
        rewrites: Iterator[Rewrite] = chain([self.rewrite_records([record])[0].rewrite], others)
        choice = choose(self._task.searcher("item"), record, rewrites, seeds, max_hits)
        result = self.result(record, choice.rewrite)
        return replace(result, notes=[*result.notes, *choice.notes()]), choice

    def _preferences(self, record: Record) -> Preferences:
        return self._context().rule_preferences([record])[0]

    def _present(self, record: Record, rewrite: Rewrite | FormatError) -> Result | FormatError:
        if isinstance(rewrite, FormatError):
            return rewrite
        if isinstance(links := self._settings.language.service_links(record, rewrite), FormatError):
            return links
        account = self._context().explain(record, rewrite) if self._settings.generator.has_rule else Explanation()
        if account.fault:
            return FormatError(account.fault)
        allowed, terms = self._terms(record, rewrite)
        params = self._params(record, allowed)
        return Result(record.id, record.text, allowed, None, terms, links, account.sources, account.notes, params)

    def _params(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any]:
        return self._settings.language.search_params(record, rewrite) if self.side == "query" else {}


def _rows(inputs: Iterable[Input]) -> Iterable[Input]:
    """A table's rows, since iterating over a data frame gives its columns. A table of one column holds texts."""
    if not hasattr(inputs, "columns"):
        return inputs
    import pyarrow

    table = pyarrow.table(inputs.reset_index(drop=True) if hasattr(inputs, "reset_index") else inputs)
    rows: list[Input] = table.column(0).to_pylist() if table.num_columns == 1 else table.to_pylist()
    return rows


def _item(typed: Input) -> Record:
    fields = {"title": typed} if isinstance(typed, str) else typed
    return Record("", fields.get("title", ""), fields)
