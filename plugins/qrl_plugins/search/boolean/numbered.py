"""Splitting a pasted strategy into its numbered lines.

A text is a strategy only if a `#` marks a line's number, or some line refers to another. Any other text is one query,
whose line breaks are spaces and whose numbers are words.
"""

import csv
import io
import re
from dataclasses import dataclass, field
from itertools import pairwise

from qrl_plugins.search.boolean import references
from qrl_plugins.search.boolean.pasted import QUOTED_OR_TAG
from qrl_plugins.search.boolean.terms import OPERATOR
from qrl_plugins.search.boolean.tree import QueryError

MAX_ROWS = 2000

_NOT_AN_OPERAND = rf"(?:(?={references.RANGE})|(?!{OPERATOR}|(?i:and|or|not)#|[)&|]))"
_HASH_LABEL = re.compile(rf"#(\d{{1,6}})(?:[.:)]\s*+|\s++|$|(?=[(\"]))(?![-\u2010-\u2014] ?#?\d){_NOT_AN_OPERAND}")
_PUNCTUATED_LABEL = re.compile(rf"(\d{{1,3}})(?:\.(?!\d)|[:)](?!\S)|\)(?=[^\W\d])| *\t)\s*+{_NOT_AN_OPERAND}")
_BARE_LABEL = re.compile(rf"(\d{{1,3}})(?:\s++|$){_NOT_AN_OPERAND}")
_CONTINUES = re.compile(rf"(?!{references.RANGE})(?:{OPERATOR}|[)\[&|])")
_DANGLES = re.compile(r"(?i)(?:(?<![^\s)\]\"])(?:and|or|not)|[(&|])$")
_SEARCH_SYNTAX = re.compile(r'["\[*]|#\d|\b(?:AND|OR|NOT)\b')
_HIT_COUNT = re.compile(r"(?<!\s)(\s++)\(?\d{1,3}(?:[,.]?\d{3})*\)?(?:\s+\d\d:\d\d:\d\d)?$")
PUBMED_WORDING = re.compile(r"^Search(?::\s*|\s(?=[#(]))|\sSort by: (?:Most Recent|Best Match|Publication Date)$")
"""What PubMed's page of earlier searches shows around each one."""
_HISTORY_HEADER = re.compile(r'(?i)\s*"?Search number"?([,;\t])"?Query\b')


@dataclass
class Numbered:
    """A strategy as it was written."""

    lines: dict[int, str] = field(default_factory=dict)
    """Each line's text by its number, in the order in which they run. Every reference has the form `#1`."""
    notes: list[str] = field(default_factory=list)
    """A message for each part of the text that is not searched."""


@dataclass
class _Entry:
    number: int | None
    text: str


def read_numbered(text: str) -> Numbered | None:
    """Return a strategy's lines, or None if the text is one query."""
    strategy = Numbered()
    if header := _HISTORY_HEADER.match(text):
        entries = _history_entries(text, header[1], strategy.notes)
    else:
        rows = [row.strip() for row in text.splitlines()]
        labels = _labels(rows)
        if not _is_strategy(rows, labels):
            return None
        if len(rows) > MAX_ROWS:
            raise QueryError(f"the strategy has {len(rows):,} lines, and the limit is {MAX_ROWS:,}")
        entries = _labelled_entries(text, labels, strategy.notes) if labels else _unlabelled_entries(rows)
    if all(later.number and later.number < (entry.number or 0) for entry, later in pairwise(entries)):
        entries.reverse()
    number, written = 0, {}
    for entry in entries:
        number = number + 1 if entry.number is None else entry.number
        if number in written:
            raise QueryError(f"two lines have the number {number}")
        written[number] = entry.text.strip()
    lines = _without_hit_counts(written).items()
    strategy.lines = _with_references_marked({n: PUBMED_WORDING.sub("", " ".join(line.split())) for n, line in lines})
    return strategy


def lacks_combining_line(text: str) -> bool:
    """Whether a text that is one query looks like lines 1, 2 and so on."""
    return len(_labels([row.strip() for row in text.splitlines()])) > 1


def _labels(rows: list[str]) -> dict[int, _Entry]:
    """Return the number and the rest of each row that begins with a line's number, by the row's position."""
    hashed = {at: match for at, row in enumerate(rows) if (match := _HASH_LABEL.match(row))}
    # `#2` alone is a reference if it ends a wrapped line, or the whole text.
    labels = {
        at: _Entry(int(match[1]), rows[at][match.end() :])
        for at, match in hashed.items()
        if match.end() < len(rows[at]) or (any(rows[at + 1 : at + 3]) and not (at and _DANGLES.search(rows[at - 1])))
    }
    if labels:
        return labels
    filled = [(at, row) for at, row in enumerate(rows) if row]
    is_newest_first = bool(filled and re.match(r"1\b", filled[-1][1]) and _BARE_LABEL.match(filled[-1][1]))
    previous = ""
    for at, row in filled:
        match = _PUNCTUATED_LABEL.match(row) or _BARE_LABEL.match(row)
        is_punctuated = match and match.re is _PUNCTUATED_LABEL
        may_be_a_term = not is_punctuated or ")" in row[:4]
        is_in_sequence = match and (is_punctuated or labels or match[1] == "1" or is_newest_first)
        if match and is_in_sequence and not (may_be_a_term and _DANGLES.search(previous)):
            labels[at] = _Entry(int(match[1]), row[match.end() :])
        previous = row
    return labels if len(labels) > 1 else {}


