"""Recognising the exports of bibliographic databases and of ClinicalTrials.gov.

A name says little about an export: PubMed saves four formats as `.txt`, and Ovid saves RIS as `.cgi`. So a file is
known by how it begins.
"""

import codecs
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from qrl.api import UserError, file_kind, open_bytes

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", *JSON_SUFFIXES)
_HEAD_BYTES = 65_536
_BULK_ZIP_BYTES = 200_000_000


class Export(StrEnum):
    """A format in which a database exports its records. The value is its name for users."""

    PUBMED_XML = "PubMed XML"
    MEDLINE = "MEDLINE"
    RIS = "RIS"
    TRIALS = "ClinicalTrials.gov export"
    PUBMED_CSV = "PubMed CSV"
    TRIALS_CSV = "ClinicalTrials.gov CSV"
    PUBMED_TEXT = "PubMed summary or abstract text"
    TRIALS_XML = "ClinicalTrials.gov XML"
    BIBTEX = "BibTeX"
    ENDNOTE = "EndNote export"
    WEB_OF_SCIENCE = "Web of Science plain text"


_TEXT_SIGNS = {
    Export.PUBMED_XML: rb"\A\s*(?=<)(?s:.*?)<(?:Pubmed(?:Book)?Article|MedlineCitation|DeleteCitation)",
    Export.MEDLINE: rb"^PMID- ",
    Export.RIS: rb"^[ \t]*TY {1,2}- ",
    Export.PUBMED_TEXT: rb"\A\s*\d+[.:] (?s:.*?)\bPMID:\s+\d",
    Export.TRIALS_XML: rb"\A\s*(?=<)(?s:.*?)<clinical_study\b",
    Export.BIBTEX: rb"(?i)^@(?:article|book|inproceedings|misc) ?\{",
    Export.ENDNOTE: rb"^%0 |<xml>\s*<records>",
    Export.WEB_OF_SCIENCE: rb"\AFN .*\s+VR ",
}
_TABLE_SIGNS = {
    Export.PUBMED_CSV: rb"(?i)^\W*PMID\b.*\bJournal.Book\b",
    Export.TRIALS_CSV: rb"(?i)^(?:\W*Rank)?\W*NCT.Number\b.*Title\b",
}
_BY_SUFFIX = {".nbib": Export.MEDLINE, ".medline": Export.MEDLINE, ".ris": Export.RIS}


def export_format(path: Path) -> Export | None:
    """Return the format of an export, or None for any other file."""
    suffix = file_kind(path)
    if suffix == ".zip":
        return _zip_format(path)
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
    if suffix in JSON_SUFFIXES:
        is_trials = re.search(rb'"(?:protocol|derived)Section"', head) and b'"_id"' not in head
        return Export.TRIALS if is_trials else None
    signs = _TABLE_SIGNS if suffix in TABLE_SUFFIXES else _TEXT_SIGNS | _TABLE_SIGNS
    found = (export for export, sign in signs.items() if re.search(sign, head, re.MULTILINE))
    return next(found, _BY_SUFFIX.get(suffix))


def zip_members(archive: ZipFile) -> list[str]:
    """Return the names of the files in a zip, without the hidden ones that macOS adds."""
    return [name for name in archive.namelist() if not re.search(r"/$|(?:^|/)\.[^/]*$", name)]


def small_zip_members(path: Path) -> list[str] | None:
    """List a zip's files, unless it is so large that every command would wait seconds for the list."""
    try:
        if path.stat().st_size > _BULK_ZIP_BYTES:
            return None
        with ZipFile(path) as archive:
            return zip_members(archive)
    except (BadZipFile, OSError) as error:
        raise UserError(f"cannot read {path}: {error}") from error


def some_names(names: Sequence[str], limit: int = 20) -> str:
    """Join the names of files for a message, and count those beyond the limit."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _zip_format(path: Path) -> Export | None:
    names = small_zip_members(path)
    if names is None or any(name.lower().endswith(".json") for name in names):
        return Export.TRIALS
    return Export.TRIALS_XML if any(re.search(r"(?i)nct\d+\.xml$", name) for name in names) else None
