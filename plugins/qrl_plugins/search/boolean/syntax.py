"""Parsing PubMed's query language. Operators have no precedence, and apply from left to right."""

import re
from collections.abc import Container, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from qrl_plugins.search.boolean import pasted
from qrl_plugins.search.boolean.numbered import read_numbered
from qrl_plugins.search.boolean.pasted import MAX_DEPTH
from qrl_plugins.search.boolean.references import marked_numbers
from qrl_plugins.search.boolean.terms import OPERATOR, TAG, TEXT, read_term
from qrl_plugins.search.boolean.tree import Group, Leaf, Node, Operator, QueryError, Term

if TYPE_CHECKING:
    from lark import Lark

MAX_CHARACTERS = 100_000
MAX_WILDCARDS = 256

_LEADING = re.compile(rf"(?:(?:{OPERATOR}|&|\|)\s*)?")
# A term and the operator before it are one token, so that the terms that rollouts repeat are built only once.
_GRAMMAR = rf"""
    chain: TERM | group | chain (TERM | group)
    group: OPEN chain CLOSE

    TERM: /{_LEADING.pattern}{TEXT}(?:\s*{TAG}(?:\s*:\s*{TEXT}\s*{TAG})?)?\s*/
    OPEN: /{_LEADING.pattern}\(/
    CLOSE: /\)(?:\s*{TAG})?\s*/
    %ignore /\s+/
"""
_OPERATORS: dict[str, Operator] = {"AND": "AND", "&": "AND", "OR": "OR", "|": "OR"}
_OVID_LIMIT = re.compile(r"(?i)limit #?\d+ to\b")
_REFERENCE = re.compile(r"(?<!\S)#(\d{1,9})(?!\S)")


class ParsedLine(NamedTuple):
    """One line of a numbered strategy."""

    number: int
    text: str
    own: Node
    """Its tree, in which a reference is a term such as `#1`."""
    expanded: Node
    """Its tree, with each reference replaced by that line's tree."""


def parse(text: str) -> Node:
    """Return the tree of a query or of a strategy's last line, or raise a `QueryError` that says why it cannot run."""
    if ("\n" in text or "#" in text or "\r" in text) and (strategy := parse_numbered(text)):
        return strategy[0][-1].expanded
    _check_size(len(text), text.count("*"))
    text = pasted.with_plain_punctuation(text)
    pasted.refuse_other_languages(text)
    return _parse_line(text, text)


def parse_numbered(text: str) -> tuple[list[ParsedLine], list[str]] | None:
    """Return a strategy's lines, and a note on each part of the text that is not searched. One query gives None."""
    _check_size(len(text), 0)
    text = pasted.with_plain_punctuation(text)
    if (strategy := read_numbered(text)) is None:
        return None
    parsed: dict[int, ParsedLine] = {}
    sizes: dict[int, tuple[int, int]] = {}
    for number, line in strategy.lines.items():
        try:
            if limit := _OVID_LIMIT.match(line):
                raise QueryError(f"'{limit[0]}' at position 1 is Ovid syntax; write the limit as terms, with AND")
            pasted.refuse_other_languages(line.replace("#", " "))
            own, used = _parse_line(line, text), marked_numbers(line)
            if unknown := [other for other in used if other not in parsed]:
                raise QueryError(_reference_fault(unknown[0], number, strategy.lines))
            # Lines that repeat each other grow exponentially, so a line is measured before anything walks its tree.
            characters = len(line) + sum(sizes[other][0] for other in used)
            sizes[number] = characters, line.count("*") + sum(sizes[other][1] for other in used)
            _check_size(*sizes[number], "written out in full, it" if used else "it")
            parsed[number] = ParsedLine(number, line, own, _expanded(own, parsed) if used else own)
        except QueryError as error:
            raise QueryError(f"line {number}: {error}") from error
    return list(parsed.values()), strategy.notes


def reference(node: Node) -> int | None:
    """Return the number of the line that a term such as `#1` stands for."""
    match = isinstance(node, Term) and not node.quoted and _REFERENCE.search(node.text)
    return int(match[1]) if match else None


def _reference_fault(other: int, number: int, lines: Container[int]) -> str:
    if other == number:
        return "it refers to itself"
    if other in lines:
        return f"it refers to #{other}, which comes after it"
    return f"it refers to #{other}, and there is no such line. To search for a number, put it in quotes"


def _expanded(node: Node, lines: Mapping[int, ParsedLine]) -> Node:
    if isinstance(node, Group):
        return _group(node.operator, [_expanded(operand, lines) for operand in node.operands])
    if not isinstance(node, Term) or (number := reference(node)) is None:
        return node
    if not _REFERENCE.fullmatch(node.text):
        raise QueryError(f"in '{node.text[:40]}', #{number} needs AND, OR or NOT to join it to the rest")
    if node.written_tag:
        raise QueryError(f"#{number} cannot take the tag [{node.written_tag}]; tag the terms of that line")
    return lines[number].expanded


