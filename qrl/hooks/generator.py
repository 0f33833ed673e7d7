"""Generators define a side's prompts and the format of its rewrites."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import (
    NonNegativeInt,
)

from qrl.core.errors import UserError
from qrl.core.options import Options
from qrl.core.settings import Lengths
from qrl.core.types import (
    PLACEHOLDER,
    Corpus,
    Feedback,
    FormatError,
    Judgments,
    Prompt,
    Record,
    Rewrite,
    SideName,
    fill,
)
from qrl.hooks.base import Plugin


class Example(Options):
    """A worked example, shown to the model as an earlier turn."""

    fields: dict[str, str]
    completion: str


class Generator(Plugin, Lengths):
    """Turns an input into a prompt, and a completion into a rewrite."""

    kind = "generator"
    language: ClassVar[str]
    """What its rewrites are. The backend must read the same."""
    warm_starts: ClassVar[Mapping[SideName, str]] = {}
    """The default warm start of each side."""

    prompt: str | None = None
    """The user's message. `{name}` stands for a field of the input, and `{text}` for its own text."""
    system: str | None = None
    examples: list[Example] | None = None
    feedback: NonNegativeInt = 0
    """Show a query's prompt this many suggestions from a search of the corpus, at `{feedback}` or else at its end."""

    @abstractmethod
    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        """The prompt that the options above adjust."""

    @abstractmethod
    def parse(self, completion: str) -> Rewrite | FormatError: ...

    @abstractmethod
    def write(self, rewrite: Rewrite) -> str:
        """A completion that `parse` reads as `rewrite`."""

    @abstractmethod
    def original(self, record: Record) -> Rewrite:
        """What is searched when nothing rewrites the input."""

    def read(self, typed: Rewrite) -> Rewrite | FormatError:
        """A rewrite as a person gave it, on the command line or in a file."""
        return typed

    def open_feedback(self, corpus: Corpus, train: Sequence[Record], judgments: Judgments) -> Feedback:
        """Prepare to suggest. `judgments` covers `train` alone."""
        raise UserError(f"the generator '{self.name}' makes no suggestions; leave out its feedback")

    def follow(self, record: Record) -> Rewrite:
        """The rewrite that takes every suggestion in the record's `feedback` field."""
        return self.original(record)

    def describe(self, rewrites: Iterable[Rewrite]) -> Mapping[str, float]:
        """Figures to log for a side's rewrites after each stage."""
        return {}

    def present(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        """For each service that could run the rewrite, its `query`, `link` and `notes`; or why it cannot run."""
        return {}

    def render(self, record: Record, side: SideName) -> Prompt:
        default = self.default_prompt(record, side)
        template = self.prompt or default.template
        if self.feedback and "{feedback}" not in template:
            template += "\nSuggestions, with their hits:\n{feedback}"
        history = [turn for turn in default.history if turn[0] == "system" and self.system is None]
        if self.system:
            history.append(("system", self.system))
        if self.prompt is None and self.examples is None:
            history += [turn for turn in default.history if turn[0] != "system"]
        for example in self.examples or ():
            history += [("user", fill(template, example.fields)), ("assistant", example.completion)]
        fields = {"text": record.text, **record.fields}
        shown = {name: fields.get(name, "") for name in PLACEHOLDER.findall(template)}
        return Prompt(template, shown, tuple(history), default.thinking)
