"""Reading a table of review topics: each question's parts, its date and the studies that the review included."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from qrl.api import Columns, Record, Row, UserError, as_id, as_text, digest, read_table, warn
from qrl_plugins.datasets.readers.cells import as_date, as_weight, day_comes_first
from qrl_plugins.datasets.readers.columns import SPLIT
from qrl_plugins.datasets.readers.pico_labels import OTHER_FRAMES, OTHER_PARTS, PARTS, split_labelled
from qrl_plugins.datasets.readers.records import Account, distinct
from qrl_plugins.datasets.readers.study_ids import StudyIds, read_study_ids
from qrl_plugins.datasets.splitting import SplitMarks

TopicColumn = Literal["id", "P", "I", "C", "O", "input", "included", "decision", "date", "weight", "split"]


def _phrase(key: str, *others: str) -> re.Pattern[str]:
    """Match a header that has a word of `key`, and otherwise only the words of `others` and small connectives."""
    allowed = "|".join([key, *others, "s", "or", "and", "of", "the"])
    return re.compile(rf"(?=.*\b(?:{key})\b)(?:(?:{allowed})(?: |$))+")


def _part_names(letter: str) -> tuple[str | re.Pattern[str], ...]:
    names = [form for name in PARTS[letter] for form in (name, f"{name}s")]
    qualifiers = "types?|target|study|main|primary|key|interest|groups?|measures?|problem|condition|treatment|pico"
    return f"pico.{letter}", letter, *names, _phrase("|".join(names), letter.lower(), qualifiers, "index|test|arm")


_ID_WORDS = "pmids?|pubmed|nct|ncts|nctids?|dois?"
_STUDY_WORDS = "study|studies|trials?|references?|papers?|articles?|records?|publications?|ids?|list"
TOPICS: Columns = {
    "id": ("id", "topic_id", "review_id", "query_id"),
    **{letter: _part_names(letter) for letter in PARTS},
    "input": ("input", "question", "query", "review_question", "research_question", "pico"),
    # A column that says both "included" and the kind of id outranks a bare PMID, which may be the review's own.
    "included": (
        *("publication_pmids", "trial_nctids", "included_pmids"),
        re.compile(rf"(?=.*\binclu)(?!number)(?:{_phrase(_ID_WORDS, 'included?', 'numbers?', _STUDY_WORDS).pattern})"),
        *("pmids", "pmid", "nct_ids", "label", "included_studies", "included", "studies", "relevant"),
        _phrase("included|relevant", _STUDY_WORDS),
        re.compile(rf"(?!number)(?:{_phrase(_ID_WORDS, 'relevant', 'numbers?', _STUDY_WORDS).pattern})"),
    ),
    "decision": ("decision", "label_included", "included", "include", "relevant", "relevance", "label"),
    "date": (
        *("pub_date", "date", "search_date", "publication_date"),
        re.compile(r"(?=.*search)(?=.*\b(?:date|last|until|to)\b)(?!.*\b(?:first|start|from|strategy|terms?|by)\b).*"),
        re.compile(r"cut ?off(?: date)?|end date|date (?:limit|published|of publication)"),
    ),
    "weight": ("weight",),
    "split": SPLIT,
}
QUESTION = (*PARTS, "input")
"""A table of topics must have one of these columns."""
HEADINGS = {"id": ["_id"], "mesh": ["mesh"]}
_DECISIONS = {
    **dict.fromkeys(("1", "yes", "y", "true", "include", "included", "relevant"), True),
    **dict.fromkeys(("0", "no", "n", "false", "exclude", "excluded", "irrelevant", ""), False),
}
_FURTHER_CONCEPTS = ("context", "condition")
_REMEDIES = {"S": ". For blocks, label a setting 'Context:', or choose a generator.filter for a design", "T": ""}
_EXAMPLES_SHOWN = 10


def question(parts: Row, place: str) -> Record:
    """Return a query without an id, from its parts by their letters, and any further concepts by their names."""
    searched = dict.fromkeys([*PARTS, *(name for name in parts if name not in OTHER_PARTS)])
    fields = {name: " ".join(as_text(parts.get(name)).split()) for name in searched}
    text = " ".join(filter(None, fields.values()))
    for letter, names in OTHER_PARTS.items():
        if value := " ".join(as_text(parts.get(letter)).split()):
            fields[letter] = value
            problem = f"the {names[0]} '{value}' is searched for only if the prompt shows {{{letter}}}"
            warn(f"{place}: {problem}{_REMEDIES[letter]}")
    return Record("", text, fields)


class TopicReader:
    """Reads tables of topics, and collects their included studies and split marks."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self.judgments: dict[str, dict[str, int]] = {}
        self.account, self.marks = Account(), SplitMarks()

    def read(self, path: Path, what: str, required: list[str]) -> list[Record]:
        """Read topics with their studies. `required` lists further columns that the table must have."""
        table = read_table(path, self._columns, [QUESTION, "included", *required])
        rows, records, unreadable = list(table), [], []
        is_screened = _has_decisions(rows)
        for place, row, topic in _topics(rows):
            studies = read_study_ids(row["included"], place)
            if is_screened and not _DECISIONS[as_text(row.get("decision")).casefold()]:
                self.account.notes["rows are of studies that were not included"] += 1
                studies = StudyIds()
            unreadable += [f"'{entry[:80]}' (line {place.rpartition(':')[2]})" for entry in studies.unreadable]
            relevant, known = dict.fromkeys(studies.ids, 1), self.judgments.get(topic.id)
            # A spreadsheet may give each study a row of its own, but a JSON list is all of a topic's studies.
            if "id" in row and isinstance(row["included"], list) and known not in (None, relevant):
                raise UserError(f"{place}: the id '{topic.id}' is already used by a topic with other studies")
            self.judgments[topic.id] = (known or {}) | relevant
            self.marks.read(topic.id, row, place)
            records.append((place, topic))
        topics = list(distinct(records))
        if joined := len(records) - len(topics):
            self.account.notes["rows repeat or continue a topic, and their studies are added to it"] += joined
        self.account.sources.append(table.describe(what, _overruled(table.used(), is_screened)))
        if unreadable:
            self.account.notes["included studies have no readable id, and are left out"] += len(unreadable)
            warn(f"{path}: no PMID, NCT number or DOI can be read in {listing(unreadable)}")
        return topics

    def read_questions(self, path: Path) -> Iterator[Record]:
        """Read topics to be rewritten, which need no studies."""
        frames = {part: (*self._columns.get(part, ()), *OTHER_FRAMES[part]) for part in (*PARTS, *_FURTHER_CONCEPTS)}
        table = read_table(path, {**self._columns, **frames}, [QUESTION])
        topics = [(place, topic) for place, _, topic in _topics(list(table))]
        if unused := table.unused(_overruled(table.used())):
            warn(f"{path}: unused columns: {', '.join(unused)}")
        return distinct(topics)