def _check_size(characters: int, wildcards: int, subject: str = "the query") -> None:
    if characters > MAX_CHARACTERS:
        raise QueryError(f"{subject} has {characters:,} characters, and the limit is {MAX_CHARACTERS:,}")
    if wildcards > MAX_WILDCARDS:
        raise QueryError(f"{subject} has {wildcards:,} wildcards, and PubMed's limit is {MAX_WILDCARDS}")


def _parse_line(text: str, strategy: str) -> Node:
    if text.count("(") > MAX_DEPTH:
        pasted.check_pairs(text)
    text = pasted.with_names_protected(text, strategy)
    try:
        tree = _parse(text)
    except QueryError:
        if (quoted := pasted.with_operator_words_quoted(text)) == text:
            raise
        tree = _parse(quoted)
    if tree is None:
        raise QueryError("the query has no words")
    return tree


def _parse(text: str) -> Node | None:
    try:
        chain: Any = _parser().parse(text)
    except _syntax_error() as error:
        pasted.check_pairs(text)
        token, at = getattr(error, "token", None), error.pos_in_stream or 0
        if token is None and _operator(text[at:])[0]:
            raise _dangling(at) from error
        if token is None:
            raise QueryError(f"the {error.char} at position {at + 1} has no partner, or no term") from error
        raise QueryError(f"expected a term at position {at + 1}" if text.strip() else "the query is empty") from error
    return _fold(chain)


def _syntax_error() -> Any:
    """Return lark's exception class. lark is imported late, so that commands start quickly."""
    from lark import UnexpectedInput

    return UnexpectedInput


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="chain", parser="lalr", lexer="basic", maybe_placeholders=False, transformer=_Builder())


class _Builder:
    """Builds the tree during the parse. lark calls the method that is named after each rule."""

    def chain(self, parts: list[Any]) -> list[Any]:
        if type(first := parts[0]) is not list:
            return parts
        first += parts[1:]
        return first

    def group(self, parts: list[Any]) -> tuple[Any, Node | None]:
        opening, chain, closing = parts
        node, tag = _fold(chain), closing[1:].strip()[1:-1]
        return opening, _retagged(node, tag) if tag and node else node


def _fold(chain: list[Any]) -> Node | None:
    """Join terms and parsed groups from left to right, skipping any that is only punctuation."""
    operands: list[Node] = []
    current: Operator = "AND"
    pending, at = None, 0
    for part in chain:
        token, node = part if type(part) is tuple else (part, None)
        try:
            operator, leaf = _operand(token.value)
        except QueryError as error:
            raise QueryError(f"{error} (position {token.start_pos + _operator(token)[1] + 1})") from error
        if operator:
            if pending or not operands:
                raise _dangling(token.start_pos)
            pending, at = operator, token.start_pos
        if node := node or leaf:
            if (operator := pending or "AND") != current and len(operands) > 1:
                operands = [_group(current, operands)]
            operands.append(node)
            current, pending = operator, None
    if pending:
        raise _dangling(at)
    return _group(current, operands) if len(operands) > 1 else operands[0] if operands else None


def _operator(text: str) -> tuple[Operator | None, int]:
    """Return the operator that the text begins with, and the position of what follows it."""
    written = next(_LEADING.finditer(text))[0]
    return _OPERATORS.get(written.strip().upper(), "NOT") if written else None, len(written)


@lru_cache(50_000)
def _operand(token: str) -> tuple[Operator | None, Leaf | None]:
    operator, start = _operator(token)
    return operator, read_term(token[start:].strip())


def _dangling(at: int) -> QueryError:
    return QueryError(f"the operator at position {at + 1} needs a word on each side")


def _group(operator: Operator, operands: list[Node]) -> Group:
    depth = 1 + max([node.depth for node in operands if type(node) is Group], default=0)
    if depth > MAX_DEPTH:
        raise QueryError(f"the query is nested more than {MAX_DEPTH} deep; each change of operator is one level")
    return Group(operator, tuple(operands), depth)


def _retagged(node: Node, tag: str) -> Node:
    """Give the tag that follows parentheses to each term in them that has none."""
    if isinstance(node, Group):
        return node._replace(operands=tuple(_retagged(operand, tag) for operand in node.operands))
    if isinstance(node, Term) and not node.written_tag:
        return read_term(f'"{node.text}"[{tag}]' if node.quoted else f"{node.text}[{tag}]") or node
    return node
