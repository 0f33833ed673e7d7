"""Parsing PubMed's query language. Operators have no precedence, and apply from left to right."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from qrl_plugins.search.boolean.tree import (
    DATE_TAGS,
    PROXIMITY_TAGS,
    TAGS,
    Dates,
    Group,
    Leaf,
    Node,
    Operator,
    QueryError,
    Term,
)

if TYPE_CHECKING:
    from lark import Lark

MAX_CHARACTERS = 100_000
MAX_DEPTH = 100
MAX_WILDCARDS = 256
LONGEST_PHRASE = 1000

_OPERATOR = r'(?i:and\s+not|and|or|not)(?![^\s()"])'
_WORD = rf'(?!{_OPERATOR})[^\s()"\[\]&|]+'
_TEXT = rf'(?:"[^"]*"|{_WORD}(?:\s+{_WORD})*)'
_TAG = r"\[[^\[\]]*\]"
_LEADING = re.compile(rf"(?:(?:{_OPERATOR}|&|\|)\s*)?")
# A term is one token with the operator before it, so that the terms that rollouts repeat are built once.
_GRAMMAR = rf"""
    chain: TERM | group | chain (TERM | group)
    group: OPEN chain CLOSE

    TERM: /{_LEADING.pattern}{_TEXT}(?:\s*{_TAG}(?:\s*:\s*{_TEXT}\s*{_TAG})?)?\s*/
    OPEN: /{_LEADING.pattern}\(/
    CLOSE: /\)(?:\s*{_TAG})?\s*/
    %ignore /\s+/
