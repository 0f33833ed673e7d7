"""Counting a search log, whose rows are clicks, impressions, events, or totals for a pair."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from qrl.api import Columns, MissingColumn, Row, UserError, as_id, as_text, normalize, read_table
from qrl_plugins.datasets.readers.cells import as_number
from qrl_plugins.datasets.readers.columns import JUDGMENTS, with_own_names
from qrl_plugins.datasets.readers.judgments import JUDGED_PAIR
from qrl_plugins.datasets.readers.records import Account

_SEARCHERS = ("search", "request", "session", "visit", "user", "visitor", "client", "customer", "anonymous")
LOG: Columns = {
    **JUDGMENTS,
    "clicks": (*JUDGMENTS["clicks"], re.compile(r"(total|num|number of|n|url|product|search) clicks")),
    "clicked": ("clicked", "click", "is_click", "is_clicked", "was_clicked", "has_click", "click_flag"),
    "click time": (re.compile(r"click(ed)? ?(at|time|timestamp|ts|date)"),),
    "impressions": ("impressions", re.compile(r"((total|num|number of|n) )?(impressions|impr|impression count)")),
    "position": (
        *("position", "rank", "pos", "ordinal"),
        re.compile(r"(avg|average|mean|click|clicked|result|list|item|item list|product) ?(position|pos|rank)"),
    ),
    "event": ("event", "event_type", "event_name", "action", "action_name", "action_type"),
    "session": (*(f"{name}_id" for name in _SEARCHERS), "session", "user", "user_pseudo_id", "user_token"),
    "time": (re.compile(r"((event|search|created) ?)?(timestamp|time|date|datetime|ts|at)( utc)?"),),
}
_MEASURES = ("clicks", "clicked", "click time", "event")
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1),
    **dict.fromkeys(("false", "f", "no", "n"), 0),
}
_EMPTY = {"", "-", "n/a", "#n/a", "na", "nan", "null", "none", "\\n", "(not set)", "#div/0!"}
_CLICK_EVENT = re.compile(r"((search|result|product|item)\W?)*(click(ed|through)?|select(ed)?)(\W?(item|result))?")
_IMPRESSION_EVENT = re.compile(r"((search|result|product|item)\W?)*(impression|shown|view\W?item\W?list)")
_MAY_MEASURE = re.compile(r"(?i)click|select|chosen|relev|grade|rating|stars|judg|vote|impression")
_MEASURES_NOTHING = re.compile(r"(?i)(id|url|type|source)\W*$")


@dataclass(slots=True)
class LoggedQuery:
    """All that a log says of one query."""

    place: str
    text: str
    ids: set[str] = field(default_factory=set)
    """What the query id column holds. Many logs have a new one for each search."""
    sessions: set[str] = field(default_factory=set)
    splits: dict[str, str] = field(default_factory=dict)
    """Each value of the split column, with its first place."""
    counts: dict[tuple[str, float | None], list[float]] = field(default_factory=dict)
    """The clicks and the impressions of each item in each position."""


@dataclass(frozen=True)
class ClickLog:
    """A log's counts. Where it has no impressions, the counts of those mean nothing."""

    path: Path
    queries: list[LoggedQuery]
    has_impressions: bool
    has_positions: bool

    def searches(self, query: LoggedQuery) -> float:
        """Return how often a query was searched for, as far as the log shows it."""
        named = len(query.ids) if len(query.ids) > 1 else len(query.sessions)
        if not self.has_impressions:
            return named or max(1, sum(clicks for clicks, _ in query.counts.values()))
        shown: dict[str, float] = defaultdict(float)
        for (item, _), (_, impressions) in query.counts.items():
            shown[item] += impressions
        return max(1, named, *shown.values())


