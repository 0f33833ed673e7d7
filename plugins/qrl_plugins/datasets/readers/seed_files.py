"""Reading the known studies that a search should find: typed ids, a table, or a reference manager's export."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from qrl.api import Columns, MissingColumn, Record, UserError, as_text, file_kind, open_text, read_table, warn
from qrl_plugins.datasets.readers.export_formats import TABLE_SUFFIXES, Export, export_format
from qrl_plugins.datasets.readers.ris_files import read_ris
from qrl_plugins.datasets.readers.studies import read_studies
from qrl_plugins.datasets.readers.study_ids import DOI_PREFIX, read_study_ids
from qrl_plugins.datasets.readers.topics import listing

_ID_COLUMNS: Columns = {
    "pmid": ("pmid", "pmids", "pubmed_id", "pubmed", re.compile(r".*\b(?:pmids?|pubmed ?ids?)\b.*")),
    "nct": ("nct_number", "nct_id", re.compile(r".*\bnct(?: ?ids?)?\b(?! ?\d).*")),
    "doi": ("doi", "dois", "doi_link", "doi_url"),
    "link": ("url", "link"),
}
_OTHER_ID = ("seed", "seeds", "included_studies", "_id", "doc_id", "id", "ids", "study_id", "identifier", "study")
_COLUMNS: Columns = {**_ID_COLUMNS, "other": _OTHER_ID, "title": ("title", "study_title", "brief_title")}
_TYPED_OR_TABLE = (None, Export.PUBMED_CSV, Export.TRIALS_CSV, Export.PUBMED_TEXT)
_LIST_NUMBER = r"^[ \t]*\d{1,4}[.):][ \t]+(?=\S)"

Entry = tuple[list[str], str]
"""The ids that one line, row or record gives, and its title. Without ids, the text says which entry it is."""


def read_seed_file(path: Path) -> dict[str, str]:
    """Return each study's id, with its title if the file gives one. A DOI begins with `doi:`."""
    seeds, unreadable = dict[str, str](), []
    for ids, title in _entries(path):
        seeds |= {key: seeds.get(key) or (title if len(ids) == 1 else "") for key in ids}
        if not ids and re.search(r"\w", title):
            unreadable.append(f"'{title[:80]}'")
    if not seeds:
        raise UserError(f"{path} has no PMID, NCT number or DOI that can be read")
    if unreadable:
        warn(f"{path}: these are left out, since they have no PMID, NCT number or DOI: {listing(unreadable)}")
    return seeds


def _entries(path: Path) -> Iterable[Entry]:
    export, kind = export_format(path), file_kind(path)
    if export is Export.RIS:
        # The file's own numbering is not taken for ids, where it would be read as PMIDs.
        return [_cited(record) for _, record in read_ris(path, alone=False) if record]
    if export not in _TYPED_OR_TABLE:
        return map(_cited, read_studies([path]))
    if export is Export.PUBMED_TEXT:
        return _citations(path)
    if not export and kind not in TABLE_SUFFIXES:
        return _typed(path)
    try:
        return list(_rows(path))
    except MissingColumn as error:
        if kind in (".csv", ".tsv"):
            return _typed(path)
        try:
            return _unnamed_column(path)
        except MissingColumn:
            raise error from None


def _cited(record: Record) -> Entry:
    """Another database's accession number means nothing to PubMed, so a DOI is preferred to it."""
    dois = record.fields.get("doi", "").split()
    is_known = re.fullmatch(r"\d{1,8}|NCT\d{8}", record.id)
    return [DOI_PREFIX + dois[0] if dois and not is_known else record.id], record.text


def _typed(path: Path) -> Iterator[Entry]:
    with open_text(path, newline=None) as stream:
        for number, line in enumerate(stream, start=1):
            text = re.sub(_LIST_NUMBER, "", as_text(line))
            found = read_study_ids(text, f"{path}:{number}")
            yield found.ids, "" if found.ids or not found.unreadable else text


def _citations(path: Path) -> Iterator[Entry]:
    """Read numbered citations, as PubMed saves them. Each runs over several lines, and ends with its PMID."""
    with open_text(path, newline=None) as stream:
        citations = re.split(_LIST_NUMBER, stream.read(), flags=re.MULTILINE)
    for citation in map(" ".join, map(str.split, citations)):
        ids = re.findall(r"\bPMID: (\d+)", citation) or read_study_ids(citation, str(path)).ids
        yield ids, "" if ids else citation


def _rows(path: Path) -> Iterator[Entry]:
    """A row is one study, so only the first column that has an id counts. A plain `ID` may be the row's number."""
    for place, row in read_table(path, _COLUMNS, [(*_ID_COLUMNS, "other")]):
        columns = [column for column in _ID_COLUMNS if column in row] or ["other"]
        found = (read_study_ids(row[column], place).ids for column in columns if re.search(r"\d", as_text(row[column])))
        ids, title = next(filter(None, found), []), as_text(row.get("title"))
        yield ids, title if ids else title or as_text(row.get("other")) or f"line {place.rpartition(':')[2]}"


def _unnamed_column(path: Path) -> list[Entry]:
    """Read a sheet without a header, where the first id stands in the place of its column's name."""
    rows = read_table(path, {"id": [re.compile(r"(?:pmid ?)?\d{5,9}(?: 0)?|nct\d{8}|(?:doi )?10 \d{4,9} .+")]}, ["id"])
    cells = [(place, row["id"]) for place, row in rows]
    cells.insert(0, (str(path), rows.used()["id"]))
    return [(ids := read_study_ids(cell, place).ids, "" if ids else as_text(cell)) for place, cell in cells]
