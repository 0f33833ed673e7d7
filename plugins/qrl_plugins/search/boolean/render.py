"""Writing a parsed query in each engine's language, with full parentheses, and naming what that loses."""

import re
from calendar import monthrange
from collections.abc import Callable
from fnmatch import filter as matching
from functools import partial
from typing import NamedTuple

import regex

from qrl_plugins.search.boolean.spelling import WORD_WITH_WILDCARDS, patterns
from qrl_plugins.search.boolean.tags import HEADING_TAGS, NAME_TAGS
from qrl_plugins.search.boolean.terms import listed_ids, orders, phrases
from qrl_plugins.search.boolean.tree import Dates, Group, Leaf, Node, QueryError, Term, notes

ESSIE_LONGEST_TERM = 12
"""ClinicalTrials.gov is reported to refuse a term of more words than this as too complicated."""

_ESSIE_KEYWORD = re.compile(
    r"(?<!\S)(?=(?:AND|OR|NOT|AREA|SEARCH|RANGE|TILT|EXPANSION|COVERAGE|ALL|MISSING|MIN|MAX|DISTANCE)(?!\S))",
    re.IGNORECASE,
)
_ESSIE_SYNTAX = re.compile(r"[\[\]\\\x00-\x1f]")
# Lucene's tokenizer keeps "Crohn's", "0.9" and "1,000" whole.
_LUCENE_WORD = regex.compile(r"_*+[\p{L}\p{N}](?:[\w*]|(?<=\d)[.,](?=\d)|(?<=\p{L})['\u2019.](?=\p{L}))*")


class Rendered(NamedTuple):
    """A query in one engine's language, and a message for each thing that the engine cannot do."""

    query: str
    losses: list[str]


class _Parts(NamedTuple):
    """One term in an engine's language. Several parts need parentheses when they stand beside other terms."""

    parts: list[str]
    separator: str = " AND "

    def text(self, enclose: bool) -> str:
        joined = self.separator.join(self.parts)
        return f"({joined})" if enclose and len(self.parts) > 1 else joined


_ReportLoss = Callable[[str], None]


def to_pubmed(tree: Node) -> Rendered:
    """Write the query for PubMed. Every field tag is kept, whether it is known or not."""
    return _render(tree, _pubmed, "NOT")


def to_essie(tree: Node, question: str = "") -> Rendered:
    """Write the query in Essie, the language of ClinicalTrials.gov, where NOT is unary and AND binds before OR.

    It has no wildcards, and a bare stem would match nothing, so a word of the `question` that fits is searched instead.
    """
    return _render(tree, partial(_essie, patterns(question.lower().replace("*", " "))), "AND NOT")


def to_lucene(tree: Node) -> Rendered:
    """Write the query for Lucene's query parsers, over one text field. Only its operators are in capitals."""
    return _render(tree, _lucene, "AND NOT")


def full_date(date: str) -> str:
    """Return the last day of `YYYY`, `YYYY-MM` or `YYYY-MM-DD`."""
    year, month, *_ = *map(int, date.split("-")), 12
    return date if len(date) == 10 else f"{year:04}-{month:02}-{monthrange(year, month)[1]}"


def _render(tree: Node, write: Callable[[Leaf, _ReportLoss], _Parts], subtract: str) -> Rendered:
    losses = notes(tree)

    def text(node: Node, enclose: bool) -> str:
        if isinstance(node, Group):
            operator = subtract if node.operator == "NOT" else node.operator
            return _Parts([text(operand, True) for operand in node.operands], f" {operator} ").text(enclose)
        if isinstance(node, Term) and node.tag == "pmid":
            ids = [node._replace(text=key) for key in listed_ids(node)]
            return _Parts([write(term, losses.append).text(True) for term in ids], " OR ").text(enclose)
        return write(node, losses.append).text(enclose)

    query = text(tree, False)
    return Rendered(query, list(dict.fromkeys(losses)))


