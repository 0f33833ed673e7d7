"""Finding the references to other lines in one line of a numbered strategy."""

import re
from collections.abc import Container

from qrl_plugins.search.boolean.pasted import DOI, QUOTED_OR_TAG
from qrl_plugins.search.boolean.tree import QueryError

_SPAN = r"#?\d{1,3}(?: ?[-\u2010-\u2014] ?#?\d{1,3})?(?!\d)"
_SPANS = rf"{_SPAN}(?: ?, ?{_SPAN})*+"
RANGE = rf"(?i:\b(?:or|and)/{_SPANS}|(?<![\w/.,-]){_SPANS}/(?:or|and)\b|\{{(?:or|and) {_SPANS}\}})"
"""`OR/1-4`, `#1-#4/OR`, or the Cochrane Library's `{OR #1-#4}`."""

_OPERATOR = r"(?i:and|or|not)"
_LITERAL = rf"{QUOTED_OR_TAG}|{DOI}"
_RANGE = re.compile(rf"{_LITERAL}|({RANGE})")
_MARKED = re.compile(rf"{_LITERAL}|#(\d{{1,9}})")
_UNSPACED = re.compile(rf"{_LITERAL}|((?<=[^\s(])(?=#\d)|#\d++(?=[^\s)]))")
_BARE = re.compile(
    rf"{_LITERAL}|((?:^|\(|(?<![\w-]){_OPERATOR} ) ?)(\d{{1,3}})(?= ?$| ?\)(?![ )]*\[)| {_OPERATOR}[ (])"
)
_ONLY_NUMBERS = re.compile(rf"[( ]*+#?\d{{1,3}}(?:[() ]++(?:{_OPERATOR}[( ]++)++#?\d{{1,3}})*+[) ]*")
_SPAN_ALONE = re.compile(rf"{_LITERAL}|(#\d+ ?[-\u2010-\u2014] ?#?\d+)")


def has_only_numbers(line: str) -> bool:
    """Whether the line is like `(1 or 2) and 3`, whose numbers can only be meant as lines."""
    return bool(_ONLY_NUMBERS.fullmatch(line))


def has_range(line: str) -> bool:
    return any(match[1] for match in _RANGE.finditer(line))


def marked_numbers(line: str) -> list[int]:
    """Return the numbers that are written with a `#`."""
    return [int(match[1]) for match in _MARKED.finditer(line) if match[1]]


def with_bare_numbers_marked(line: str) -> str:
    """Put a `#` before each short number that is a whole operand, unlike those of `type 2` and `2[ip]`."""
    return _BARE.sub(lambda match: f"{match[1]}#{match[2]}" if match[2] else match[0], line)


def with_ranges_written_out(line: str, lines: Container[int]) -> str:
    """Replace each range with its lines, and set every reference apart from what is next to it."""

    def written_out(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        numbers: dict[int, None] = {}
        for span in re.findall(_SPAN, match[1]):
            ends = [int(end) for end in re.findall(r"\d+", span)]
            if ends[0] > ends[-1]:
                raise QueryError(f"the range '{match[1]}' runs backwards")
            numbers |= dict.fromkeys(range(ends[0], ends[-1] + 1))
        if missing := [number for number in numbers if number not in lines]:
            raise QueryError(f"the range '{match[1]}' takes in #{missing[0]}, and there is no such line")
        joined = (" OR " if "or" in match[1].lower() else " AND ").join(f"#{number}" for number in numbers)
        return joined if match[1] == line else f"({joined})"

    line = _RANGE.sub(written_out, line)
    if span := next((match[1] for match in _SPAN_ALONE.finditer(line) if match[1]), None):
        raise QueryError(f"'{span}' does not say how its lines are joined; write {span}/OR or {span}/AND")
    return _UNSPACED.sub(lambda match: match[0] if match[1] is None else f"{match[1]} ", line)
