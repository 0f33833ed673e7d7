"""Which fields of the local index hold each part of a record, and which of them each tag searches."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import chain

from qrl.api import Record
from qrl_plugins.search.boolean.spelling import heading_key, standard_spelling

WORD_FIELDS = (
    *("title", "text", "indexing", "other", "ot", "nm", "ta", "la", "ad", "si"),
    *("au", "au_short", "1au", "1au_short", "lastau", "lastau_short"),
)
"""These are split into words. A `_short` field has names with fewer initials, which an unquoted name also matches."""
WHOLE_FIELDS = ("mh", "majr", "sh", "pt", "pmid", "doi")
"""These match only a whole value."""
UNRANKED = ("doi", "affiliations", "identifiers", "other")
"""The fields of a record that no engine ranks by, although untagged terms find them."""

_INDEXED_IN = {
    "keywords": ("text", "ot"),
    "substances": ("indexing", "nm"),
    "types": ("indexing",),
    "authors": ("au",),
    "journal": ("ta",),
    "language": ("la",),
    "affiliations": ("ad",),
    "identifiers": ("si",),
    "doi": ("other",),
    "other": ("other",),
}
_MATCHED_WHOLE_IN = {"types": "pt", "doi": "doi"}
_SEARCHED_BY = {
    "ti": ("title",),
    "tiab": ("title", "text"),
    "tw": ("title", "text", "indexing", "si"),
    "all": ("title", "text", "indexing", "other", "au", "au_short", "ta", "la", "ad", "si"),
}
STAND_INS = {
    **dict.fromkeys(("aid", "lid"), ("doi", "DOIs")),
    **dict.fromkeys(("cn", "fau"), ("au", "all authors' names")),
    "rn": ("nm", "the names of substances"),
    **dict.fromkeys(("book", "cois", "ed", "fir", "gr", "ir", "ps", "pubn", "tt"), ("other", "all the minor fields")),
}
"""For a tag without a field of its own: the field that is searched in its place, and what that field holds."""

_NAME = re.compile(r"([^,]+ )([A-Z]{1,4})(?: (?:Jr|Sr|\d\w\w))?")
_CITABLE_ID = re.compile(r"(?:NCT)?\d{5,}")


def searched_fields(tag: str, quoted: bool) -> tuple[str, ...]:
    """Return the fields that a tag searches, which are none if the mirror has nothing for the tag."""
    if tag in _SEARCHED_BY:
        return _SEARCHED_BY[tag]
    field = STAND_INS[tag][0] if tag in STAND_INS else tag
    if f"{field}_short" in WORD_FIELDS and not quoted:
        return field, f"{field}_short"
    return (field,) if field in WORD_FIELDS or field in WHOLE_FIELDS else ()


def indexed_values(record: Record) -> dict[str, list[str]]:
    """Return a record's values for each field of the index.

    A record's field of several values, such as `mesh`, has one on each line. A field that is not named in this module
    counts as part of the abstract.
    """
    values: dict[str, list[str]] = defaultdict(list, title=[standard_spelling(record.text)], pmid=[record.id.lower()])
    for name, text in record.fields.items():
        if not text or name == "title":
            continue
        text = standard_spelling(text)
        if name == "mesh":
            columns = zip(*map(_heading_values, text.splitlines()), strict=True)
            for field, column in zip(("indexing", "mh", "majr", "sh"), columns, strict=True):
                if any(column):
                    values[field] += chain.from_iterable(column)
        elif name in _INDEXED_IN:
            lines = text.splitlines()
            for field in _INDEXED_IN[name]:
                values[field] += lines
            if name in _MATCHED_WHOLE_IN:
                values[_MATCHED_WHOLE_IN[name]] += map(heading_key, lines)
        else:
            values["text"].append(text)
    if "au" in values:
        _add_authors(values)
    # PubMed's All Fields includes a citation's id and year. A short id is left out, or "type 2" would find record 2.
    if _CITABLE_ID.fullmatch(record.id):
        values["other"].append(record.id)
    if record.date and "ta" in values:
        values["other"].append(record.date[:4])
    return values


def _add_authors(values: dict[str, list[str]]) -> None:
    """Add the first and the last author, and each name with fewer initials.

    Only names such as `Smith JA` count. The list also has groups, and may follow a name with its full form.
    """
    names, shorter, last_start = [], [], ""
    for match in filter(None, map(_NAME.fullmatch, values["au"])):
        surname, initials = match.groups()
        is_full_form = bool(last_start) and surname.startswith(last_start)
        if not is_full_form:
            names.append(match[0])
            shorter.append([surname + initials[:n] for n in range(1, len(initials))] if initials[1:] else [])
            last_start = surname + initials[0]
    if names:
        values["1au"], values["lastau"] = names[:1], names[-1:]
    values["au_short"] = list(chain.from_iterable(shorter))
    values["1au_short"], values["lastau_short"] = (shorter[0], shorter[-1]) if names else ([], [])


@lru_cache(200_000)
def _heading_values(line: str) -> tuple[tuple[str, ...], ...]:
    """Return a heading's values for `indexing`, `mh`, `majr` and `sh`.

    It is written as MEDLINE does, such as `Asthma/*drug therapy/blood`, where a star marks a major topic.
    """
    name, *subheadings = line.split("/")
    heading = heading_key(name.lstrip("*"))
    words, headings, major, keys = [name, *subheadings], [heading], [heading] if "*" in line else [], []
    for subheading in subheadings:
        if "&" in subheading:
            words.append(subheading.replace("&", "and"))
        keys.append(heading_key(subheading.lstrip("*")))
        headings.append(f"{heading}/{keys[-1]}")
        if "*" in name or "*" in subheading:
            major.append(headings[-1])
    return tuple(words), tuple(headings), tuple(major), tuple(keys)