"""
_OPERATORS: dict[str, Operator] = {"AND": "AND", "&": "AND", "OR": "OR", "|": "OR"}
_PASTED = str.maketrans("“”„‟«»\u2033\uff02\uff08\uff09\uff3b\uff3d\u200b\ufeff", '""""""""()[]  ', "\xad")
_PARTS = re.compile(r'("[^"]*"|[^\[]*)\s*(?:\[(.*?)\](.*))?', re.DOTALL)
_DATE = re.compile(r"(\d{4})(?:[/-](0?[1-9]|1[0-2])(?:[/-](0?[1-9]|[12]\d|3[01]))?)?")
_SEARCHABLE = re.compile(r"[^\W_]")
_SHORT_STEM = re.compile(r"^(.{0,3}?)\*+")
_HEADING_WITH_AND = re.compile(
    r'"[^"]*"|((?:(?<=\()|(?<=\bOR )|(?<=\bAND )|(?<=\bNOT )|^)(?:(?!AND |OR |NOT )[\w,/-]++ ){1,8}?and'
    r"(?: (?!AND |OR |NOT )[\w,/-]++){1,8})(?= ?\[(?i:mh|mesh|majr))"
)
_HISTORY = "a reference to an earlier search; write that search in its place, in parentheses"
_FOREIGN = re.compile(
    r'"[^"]*"|\[[^\[\]]*\]'
    r"|(?P<ovid>\.(?:mp|tw|ti|ab|sh|pt|kw|kf|af|fs|hw)(?:,[a-z]{2})*(?:\.|(?!\w))(?!\w)|\badj\d+\b|\b(?:or|and)/\d"
    r"|\bexp [^/\n\[]{1,99}/|(?<=[a-z])(?:\$\d?|/(?:(?= +(?:or|and|not) )|[ \r]*$))(?![^\s)]))"
    r"|(?P<history>#\d+|(?<=\n)(?:\w{1,3}\.)?[ (]*+\d{1,3}[a-z]?"
    r"(?:[ ()]++(?:or|and|not)[ (]++\d{1,3}[a-z]?)++[ )\r]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_MAYBE_FOREIGN = re.compile(r"[#./$\n]|adj\d|ADJ\d")


def parse(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise QueryError(f"the query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    if not text.isascii():
        text = normalize("NFKC", text.translate(_PASTED))
    if _MAYBE_FOREIGN.search(text):
        _refuse_other_languages(text)
    if (wildcards := text.count("*")) > MAX_WILDCARDS:
        raise QueryError(f"the query has {wildcards:,} wildcards, and PubMed's limit is {MAX_WILDCARDS}")
    if text.count("(") > MAX_DEPTH:
        _check_parentheses(text)
    tree = _parse(_quote_headings(text))
    if tree is None:
        raise QueryError("the query has no words")
    return tree


def _parse(text: str) -> Node | None:
    try:
        chain: Any = _parser().parse(text)
    except _unexpected() as error:
        _check_parentheses(text)
        token, at = getattr(error, "token", None), error.pos_in_stream or 0
        if token is None and _operator(text[at:])[0]:
            raise _dangling(at) from error
        if token is None:
            raise QueryError(f"the {error.char} at position {at + 1} has no partner, or no term") from error
        raise QueryError(f"expected a term at position {at + 1}" if text.strip() else "the query is empty") from error
    return _fold(chain)


def _unexpected() -> Any:
    from lark import UnexpectedInput

    return UnexpectedInput


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="chain", parser="lalr", lexer="basic", maybe_placeholders=False, transformer=_Builder())


class _Builder:
    """lark calls the method that is named after each rule."""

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
    """Terms and parsed groups, from left to right. What is only punctuation is passed over."""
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
    """The operator that the text begins with, and where the rest begins."""
    written = next(_LEADING.finditer(text))[0]
    return _OPERATORS.get(written.strip().upper(), "NOT") if written else None, len(written)


@lru_cache(50_000)
def _operand(token: str) -> tuple[Operator | None, Leaf | None]:
    operator, start = _operator(token)
    return operator, _leaf(token[start:].strip())


def _dangling(at: int) -> QueryError:
    return QueryError(f"the operator at position {at + 1} needs a word on each side")


def _group(operator: Operator, operands: list[Node]) -> Group:
    depth = 1 + max([each.depth for each in operands if type(each) is Group], default=0)
    if depth > MAX_DEPTH:
        raise QueryError(f"the query is nested more than {MAX_DEPTH} deep; each change of operator is one level")
    return Group(operator, tuple(operands), depth)


def _retagged(node: Node, tag: str) -> Node:
    """A tag after parentheses goes to each term in them that has none."""
    if isinstance(node, Group):
        return node._replace(operands=tuple(_retagged(each, tag) for each in node.operands))
    if isinstance(node, Term) and node.tag == "all":
        return _leaf(f'"{node.text}"[{tag}]' if node.quoted else f"{node.text}[{tag}]") or node
    return node


def _leaf(token: str) -> Leaf | None:
    """None if the token is only punctuation."""
    parts = _PARTS.fullmatch(token)
    assert parts is not None
    written, quoted = parts[2] or "all", token.startswith('"')
    text = " ".join(parts[1].replace('"', " ").split())
    name, _, option = "".join(written.lower().split()).partition(":")
    tag, notes = TAGS.get(name, "all"), []
    if tag in DATE_TAGS:
        return _dates(text + re.sub(_TAG, "", parts[3]), tag)
    if parts[3]:
        raise QueryError("a range with ':' needs dates, as in 2010:2020[dp]")
    if name not in TAGS:
        notes.append(f"[{written}] is no PubMed field tag, so '{text}' is searched in all fields")
    if (usable := _SHORT_STEM.sub(r"\1 ", text)) != text:
        notes.append(f"the * in '{text}' counts as a space, since PubMed needs four characters before it")
    text = " ".join(usable.split())
    near = int(option[1:]) if re.fullmatch(r"~\d{1,6}", option, re.ASCII) else None
    if near is not None and (tag not in PROXIMITY_TAGS or "*" in text):
        notes.append(f"'{text}' is searched as a phrase, since proximity needs [ti] or [tiab] and no wildcard")
        near = None
    elif near is None and option not in ("", "noexp"):
        notes.append(f"':{option}' in [{written}] has no effect")
    if not _SEARCHABLE.search(text):
        return None
    # A word that a short stem leaves as an operator must stay text when the term is written out again.
    quoted = quoted or near is not None or not re.fullmatch(_TEXT, text)
    term = Term(text, tag, quoted, option != "noexp", near, tuple(notes))
    if tag != "pmid" and max(map(len, text.split() if term.loose else [text])) > LONGEST_PHRASE:
        raise QueryError(f"a word or phrase has more than {LONGEST_PHRASE:,} characters")
    return term


def _dates(text: str, tag: str) -> Dates:
    ends = [_DATE.fullmatch(end.strip(' "')) for end in " ".join(text.split()).split(":")]
    days = ["/".join(f"{int(part):02}" for part in end.groups() if part).zfill(4) for end in ends if end]
    if len(days) != len(ends) or len(days) > 2:
        raise QueryError(f"cannot read '{text}' as a date or a range, such as 2010/06 or 2010:2020")
    return Dates(days[0], days[-1], tag)


def _quote_headings(text: str) -> str:
    """Where operators are in capitals, the "and" of `Wounds and Injuries[mh]` belongs to the heading."""
    if " and " not in text or not re.search(r"\b(AND|OR|NOT)\b", text):
        return text
    return _HEADING_WITH_AND.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], text)


def _refuse_other_languages(text: str) -> None:
    for match in _FOREIGN.finditer(text):
        if match.lastgroup:
            cause = _HISTORY if match.lastgroup == "history" else "Ovid syntax; translate the search to PubMed's"
            raise QueryError(f"'{match[0].strip()}' at position {match.start() + 1} is {cause}")


def _check_parentheses(text: str) -> None:
    opened, odd = [], text.count('"') % 2
    for match in re.finditer(r'"[^"]*"|[()"]', text):
        # After a stray quote the pairs are out of step, and the first of them swallows a tag and an operator.
        if match[0] == '"' or (odd and re.search(r"\][ )]*+(AND|OR|NOT) ", match[0])):
            raise QueryError(f'the " at position {match.start() + 1} has no partner')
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