def listing(entries: list[str]) -> str:
    """Join the first few entries, and count the rest."""
    rest = len(entries) - _EXAMPLES_SHOWN
    return ", ".join(entries[:_EXAMPLES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def _has_decisions(rows: list[tuple[str, Row]]) -> bool:
    """Whether the table is a screening log, with a column of yes and no beside the studies' ids."""
    values = {as_text(row.get("decision")).casefold() for _, row in rows}
    is_own_column = any(row.get("decision") != row["included"] for _, row in rows)
    return is_own_column and values <= _DECISIONS.keys() and values != {""}


def _overruled(used: dict[str, str], is_screened: bool = False) -> list[str]:
    """Return the matched columns that are not read. The whole question is not, where its parts have columns."""
    ignored = {"input": bool(used.keys() & {"P", "I"}), "decision": not is_screened}
    return [column for column, is_ignored in ignored.items() if is_ignored]


def _topics(rows: list[tuple[str, Row]]) -> Iterator[tuple[str, Row, Record]]:
    """Yield each row with its topic. A row with only studies, and perhaps the id, continues an earlier topic."""
    day_first = day_comes_first(row.get("date") for _, row in rows)
    earlier: dict[str, tuple[Row, Record]] = {}
    for place, row in rows:
        filled = {column for column, cell in row.items() if as_text(cell)}
        key = as_id(row["id"], place) if "id" in filled else ""
        if "included" in filled and filled <= {"id", "included", "decision", "split"} and key in earlier:
            first, topic = earlier[key]
            yield place, first | {column: row.get(column) for column in (*filled, "decision")}, topic
            continue
        parts = {letter: row[letter] for letter in (*PARTS, *_FURTHER_CONCEPTS) if letter in filled}
        if not row.keys() & {"P", "I"}:
            parts = split_labelled(as_text(row.get("input"))) | parts
        if not (topic := question(parts, place)).text:
            raise UserError(f"{place}: a topic should have text under P, I, C or O")
        date = as_date(row.get("date"), place, day_first)
        key = as_id(row["id"], place) if "id" in row else digest([topic.fields, date])[:10]
        topic = replace(topic, id=key, date=date, weight=as_weight(row.get("weight", 1), place))
        earlier[key] = earlier[""] = row, topic
        yield place, row, topic
