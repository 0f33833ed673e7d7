"""Generators define a side's prompts and the format of its rewrites."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from pydantic import (
    NonNegativeInt,
)

from qrl.core.options import Options
from qrl.core.settings import Lengths
from qrl.core.types import (
    PLACEHOLDER,
    FormatError,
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
    """The name of the `Language` of its rewrites. The backend must read that language."""
    warm_starts: ClassVar[Mapping[SideName, str]] = {}
    """The default warm start of a language model on each side."""

    has_rule: ClassVar[bool] = False
    """Whether its suggesters make and explain a whole rewrite without data or training."""

    prompt: str | None = None
    """The user's message. `{name}` stands for a field of the input, and `{text}` for its own text."""
    system: str | None = None
    examples: list[Example] | None = None
    feedback: NonNegativeInt = 0
    """How many of the suggesters' best candidates a query's prompt shows, at `{feedback}` or else at its end."""

    @abstractmethod
    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        """The prompt before the options above are applied."""

    @abstractmethod
    def parse(self, completion: str) -> Rewrite | FormatError: ...

    @abstractmethod
    def write(self, rewrite: Rewrite) -> str:
        """A completion that `parse` reads as `rewrite`."""

    @abstractmethod
    def original(self, record: Record) -> Rewrite:
        """What is searched when nothing rewrites the input."""

    def unchanged(self, record: Record, side: SideName) -> Rewrite:
        """The rewrite of an input that is left as it is."""
        return self.original(record)

    def from_user_input(self, typed: Rewrite) -> Rewrite | FormatError:
        """Normalise a rewrite that a person gave, on the command line or in a file."""
        return typed

    def drop_unfinished(self, completion: str) -> str:
        """Remove the part of a completion that the token limit may have cut off."""
        return completion

    def max_parts(self) -> int | None:
        """The most terms or other parts that a rewrite may have, if there is a limit."""
        return None

    def suggester_options(self) -> Mapping[str, object]:
        """Options for the language's default suggester."""
        return {}

    def language_options(self) -> Mapping[str, object]:
        """Options for its language."""
        return {}

    def render(self, record: Record, side: SideName) -> Prompt:
        """The prompt for one input. Suggestions come from its `feedback` field."""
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