def _is_strategy(rows: list[str], labels: dict[int, _Entry]) -> bool:
    if any(rows[at].startswith("#") for at in labels):
        return True
    if sum(map(bool, rows)) < 2:
        return False
    texts = [" ".join((labels[at].text if at in labels else row).split()) for at, row in enumerate(rows)]
    if references.marked_numbers(" ".join(texts)) or any(map(references.has_range, texts)):
        return True
    numbers = {label.number for label in labels.values()}
    if not numbers >= {1, 2}:
        return any(references.has_only_numbers(text) and re.search("[a-zA-Z]", text) for text in texts[1:])
    marked = (references.with_bare_numbers_marked(text) for text in texts if not text.isdecimal())
    return any(numbers.intersection(references.marked_numbers(text)) for text in marked)


def _unlabelled_entries(rows: list[str]) -> list[_Entry]:
    entries: list[_Entry] = []
    for row in filter(None, rows):
        if entries and (_CONTINUES.match(row) or _is_unfinished(entries[-1].text)):
            entries[-1].text += f" {row}"
        else:
            entries.append(_Entry(None, row))
    return entries


def _labelled_entries(text: str, labels: dict[int, _Entry], notes: list[str]) -> list[_Entry]:
    """A row without a number continues the line above it, combines earlier lines, or is a heading."""
    entries: list[_Entry] = []
    written = text.splitlines(keepends=True)
    for at, row in enumerate(rows := [row.strip() for row in written]):
        last = entries[-1].text if entries else ""
        if at in labels:
            entries.append(labels[at])
        elif not row:
            continue
        elif entries and (not last or _CONTINUES.match(row) or _is_unfinished(last) or last.count('"') % 2):
            entries[-1].text = f"{last} {row}"
        elif entries and (re.match(rf"[( ]*#\d|{references.RANGE}", row) or _combines_numbers(row)):
            entries.append(_Entry(None, row))
        elif _is_heading(last) and _SEARCH_SYNTAX.search(row):
            notes.append(f"'{last}' is taken for a heading, and is not searched")
            entries[-1].text = row
        elif entries and rows[at - 1] and not re.search(r'(?:[])"]|#\d+)$', last) and not _is_heading(row):
            entries[-1].text = f"{last} {row}"
        elif not _SEARCH_SYNTAX.search(row):
            notes.append(f"'{' '.join(row.split())[:80]}' is taken for a heading, and is not searched")
        else:
            place = f"'{row[:40]}' at position {sum(map(len, written[:at])) + 1}"
            raise QueryError(f"{place} needs a line number, or an operator that joins it to the line above")
    return entries


def _combines_numbers(row: str) -> bool:
    return references.has_only_numbers(row) and not row.isdecimal()


def _is_heading(text: str) -> bool:
    """Whether the text is like `Population: adults with asthma`."""
    return bool(re.search(r"[^\W\d]:(?!\S)", PUBMED_WORDING.sub("", text))) and not _SEARCH_SYNTAX.search(text)


def _is_unfinished(text: str) -> bool:
    syntax = re.sub(QUOTED_OR_TAG, "", text)
    return bool(_DANGLES.search(text[-5:])) or syntax.count("(") > syntax.count(")") or "[" in syntax


def _history_entries(text: str, delimiter: str, notes: list[str]) -> list[_Entry]:
    """Read the CSV file that PubMed's Advanced page downloads."""
    entries = []
    rows = csv.DictReader(io.StringIO(text.lstrip(), newline=None), delimiter=delimiter, restval="")
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    for row in rows:
        number, query = row["search number"].strip(" #"), row.get("query", "")
        if re.fullmatch(r"\d{1,6}", number):
            entries.append(_Entry(int(number), query))
        elif number or query:
            raise QueryError(f"row {rows.line_num} of the search history has no search number")
        if filters := row.get("filters", "").strip():
            notes.append(f"#{number} had the filters '{filters}' in PubMed, which are not applied; write them as terms")
    if not entries:
        raise QueryError("the search history has no searches")
    return entries


def _without_hit_counts(lines: dict[int, str]) -> dict[int, str]:
    """Drop the results of a strategy that was copied from a table.

    A number at the end of a line is one if a tab comes before it. Otherwise every line must have one, and on some line
    it must follow what no term can go on from, since `type 2` and `phase 3` end in numbers too.
    """
    counts = {number: match for number, text in lines.items() if (match := _HIT_COUNT.search(text))}
    cut = {
        number: text for number, match in counts.items() if not _DANGLES.search(text := lines[number][: match.start()])
    }
    is_column = len(cut) == len(lines) > 1 and any(re.search(r'[])"\d]$', text) for text in cut.values())
    return lines | {number: text for number, text in cut.items() if is_column or "\t" in counts[number][1]}


def _with_references_marked(lines: dict[int, str]) -> dict[int, str]:
    """Where references are written with `#`, a number without one is a word, unless its line has only numbers."""
    uses_marks, marked = len(lines) == 1 or any(map(references.marked_numbers, lines.values())), {}
    for number, text in lines.items():
        try:
            text = references.with_ranges_written_out(text, lines)
        except QueryError as error:
            raise QueryError(f"line {number}: {error}") from error
        has_bare = references.has_only_numbers(text) or not uses_marks
        marked[number] = references.with_bare_numbers_marked(text) if has_bare else text
    return marked
