"""The Boolean query language. As in PubMed, operators have no precedence and apply from left to right."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from lark import Lark

MAX_CHARACTERS = 100_000
MAX_DEPTH = 100

Operator = Literal["AND", "OR", "NOT"]

_GRAMMAR = r"""
    query: operand (OPERATOR? operand)*
    ?operand: "(" query ")" | words | phrase
    words: WORD+ TAG?
    phrase: PHRASE TAG?

    OPERATOR.2: /(and\s+not|and|or|not)(?![^\s()"“”])/i | "&" | "|"
    PHRASE: /["“”][^"“”]*["“”]/
    TAG: /\[[^\[\]]*\]/
    WORD: /[^\s()"“”\[\]&|]+/
    %ignore /\s+/
"""
_OPERATORS: dict[str, Operator] = {"and": "AND", "&": "AND", "or": "OR", "|": "OR"}
_BOTH = ("title", "text")
_FIELDS = {"ti": ("title",), "title": ("title",)} | dict.fromkeys(("tiab", "title/abstract", "all", "allfields"), _BOTH)
_SEARCHABLE = re.compile(r"[^\W_]")


class QueryError(ValueError):
    """The text is not a query that can run."""


class Term(NamedTuple):
    """A word, or words in a row. A final `*` matches any ending."""

    text: str
    fields: tuple[str, ...] = _BOTH


@dataclass(frozen=True, slots=True)
class Chain:
    first: "Node"
    rest: tuple[tuple[Operator, "Node"], ...]


Node = Term | Chain


class _Builder:
    """lark calls the method that is named after each rule."""

    def query(self, parts: list[Any]) -> Node | None:
        operands: list[tuple[Operator, Node]] = []
        pending = None
        for part in parts:
            if isinstance(part, str):
                pending = part
            elif part is not None:
                operands.append((_OPERATORS.get(pending.lower(), "NOT") if pending else "AND", part))
                pending = None
            elif pending or (len(parts) > 1 and isinstance(parts[1], str) and not operands):
                raise QueryError("an operator needs a word on each side, not only punctuation")
        if len(operands) > 1:
            return Chain(operands[0][1], tuple(operands[1:]))
        return operands[0][1] if operands else None

    def words(self, tokens: list[Any]) -> Node | None:
        """Bare words in a row are one concept, and all must occur. With a field tag they are a phrase."""
        if tokens[-1].type == "TAG":
            return _term(" ".join(tokens[:-1]), tokens[-1])
        return self.query([_term(str(token)) for token in tokens])

    def phrase(self, tokens: list[Any]) -> Node | None:
        return _term(tokens[0][1:-1], *tokens[1:])


def _term(text: str, tag: Any = None) -> Term | None:
    if not _SEARCHABLE.search(text):
        return None
    if "*" in text and "*" in text.strip().rstrip("*"):
        raise QueryError(f"'{text}': * may only end a word or a phrase")
    if tag is None:
        return Term(text.strip())
    fields = _FIELDS.get("".join(tag[1:-1].lower().split()))
    if fields is None:
        raise QueryError(f"the field tag {tag} at position {tag.start_pos + 1} is not supported; use [ti] or [tiab]")
    return Term(text.strip(), fields)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="query", parser="lalr", lexer="basic", transformer=_Builder())


def parse(text: str) -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    if len(text) > MAX_CHARACTERS:
        raise QueryError(f"the query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    _check_parentheses(text)
    try:
        tree: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise QueryError(f"the {error.char} at position {(error.pos_in_stream or 0) + 1} has no partner") from error
    except UnexpectedToken as error:
        if error.token.type != "$END":
            raise QueryError(
                f"expected a term before '{error.token}' at position {error.token.start_pos + 1}"
            ) from error
        raise QueryError("the query ends with an operator" if text.strip() else "the query is empty") from error
    if not isinstance(tree, Node):
        raise QueryError("the query has no words")
    return tree


def _check_parentheses(text: str) -> None:
    opened = []
    for match in re.finditer(r'["“”][^"“”]*["“”]|[()]', text):
        if match[0] == "(":
            opened.append(match.end())
            if len(opened) > MAX_DEPTH:
                raise QueryError(f"parentheses are nested more than {MAX_DEPTH} deep")
        elif match[0] == ")":
            if not opened:
                raise QueryError(f"the parenthesis at position {match.end()} closes nothing")
            opened.pop()
    if opened:
        raise QueryError(f"the parenthesis at position {opened[-1]} is never closed")
