"""Reading one term of a query with its field tag, and working out which words it requires."""

import re
from itertools import permutations

from qrl_plugins.search.boolean.spelling import patterns
from qrl_plugins.search.boolean.tags import DATE_TAGS, PROXIMITY_TAGS, SHORTENED_TAGS, short_form
from qrl_plugins.search.boolean.tree import Dates, Leaf, QueryError, Term
from qrl_plugins.search.words import without_function_words

LONGEST_PHRASE = 1000
MAX_NEAR_WORDS = 4

OPERATOR = r'(?i:and\s+not|and|or|not)(?![^\s()"])'
_WORD = rf'(?!{OPERATOR})[^\s()"\[\]&|]+'
TEXT = rf'(?:"[^"]*"|{_WORD}(?:\s+{_WORD})*)'
TAG = r"\[[^\[\]]*\]"
JOINER = "\0"
"""This stands for a space that must not end a word, as around the "and" of a subheading."""

_TEXT = re.compile(TEXT)
_PARTS = re.compile(r'("[^"]*"|[^\[]*)\s*(?:\[(.*?)\](.*))?', re.DOTALL)
_DATE = re.compile(r"(\d{4})(?:[/-](0?[1-9]|1[0-2])(?:[/-](0?[1-9]|[12]\d|3[01]))?)?", re.ASCII)
_SEARCHABLE = re.compile(r"[^\W_]")
_SHORT_STEM = re.compile(r"^(.{0,3}?)\*+")
_PROXIMITY = re.compile(r"~\d{1,6}", re.ASCII)


def read_term(token: str) -> Leaf | None:
    """Read text such as `"heart attack"[tiab:~2]`. Return None if it is only punctuation."""
    parts = _PARTS.fullmatch(token.replace(JOINER, " "))
    assert parts is not None
    text, written = " ".join(parts[1].replace('"', " ").split()), " ".join((parts[2] or "").split())
    name, _, option = written.partition(":")
    tag, notes = short_form(name) if written else "all", []
    name = tag if tag in SHORTENED_TAGS and written else name.strip()
    if tag in DATE_TAGS:
        return _read_dates(text + re.sub(TAG, "", parts[3]), name)
    if parts[3]:
        raise QueryError("a range with ':' needs dates, as in 2010:2020[dp]")
    if (usable := _SHORT_STEM.sub(r"\1 ", text)) != text:
        notes.append(f"the * in '{text}' counts as a space, since PubMed needs four characters before it")
        text = " ".join(usable.split())
    if not _SEARCHABLE.search(text):
        return None
    option, near = "".join(option.lower().split()), None
    if tag is None:
        notes.append(f"[{written}] is not a known field tag, so expect '{text}' to be searched in all fields")
        name = written
    elif option == "noexp":
        name += ":noexp"
    elif option and not _PROXIMITY.fullmatch(option):
        notes.append(f"':{option}' in [{written}] has no effect")
    elif option and (tag not in PROXIMITY_TAGS or "*" in text):
        notes.append(f"'{text}' is searched as a phrase, since proximity needs [ti], [tiab] or [ad] and no wildcard")
    elif option:
        name, near = f"{name}:{option}", int(option[1:])
    # Text that holds an operator word needs quotes, or it would not be one term when it is written out again.
    quoted = token.startswith('"') or near is not None or not _TEXT.fullmatch(text)
    term = Term(text, tag or "all", quoted, option != "noexp", near, tuple(notes), name)
    if len(text) > LONGEST_PHRASE and max(map(len, _pieces(term))) > LONGEST_PHRASE:
        raise QueryError(f"a word or phrase has more than {LONGEST_PHRASE:,} characters")
    return term


def _pieces(term: Term) -> list[str]:
    return listed_ids(term) if term.tag == "pmid" else term.text.split() if term.loose else [term.text]


def _read_dates(text: str, tag: str) -> Dates:
    ends = [_DATE.fullmatch(end.strip(' "')) for end in " ".join(text.split()).split(":")]
    days = ["/".join(part.zfill(2) for part in end.groups() if part) for end in ends if end]
    if len(days) != len(ends) or len(days) > 2:
        raise QueryError(f"cannot read '{text}' as a date or a range, such as 2010/06 or 2010:2020")
    return Dates(days[0], days[-1], tag)


def listed_ids(term: Term) -> list[str]:
    """Return the ids of a term such as `11, 22[pmid]`, any one of which matches."""
    return [key for key in re.split(r"[\s,;]+", term.text) if _SEARCHABLE.search(key)]


def phrases(term: Term) -> list[str]:
    """Return the texts that must all occur. A loose term has one for each of its meaningful words."""
    if not term.loose or " " not in term.text:
        return [term.text]
    return list(filter(patterns, dict.fromkeys(without_function_words(term.text).split()))) or [term.text]


def orders(words: list[str]) -> list[tuple[str, ...]]:
    """Return every order of the words, because an engine's proximity search favours the order that it is given."""
    if len(words) > MAX_NEAR_WORDS:
        raise QueryError(f"'{' '.join(words)}': proximity takes at most {MAX_NEAR_WORDS} words here")
    return list(dict.fromkeys(permutations(words)))
