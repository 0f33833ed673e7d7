"""Parsing PubMed's query language. Operators have no precedence, and apply from left to right."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from qrl_plugins.boolean.tree import (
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

_OPERATOR = r'(?i:and\s+not|and|or|not)(?![^\s()"])'
_WORD = rf'(?!{_OPERATOR})[^\s()"\[\]&|]+'
_TEXT = rf'(?:"[^"]*"|{_WORD}(?:\s+{_WORD})*)'
_TAG = r"\[[^\[\]]*\]"
# A whole term is one token, so that the terms that rollouts repeat are built once.
_GRAMMAR = rf"""
    query: _operand (OPERATOR? _operand)*
    _operand: TERM | group
    group: "(" query ")" TAG?

    TERM: /{_TEXT}(?:\s*{_TAG}(?:\s*:\s*{_TEXT}\s*{_TAG})?)?\s*/
    OPERATOR: /(?:{_OPERATOR}|&|\|)\s*/
    TAG: /{_TAG}/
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
        tree: Any = _parser().parse(text)
    except _unexpected() as error:
        _check_parentheses(text)
        token = getattr(error, "token", None)
        if token is None:
            raise QueryError(f"the {error.char} at position {error.pos_in_stream + 1} has no partner") from error
        if token.type != "$END":
            raise QueryError(f"expected a term before '{token.strip()}' at position {token.start_pos + 1}") from error
        raise QueryError("the query ends with an operator" if text.strip() else "the query is empty") from error
    return tree if isinstance(tree, Node) else None


def _unexpected() -> Any:
    from lark import UnexpectedInput

    return UnexpectedInput


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="query", parser="lalr", lexer="basic", transformer=_Builder())


class _Builder:
    """lark calls the method that is named after each rule."""

    def query(self, parts: list[Any]) -> Node | None:
        operands: list[Node] = []
        current: Operator = "AND"
        written = None
        for part in parts:
            if isinstance(part, str):
                if part.type == "OPERATOR":  # type: ignore[attr-defined]
                    if written or not operands:
                        raise _dangling(part)
                    written = part
                    continue
                try:
                    part = _leaf(part.rstrip())
                except QueryError as error:
                    raise QueryError(f"{error} (position {part.start_pos + 1})") from error
            if part is None:
                continue
            operator = _OPERATORS.get(written.rstrip().upper(), "NOT") if written else "AND"
            if operator != current and len(operands) > 1:
                operands = [_group(current, operands)]
            operands.append(part)
            current, written = operator, None
        if written:
            raise _dangling(written)
        return _group(current, operands) if len(operands) > 1 else next(iter(operands), None)

    def group(self, parts: list[Any]) -> Node | None:
        return _retagged(parts[0], parts[1][1:-1]) if parts[1:] and parts[0] else parts[0]


def _dangling(operator: Any) -> QueryError:
    return QueryError(f"the operator at position {operator.start_pos + 1} needs a word on each side")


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


@lru_cache(50_000)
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
    return Term(text, tag, quoted, option != "noexp", near, tuple(notes))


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
        if match[0] == '"' or (odd and re.search(r"\] *\)* *(AND|OR|NOT) ", match[0])):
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
