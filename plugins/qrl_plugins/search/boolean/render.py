"""Writing a parsed query in each engine's language, with full parentheses, and naming what that loses."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable
from fnmatch import filter as matching
from functools import partial
from itertools import permutations
from typing import NamedTuple

from qrl_plugins.search.boolean.tree import HEADING_TAGS, STOPWORDS, Dates, Group, Leaf, Node, QueryError, Term, leaves

MAX_NEAR_WORDS = 4

_PATTERN = re.compile(r"\**[^\W_](?:[^\W_]|\*)*")
_ESSIE_WORDS = frozenset(("AND", "OR", "NOT", "AREA", "SEARCH", "RANGE", "TILT", "EXPANSION", "COVERAGE"))
_ESSIE_SOURCES = frozenset(("ALL", "MISSING", "MIN", "MAX", "DISTANCE"))
_TEXT_TAGS = ("all", "tw", "tiab")


class Rendered(NamedTuple):
    query: str
    losses: list[str]


Write = Callable[[Leaf, Callable[[str], None]], str]
"""Writes a leaf as one operand, and reports each loss."""


def patterns(text: str) -> list[str]:
    """The words of a text, with their wildcards."""
    return _PATTERN.findall(text)


def phrases(term: Term) -> list[str]:
    """The texts that must all occur. A loose term has one for each word but its stopwords."""
    words = list(filter(patterns, dict.fromkeys(term.text.split()))) if term.loose else [term.text]
    return [word for word in words if word.lower() not in STOPWORDS] or words


def orders(words: list[str]) -> list[tuple[str, ...]]:
    """An engine's proximity keeps to the order of the words, so each order is searched."""
    if len(words) > MAX_NEAR_WORDS:
        raise QueryError(f"'{' '.join(words)}': proximity takes at most {MAX_NEAR_WORDS} words here")
    return list(dict.fromkeys(permutations(words)))


def notes(tree: Node) -> list[str]:
    """What a query says to no effect, on any engine."""
    return list(dict.fromkeys(note for leaf in leaves(tree) if isinstance(leaf, Term) for note in leaf.notes))


def to_pubmed(tree: Node) -> Rendered:
    return _render(tree, _pubmed, "NOT")


def to_essie(tree: Node, question: str = "") -> Rendered:
    """For ClinicalTrials.gov, where NOT is unary and AND binds more tightly than OR.

    It has no wildcards, and a bare stem would match nothing, so a word of the `question` that fits is searched instead.
    """
    return _render(tree, partial(_essie, patterns(question.lower().replace("*", " "))), "AND NOT")


def to_lucene(tree: Node) -> Rendered:
    """For Lucene's ComplexPhraseQueryParser, over one text field."""
    return _render(tree, _lucene, "AND NOT")


def _render(tree: Node, write: Write, subtract: str) -> Rendered:
    losses = notes(tree)

    def joined(node: Node) -> str:
        if not isinstance(node, Group):
            return write(node, losses.append)
        operands = (f"({joined(each)})" if isinstance(each, Group) else joined(each) for each in node.operands)
        return f" {subtract if node.operator == 'NOT' else node.operator} ".join(operands)

    query = joined(tree)
    if isinstance(tree, Term) and tree.loose and query.startswith("("):
        query = query[1:-1]
    return Rendered(query, list(dict.fromkeys(losses)))


def _all_of(operands: Iterable[str], joint: str = " AND ") -> str:
    first, *rest = operands
    return f"({joint.join([first, *rest])})" if rest else first


def _pubmed(leaf: Leaf, lose: Callable[[str], None]) -> str:
    if isinstance(leaf, Dates):
        return f"{leaf.first}:{leaf.last}[{leaf.tag}]"
    if leaf.loose:
        # The words stay side by side, so that PubMed can map them to a subject.
        return _all_of(leaf.text.split(), " ")
    option = f":~{leaf.near}" if leaf.near is not None else "" if leaf.explode else ":noexp"
    text = f'"{leaf.text}"' if leaf.quoted or " " in leaf.text else leaf.text
    return text if leaf.tag == "all" else f"{text}[{leaf.tag}{option}]"


def _essie(words: list[str], leaf: Leaf, lose: Callable[[str], None]) -> str:
    if isinstance(leaf, Dates):
        lose("ClinicalTrials.gov: dates are those on which a trial was first posted")
        first, last = leaf.first.replace("/", "-"), leaf.last.replace("/", "-")
        return f"AREA[StudyFirstPostDate]RANGE[{(first + '-01-01')[:10]},{full_date(last)}]"
    if "*" in leaf.text:
        whole = (
            next(iter(matching(words, each.lower())), each) if "*" in each else each for each in patterns(leaf.text)
        )
        text = " ".join(whole).replace("*", "")
        lose(f"ClinicalTrials.gov has no wildcards, so '{leaf.text}' is searched as '{text}'")
        leaf = leaf._replace(text=text)
    if leaf.near is not None:
        lose(f"ClinicalTrials.gov has no proximity, so the words of '{leaf.text}' may be anywhere")
    if leaf.tag not in ("all", "ti"):
        lose(f"ClinicalTrials.gov has no [{leaf.tag}], so those terms are searched in all fields")
    texts = patterns(leaf.text) if leaf.near is not None else phrases(leaf)
    written = _all_of(_essie_phrase(patterns(text), leaf.quoted and leaf.near is None) for text in texts)
    return f"(AREA[BriefTitle]{written} OR AREA[OfficialTitle]{written})" if leaf.tag == "ti" else written


def _essie_phrase(words: list[str], quoted: bool) -> str:
    text = " ".join(f"\\{word}" if word.upper() in _ESSIE_WORDS | _ESSIE_SOURCES else word for word in words)
    return f'"{text}"' if quoted or len(words) > 1 else text


def full_date(date: str) -> str:
    """The last day of `YYYY`, `YYYY-MM` or `YYYY-MM-DD`."""
    year, month, *_ = *map(int, date.split("-")), 12
    return date if len(date) == 10 else f"{year:04}-{month:02}-{monthrange(year, month)[1]}"


def _lucene(leaf: Leaf, lose: Callable[[str], None]) -> str:
    if isinstance(leaf, Dates):
        raise QueryError("a Pyserini index has no dates; leave the range out")
    if leaf.tag not in _TEXT_TAGS:
        kind = "headings" if leaf.tag in HEADING_TAGS else "terms"
        lose(f"a Pyserini index has one field, so [{leaf.tag}] {kind} are searched as text")
    if "*" in leaf.text:
        lose(f"Lucene matches '{leaf.text}' against stems, not whole words")
    groups = [[word.lstrip("*") for word in patterns(text.lower())] for text in phrases(leaf)]
    if leaf.near is not None and len(groups[0]) > 1:
        return _all_of((f'"{" ".join(order)}"~{leaf.near}' for order in orders(groups[0])), " OR ")
    return _all_of(f'"{" ".join(words)}"' if len(words) > 1 else words[0] for words in groups)
