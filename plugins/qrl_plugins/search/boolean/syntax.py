"""Parsing PubMed's query language. Operators have no precedence, and apply from left to right."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from qrl_plugins.search.boolean import pasted
from qrl_plugins.search.boolean.pasted import MAX_DEPTH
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


def parse(text: str) -> Node:
    """Return the tree of a query, or raise a `QueryError` that says why it cannot run."""
    if len(text) > MAX_CHARACTERS:
        raise QueryError(f"the query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    text = pasted.with_plain_punctuation(text)
    pasted.refuse_other_languages(text)
    if (wildcards := text.count("*")) > MAX_WILDCARDS:
        raise QueryError(f"the query has {wildcards:,} wildcards, and PubMed's limit is {MAX_WILDCARDS}")
    if text.count("(") > MAX_DEPTH:
        pasted.check_pairs(text)
    text = pasted.with_names_protected(text)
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
