"""Parsing the YAML of recipes and overrides, within limits, and with errors that do not quote it."""

import re
from typing import Any

import yaml

from qrl.core.errors import UserError

MAX_DEPTH = 40
MAX_ALIASED_CHARACTERS = 200_000
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"


class _Loader(yaml.SafeLoader):
    """A safe loader that also refuses repeated keys, and documents that would exhaust the stack or the memory."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._aliased_characters = 0
        self._expanded_lengths: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Count the characters that the aliases stand for, without expanding any of them."""
        event, aliased_before = self.peek_event(), self._aliased_characters  # type: ignore[no-untyped-call]
        if self._depth > MAX_DEPTH:
            raise _error(TOO_DEEP, event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            length = node.end_mark.index - node.start_mark.index
            self._expanded_lengths[node] = length + self._aliased_characters - aliased_before
        elif node not in self._expanded_lengths:
            raise _error("an alias refers to the value that holds it", event)
        else:
            self._aliased_characters += self._expanded_lengths[node]
            if self._aliased_characters > MAX_ALIASED_CHARACTERS:
                raise _error(f"aliases stand for more than {MAX_ALIASED_CHARACTERS:,} characters", event)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuse a repeated key, whose first value PyYAML would drop silently."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    name = f"'{key.value}'" if key.value.isidentifier() else "a key"
                    raise _error(f"{name} is given twice", key)
                seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """PyYAML lets Python's own errors through for a value such as the date 2020-13-45."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, OverflowError):
            kind = node.tag.rpartition(":")[2]
            raise _error(f"this is not a valid {kind}; put it in quotes if it is text", node) from None


# YAML 1.1 would read 1e-6 as text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+(\.\d*)?[eE][-+]\d+$"), list("0123456789"))


def parse_yaml(text: str, subject: str) -> Any:
    """Parse one YAML document. An error names `subject` and the place, but never the text, which may hold a secret."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        parts = [(error.context, error.context_mark), (error.problem, error.problem_mark)]
        cause = ", ".join(_without_quotations(words) + _place(mark) for words, mark in parts if words)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = f"line {line} has a control character"
    # This is raised outside the handlers so that a traceback does not show PyYAML's message either.
    raise UserError(f"{subject} is not valid YAML: {cause}")


def _error(problem: str, place: yaml.Node | yaml.Event) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)  # type: ignore[arg-type]


def _place(mark: yaml.Mark | None) -> str:
    return f" (line {mark.line + 1}, column {mark.column + 1})" if mark else ""


def _without_quotations(message: str) -> str:
    """Drop the aliases and tags that PyYAML quotes: an unquoted password that begins with `*` or `!` is read as one."""
    return re.sub(r"""\b(alias|anchor|tag|handle) ['"].*""", r"\1", message, flags=re.DOTALL)