def _pubmed(leaf: Leaf, lose: _ReportLoss) -> _Parts:
    if isinstance(leaf, Dates):
        span = leaf.first if leaf.first == leaf.last else f"{leaf.first}:{leaf.last}"
        return _Parts([f"{span}[{leaf.tag}]"])
    tag = f"[{leaf.written_tag or leaf.tag}]" if leaf.written_tag or leaf.tag != "all" else ""
    if leaf.loose:
        # The words stay side by side, so that PubMed can map them to a subject.
        *words, last = leaf.text.split()
        return _Parts([*words, last + tag], " ")
    needs_quotes = leaf.quoted or (" " in leaf.text and leaf.tag not in NAME_TAGS)
    return _Parts([f'"{leaf.text}"{tag}' if needs_quotes else leaf.text + tag])


def _essie(question: list[str], leaf: Leaf, lose: _ReportLoss) -> _Parts:
    if isinstance(leaf, Dates):
        lose("ClinicalTrials.gov: dates are those on which a trial was first posted")
        first, last = leaf.first.replace("/", "-"), leaf.last.replace("/", "-")
        return _Parts([f"AREA[StudyFirstPostDate]RANGE[{(first + '-01-01')[:10]},{full_date(last)}]"])
    text = leaf.text
    if "*" in text:
        text = WORD_WITH_WILDCARDS.sub(lambda word: _completed(word[0], question), text).replace("*", "")
        lose(f"ClinicalTrials.gov has no wildcards, so '{leaf.text}' is searched as '{text}'")
    if leaf.tag not in ("all", "ti"):
        lose(f"ClinicalTrials.gov has no [{leaf.tag}], so those terms are searched in all fields")
    term = leaf._replace(text=" ".join(_ESSIE_SYNTAX.sub(" ", text).split()))
    if term.near is not None:
        lose(f"ClinicalTrials.gov has no proximity, so the words of '{leaf.text}' may be anywhere")
        written = _Parts([_essie_word(word) for word in patterns(term.text)])
    elif not term.loose:
        written = _Parts([f'"{text}"' if term.quoted or " " in text else _essie_word(text) for text in _texts(term)])
    elif len(patterns(term.text)) > ESSIE_LONGEST_TERM:
        lose(f"ClinicalTrials.gov takes {ESSIE_LONGEST_TERM} words in a term, so a longer one is split into its words")
        written = _Parts([_essie_word(word) for word in phrases(term)])
    else:
        # The words stay side by side, so that the service can expand them to their synonyms.
        written = _Parts([_essie_word(word) for word in term.text.split() if patterns(word)], " ")
    if term.tag == "ti":
        return _Parts([f"AREA[{area}]{written.text(True)}" for area in ("BriefTitle", "OfficialTitle")], " OR ")
    return written


def _completed(pattern: str, words: list[str]) -> str:
    """Return the first of `words` that a pattern with wildcards fits, or else the pattern."""
    return next(iter(matching(words, pattern.lower())), pattern) if "*" in pattern else pattern


def _essie_word(word: str) -> str:
    """Escape a word that Essie would read as syntax. Between quotes, no word is syntax."""
    return _ESSIE_KEYWORD.sub(r"\\", word.strip(",;:"))


def _texts(term: Term) -> list[str]:
    """Return the texts to require of an engine without headings, where a heading and its subheading are two."""
    return list(filter(patterns, term.text.split("/"))) if term.tag in ("mh", "majr") else phrases(term)


def _lucene(leaf: Leaf, lose: _ReportLoss) -> _Parts:
    if isinstance(leaf, Dates):
        raise QueryError("a Pyserini index cannot search for dates; leave the range out")
    if leaf.tag != "all":
        kind = "headings" if leaf.tag in HEADING_TAGS else "terms"
        lose(f"a Pyserini index has one field, so [{leaf.tag}] {kind} are searched in all of a record's text")
    if "*" in leaf.text:
        lose(f"Lucene matches '{leaf.text}' against stems, not whole words")
    groups = [_LUCENE_WORD.findall(text.lower()) for text in _texts(leaf)]
    if leaf.near is not None and len(groups[0]) > 1:
        return _Parts([f'"{" ".join(order)}"~{leaf.near}' for order in orders(groups[0])], " OR ")
    return _Parts([_lucene_phrase(words) for words in groups])


def _lucene_phrase(words: list[str]) -> str:
    """Quote all but a plain word, because Lucene would OR the pieces of a word that its tokenizer splits."""
    text = " ".join(words)
    return text if len(words) == 1 and ("*" in text or (text.isascii() and text.isalnum())) else f'"{text}"'