def read_log(path: Path, own_names: Mapping[Any, str], account: Account) -> ClickLog | None:
    """Count a log's rows. A file of grades, or of nothing but pairs and their clicks, gives None."""
    columns = with_own_names(LOG, own_names)
    named = [key for key in ("clicks", "impressions", "position", "event", "session") if own_names.get(key)]
    if own_names.get("grade") or not (used := _log_columns(path, columns, named, own_names.get("clicks") == "")):
        return None
    table = read_table(path, {key: columns[key] if key in used else () for key in columns}, [*JUDGED_PAIR, *named])
    counter = _RowCounter(used, account.notes)
    for place, row in table:
        counter.add(row, place)
    log = ClickLog(path, counter.queries(), counter.has_impressions(), counter.has_positions)
    if not any(clicks for query in log.queries for clicks, _ in query.counts.values()):
        events = f" Its events are {', '.join(counter.events)}, and a click's is called click." * ("event" in used)
        raise UserError(f"{path}: no row has a query, an item and a click.{events}")
    if "impressions" in used:
        shape = "has a pair's clicks and impressions"
    elif "event" in used:
        shape = "is an event"
    elif log.has_impressions:
        shape = "is an impression"
    else:
        shape = "has a pair's clicks" if counter.most_clicks > 1 else "is a click"
    account.sources += [table.describe("clicks"), f"Each row of this log {shape}."]
    return log


def _log_columns(path: Path, columns: Columns, named: list[str], rows_are_clicks: bool) -> set[str]:
    """Return the columns to read from a log, or none if the file is no log."""
    table = read_table(path, columns, JUDGED_PAIR)
    try:
        deque(islice(table, 1000), maxlen=0)  # In JSON Lines, the first objects may leave keys out.
    except MissingColumn:
        return set()
    found = table.used()
    measure = next((key for key in (*named, *_MEASURES) if key in _MEASURES and key in {*found, *named}), None)
    # Beside single impressions or clicks' positions, a score is the search engine's and a rating is the product's.
    is_log = measure in ("clicked", "click time") or ("position" in found and (measure or "time" in found))
    is_overruled = is_log and normalize(found.get("grade", "")) in ("score", "rating")
    if "grade" in found and not (named or rows_are_clicks or is_overruled):
        return set()
    signs = {"impressions", "position", "session"} | (set() if measure == "clicks" else {*_MEASURES, "time"})
    if not (signs & {*found, *named} or rows_are_clicks):
        return set()
    if measure is None and not rows_are_clicks:
        doubtful = [name for name in table.unused() if _MAY_MEASURE.search(name) and not _MEASURES_NOTHING.search(name)]
        if doubtful or "impressions" in found:
            raise UserError(
                f"{path} has '{doubtful[0] if doubtful else found['impressions']}', but no column that is known as"
                " the clicks. Name one in data.columns.clicks or data.columns.grade, or set data.columns.clicks to"
                ' "" if every row is a click'
            )
        if not (named or {"session", "time"} & found.keys()):
            raise UserError(
                f"{path} has '{found['position']}' and no clicks, so it may be a ranked list or a log. Give a list a"
                ' column of grades, or set data.columns.clicks to "" if every row is a click'
            )
    return {*found, *named} - ({*_MEASURES, "grade", "time"} - {measure})


