"""Reading a table of studies: BEIR's corpus, a user's own table, or the CSV of PubMed or ClinicalTrials.gov."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from qrl.api import Record, Row, UserError, as_id, as_text, read_table, warn
from qrl_plugins.datasets.readers.cells import as_date, as_lines, day_comes_first
from qrl_plugins.datasets.readers.citations import Entry, bare_dois, publication_date
from qrl_plugins.datasets.readers.records import distinct
from qrl_plugins.datasets.readers.trial_files import spell_phases

# These columns hold lists, and each fills the record field of its name.
_LISTS = {
    "mesh": ("mesh", "mesh_terms"),
    "types": ("publication_types",),
    "keywords": ("keywords",),
    "substances": ("substances",),
    "authors": ("authors",),
    "affiliations": ("affiliations",),
    "journal": ("journal", "journal/book"),
    "language": ("language",),
    "doi": ("doi",),
}
# The columns of ClinicalTrials.gov's CSV that the service searches, with the field that its JSON would put them in.
_TRIAL_COLUMNS = {
    "conditions": "text",
    "interventions": "text",
    "acronym": "text",
    "primary outcome measures": "text",
    "secondary outcome measures": "text",
    "outcome measures": "text",
    "other ids": "identifiers",
    "other outcome measures": "other",
    "sponsor": "other",
    "collaborators": "other",
    "sponsor/collaborators": "other",
    "age": "other",
    "phases": "other",
    "study type": "other",
    "study design": "other",
    "study designs": "other",
    "locations": "other",
}
STUDIES = {
    "id": ("_id", "pmid", "nct_id", "nct_number", "doc_id", "pubmed_id"),
    "title": ("title", "study_title", "brief_title"),
    "text": ("text", "abstract", "contents", "brief_summary"),
    "date": ("date", "pub_date", "metadata.date", "publication_date", "first_posted"),
    "year": ("year", "metadata.year", "publication_year"),
    **{field: (*names, *(f"metadata.{name}" for name in names)) for field, names in _LISTS.items()},
    **{name: (name,) for name in _TRIAL_COLUMNS},
}
_REQUIRED = ("id", ("title", "text"))
_ROWS_SAMPLED = 100
_SPELT_DATE = re.compile(r"\d{4} .*[A-Za-z]{2}")
# In `Doe JA, Roe R` the comma separates authors, but in `Doe, Jane` it does not.
_VANCOUVER_AUTHOR = re.compile(r"(?<=[^\W\d] [A-Z]), |(?<= [A-Z]{2}), |(?<= [A-Z]{3}), |(?<= Jr), ")


class EmptyTable(UserError):
    """A table has no records."""


def read_study_table(path: Path) -> Iterator[Entry]:
    """Yield a table's records. A repeated row is read once, and two different rows with one id are refused."""
    repeats: Counter[str] = Counter()
    yield from ((record.id, record) for record in distinct(_records(path), repeats))
    if repeats:
        warn(f"{path}: rows that repeat an earlier row are read once ({repeats.total()} of them)")


def check_study_table(path: Path) -> None:
    """Raise a `UserError` unless the file begins as a table of studies, and warn of the columns that are not read."""
    rows = read_table(path, STUDIES, _REQUIRED)
    if next(rows, None) is None:
        raise EmptyTable(f"{path} has no rows")
    # The lines of JSON Lines may differ in their keys. A faulty line is refused when the records are read.
    with suppress(UserError):
        list(islice(rows, _ROWS_SAMPLED))
    if unused := rows.unused():
        warn(f"{path}: these columns are not searched: {', '.join(unused)}")


def _records(path: Path) -> Iterator[tuple[str, Record]]:
    @cache
    def day_first() -> bool | None:
        """This reads the file a second time, so it is called only for a date that does not start with its year."""
        return day_comes_first(row.get("date") for _, row in read_table(path, STUDIES, _REQUIRED))

    rows, read_id = read_table(path, STUDIES, _REQUIRED), None
    for place, row in rows:
        read_id = read_id or (_pmid if rows.used()["id"].lower().startswith(("pmid", "pubmed")) else as_id)
        fields = _fields(row)
        date = _date(as_text(row.get("date")) or as_text(row.get("year")), place, day_first)
        yield place, Record(read_id(row["id"], place), fields["title"], fields, date)


def _pmid(cell: object, place: str) -> str:
    """Read a PMID as people type it, and refuse the placeholder of a study that has none."""
    key = normalize("NFKC", as_id(cell, place))
    if re.fullmatch(r"(?i)\W*(?:n/?a|nan|none|null|inf|infinity)?\W*", key):
        raise UserError(f"{place}: '{key}' is not a PMID; give the study an id, or remove the row")
    return re.sub(r"(?i)^PMID:?\s*(?=\d)", "", key)


def _fields(row: Row) -> dict[str, str]:
    fields = {"title": as_text(row.get("title")), "text": as_text(row.get("text"))}
    for column in sorted(row.keys() & _LISTS.keys()):
        if column == "doi":
            # A DOI may hold a semicolon, so the cell is not split at one.
            lines = bare_dois([as_text(row[column])])
        elif column == "authors":
            lines = [name.rstrip(".") for line in as_lines(row[column]) for name in _VANCOUVER_AUTHOR.split(line)]
        else:
            lines = as_lines(row[column])
        fields[column] = "\n".join(lines)
    for column in sorted(row.keys() & _TRIAL_COLUMNS.keys()):
        lines = spell_phases(as_text(row[column])).split("|")
        if column.startswith("study design"):
            # Every study has labels such as "Masking:", so they would match every search for their words.
            lines = [line.split(":")[-1].strip() for line in lines]
        field = _TRIAL_COLUMNS[column]
        fields[field] = "\n".join(filter(None, [fields.get(field), *lines]))
    return fields


def _date(text: str, place: str, day_first: Callable[[], bool | None]) -> str | None:
    if not text:
        return None
    # PubMed's ranges and seasons, such as `2010 Jan-Feb`, reach tables that were made from its records.
    if _SPELT_DATE.match(text) and len(date := publication_date(text) or "") > 4:
        return date
    return as_date(text, place, None if text[:4].isdigit() else day_first())
