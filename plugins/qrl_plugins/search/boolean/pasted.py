"""Preparing a query, as a person pasted it or a model wrote it, for the grammar, and explaining what is wrong with it.

Each repair is guarded by a cheap test, because most queries need none and parsing is half of a search's time.
"""

import re

from qrl_plugins.search.boolean.spelling import composed
from qrl_plugins.search.boolean.subheadings import NAMES_WITH_AND
from qrl_plugins.search.boolean.terms import JOINER
from qrl_plugins.search.boolean.tree import QueryError

MAX_DEPTH = 100

_PUNCTUATION = str.maketrans("“”„‟«»\u2033\uff02\uff08\uff09\uff3b\uff3d\u200b\ufeff", '""""""""()[]  ', "\xad")
QUOTED_OR_TAG = r'"[^"]*"|\[[^\[\]]*\]'
_OPERAND_START = r"(?:(?<=\()|(?<=\bOR )|(?<=\bAND )|(?<=\bNOT )|^)"
DOI = r'\b10\.\d{4,9}/(?:[^\s()"\[\]]|\([^\s()"\[\]]+\))++'

_SUBHEADING_HALVES = [name.split(" and ") for name in NAMES_WITH_AND]
_SUBHEADING_NAMES = "|".join(rf"{first}\s*(?:\sand\s|&)\s*{last}" for first, last in _SUBHEADING_HALVES)
_SUBHEADING = re.compile(
    rf"{QUOTED_OR_TAG}|((?<=/) ?\*?(?:{_SUBHEADING_NAMES})\b"
    rf"|\b(?:{_SUBHEADING_NAMES})(?=[\s)]*+\[\s*(?:sh\b|subh|mesh\s*subh)))",
    re.IGNORECASE,
)
_MAYBE_SUBHEADING_TAG = re.compile(r"\[\s*[sSmM]")
_HEADING_WORD = rf"(?!AND |OR |NOT )[\w,/{JOINER}-]++"
_HEADING = re.compile(
    rf'"[^"]*"|({_OPERAND_START}(?:{_HEADING_WORD} ){{1,8}}?and(?: {_HEADING_WORD}){{1,8}})(?= ?\[(?i:mh|mesh|majr))'
)
_DOI_WITH_PARENTHESES = re.compile(rf"{QUOTED_OR_TAG}|((?=[^\s()]{{1,99}}\(){DOI})")
_LONE_OPERATOR_WORD = re.compile(rf"{QUOTED_OR_TAG}|{_OPERAND_START}(and|or|not)(?=\)| (?:AND|OR|NOT) |\s*$)")

_HISTORY = "a reference to an earlier search; give each search a line of its own, as in '#1 asthma'"
_OTHER_LANGUAGE = re.compile(
    rf"{QUOTED_OR_TAG}|{DOI}"
    r"|(?P<ovid>\.(?:mp|tw|ti|ab|sh|pt|kw|kf|af|fs|hw)(?:,[a-z]{2})*(?:\.|(?!\w))(?!\w)|\badj\d+\b|\b(?:or|and)/\d"
    r"|\bexp [^/\n\[]{1,99}/|(?<=[a-z])(?:\$\d?|/(?:(?= +(?:or|and|not) )|[ \r]*$))(?![^\s)]))"
    r"|(?P<history>#\d+|(?<=\n)(?:\w{1,3}\.)?[ (]*+\d{1,3}[a-z]?"
    r"(?:[ ()]++(?:or|and|not)[ (]++\d{1,3}[a-z]?)++[ )\r]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_MAYBE_OTHER_LANGUAGE = re.compile(r"[#./$\n]|adj\d|ADJ\d")


def with_plain_punctuation(text: str) -> str:
    """Replace a word processor's quotes, spaces and brackets with the ASCII ones."""
    return text if text.isascii() else composed(text.translate(_PUNCTUATION))


def with_names_protected(text: str, strategy: str) -> str:
    """Keep the grammar from splitting a subheading, a heading or a DOI that was written without quotes.

    `strategy` is all that was pasted, of which `text` may be one line.
    """
    if ("/" in text or _MAYBE_SUBHEADING_TAG.search(text)) and _may_name_subheading(text.lower()):
        text = _SUBHEADING.sub(_join_words, text)
    # Where operators are in capitals, the "and" of `Wounds and Injuries[mh]` belongs to the heading.
    if " and " in text and re.search(r"\b(AND|OR|NOT)\b", strategy):
        text = _HEADING.sub(_quote, text)
    return _DOI_WITH_PARENTHESES.sub(_quote, text) if "10." in text else text


def with_operator_words_quoted(text: str) -> str:
    """Quote an operator word in lower case that stands where only a term can, as in `wood AND not AND treated`."""
    return _LONE_OPERATOR_WORD.sub(_quote, text)


def _may_name_subheading(text: str) -> bool:
    return any(first in text and last in text for first, last in _SUBHEADING_HALVES)


def _join_words(match: re.Match[str]) -> str:
    return JOINER.join(match[1].replace("&", " and ").split()) if match[1] else match[0]


def _quote(match: re.Match[str]) -> str:
    return f'"{match[1]}"' if match[1] else match[0]


def refuse_other_languages(text: str) -> None:
    """Refuse Ovid's syntax and references to earlier searches, which would otherwise be searched as words."""
    if not _MAYBE_OTHER_LANGUAGE.search(text):
        return
    for match in _OTHER_LANGUAGE.finditer(text):
        if match.lastgroup:
            cause = _HISTORY if match.lastgroup == "history" else "Ovid syntax; translate the search to PubMed's"
            raise QueryError(f"'{match[0].strip()}' at position {match.start() + 1} is {cause}")


def check_pairs(text: str) -> None:
    """Refuse a quote or a parenthesis that has no partner, and parentheses that are nested too deeply."""
    opened, has_stray_quote = [], text.count('"') % 2
    for match in re.finditer(r'"[^"]*"|[()"]', text):
        # After a stray quote the pairs are out of step, and the first of them swallows a tag and an operator.
        if match[0] == '"' or (has_stray_quote and re.search(r"\][ )]*+(AND|OR|NOT) ", match[0])):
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