class _RowCounter:
    """Adds up rows. A log repeats few values many times, so each distinct cell is parsed once."""

    def __init__(self, used: set[str], notes: Counter[str]) -> None:
        self._used, self._notes = used, notes
        self._measure = next((key for key in _MEASURES if key in used), "")
        self._by_name: dict[str, LoggedQuery] = {}
        self._wording = _parsed_once(lambda cell, _: "" if _is_empty(cell) else normalize(as_text(cell)))
        self._id = _parsed_once(lambda cell, place: "" if _is_empty(cell) else as_id(cell, place))
        self._position, self._count = _parsed_once(_as_position), _parsed_once(_as_count)
        self._event = _parsed_once(lambda cell, _: normalize(as_text(cell)).replace("_", " "))
        self._clicked: set[tuple[str, str, str]] = set()
        self._unclicked = False
        self.events: dict[str, tuple[int, int] | None] = {}
        """The clicks and impressions that each event stands for."""
        self.most_clicks = 0.0
        self.has_positions = False

    def add(self, row: Row, place: str) -> None:
        key = _as_key(row.get("query_id")) if "query" in self._used else self._id(row.get("query_id"), place)
        if not (name := self._wording(row.get("query"), place) if "query" in self._used else key):
            self._notes["rows of the log have no query, and are skipped"] += 1
            return
        if (query := self._by_name.get(name)) is None:
            query = self._by_name[name] = LoggedQuery(place, as_text(row.get("query")))
        if key:
            query.ids.add(key)
        if session := _as_key(row.get("session")):
            query.sessions.add(session)
        if "split" in row:
            query.splits.setdefault(as_text(row["split"]), place)
        if not (item := self._id(row["item_id"], place)) or not (measured := self._measured(row, place)):
            return
        clicks, impressions = measured
        if session and self._measure in ("", "click time") and clicks:
            if (name, session, item) in self._clicked:
                self._notes["clicks repeat one of their session, and are counted once"] += 1
                return
            self._clicked.add((name, session, item))
        if (position := self._position(row.get("position"), place)) is not None:
            self.has_positions = True
        if (totals := query.counts.get((item, position))) is None:
            query.counts[item, position] = [clicks, impressions]
        else:
            totals[0] += clicks
            totals[1] += impressions

    def _measured(self, row: Row, place: str) -> tuple[float, float] | None:
        """Return a row's clicks and impressions, or None if it is an event of another kind."""
        cell = row.get(self._measure)
        if self._measure == "event":
            if (event := self._event(cell, place)) not in self.events:
                is_click, is_shown = _CLICK_EVENT.fullmatch(event), _IMPRESSION_EVENT.fullmatch(event)
                self.events[event] = (1, 0) if is_click else (0, 1) if is_shown else None
            if (measured := self.events[event]) is None:
                self._notes[f"rows of the log have the event '{event}', and are skipped"] += 1
            return measured
        if self._measure == "click time":
            clicks = float(not _is_empty(cell))
        else:
            clicks = self._count(cell, place) if self._measure else 1
        if clicks > self.most_clicks:
            self.most_clicks = clicks
        elif not clicks:
            self._unclicked = True
        return clicks, self._count(row.get("impressions"), place) if "impressions" in self._used else 1

    def has_impressions(self) -> bool:
        """Without a column of them, rows are impressions if some have no click and the clicks are a flag."""
        if self._measure == "event":
            return (0, 1) in self.events.values()
        is_flag = self._measure != "clicks" or self.most_clicks <= 1
        return "impressions" in self._used or (is_flag and self._unclicked)

    def queries(self) -> list[LoggedQuery]:
        shown = [query for query in self._by_name.values() if query.counts]
        if bare := len(self._by_name) - len(shown):
            self._notes["of the log's queries have no item, and are left out"] += bare
        return shown


def _parsed_once[T](parse: Callable[[Any, str], T]) -> Callable[[Any, str], T]:
    known: dict[str | None, T] = {}

    def parsed(cell: Any, place: str) -> T:
        if not (cell is None or isinstance(cell, str)):
            return parse(cell, place)
        if cell not in known:
            known[cell] = parse(cell, place)
        return known[cell]

    return parsed


def _is_empty(cell: object) -> bool:
    return as_text(cell).casefold() in _EMPTY


def _as_key(cell: object) -> str:
    """Read an id that is only compared with others in its column, and is too rarely repeated to be kept."""
    text = cell if isinstance(cell, str) else as_text(cell)
    return "" if text.casefold() in _EMPTY else text


def _as_count(cell: object, place: str) -> float:
    """Read a flag or a count. A count is whole, so the mark in 1,500 or 1.500 is one of thousands."""
    text = as_text(cell).casefold()
    if text in _EMPTY or text in _FLAGS:
        return _FLAGS.get(text, 0)
    if isinstance(cell, str) and re.fullmatch(r"[1-9]\d{0,2}([.,'\u2019]\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    if (count := as_number(cell, place)) < 0:
        raise UserError(f"{place}: the count {count:g} is negative")
    return count


def _as_position(cell: object, place: str) -> float | None:
    """Read a position, in which a mark is one of decimals. A negative one is how some logs write an unknown one."""
    if _is_empty(cell):
        return None
    position = as_number(as_text(cell).replace(",", "."), place)
    return round(position, 1) if position >= 0 else None
