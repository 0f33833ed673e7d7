"""Reading a corpus of studies from any of its formats."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pyroaring import BitMap64

from qrl.api import Record, UserError, as_id, as_text, file_kind, read_table
from qrl_plugins.datasets.readers.cells import as_date, as_lines
from qrl_plugins.datasets.readers.export_formats import export_format
from qrl_plugins.datasets.readers.pubmed_files import read_medline, read_pubmed_xml
from qrl_plugins.datasets.readers.records import distinct
from qrl_plugins.datasets.readers.trial_files import read_trials

_LISTS = {
    "mesh": ("mesh", "mesh_terms"),
    "types": ("publication_types",),
    "keywords": ("keywords",),
    "authors": ("authors",),
    "journal": ("journal",),
    "language": ("language",),
}
STUDIES = {
    "id": ("_id", "pmid", "nct_id", "nct_number", "doc_id"),
    "title": ("title", "study_title"),
    "text": ("text", "abstract", "contents", "brief_summary"),
    "date": ("date", "pub_date", "metadata.date", "year", "metadata.year", "publication_year"),
    **{field: (*names, *(f"metadata.{name}" for name in names)) for field, names in _LISTS.items()},
}
_READERS = {".xml": read_pubmed_xml, ".zip": read_trials} | dict.fromkeys((".nbib", ".medline", ".txt"), read_medline)
_IN_FOLDERS = (".xml", ".zip", ".nbib", ".medline", ".jsonl", ".parquet", ".csv", ".tsv")


def corpus_kind(path: Path) -> str | None:
    """Name the bibliographic or trials export that a file is, or that a folder holds. A plain table gives None."""
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        with suppress(UserError):
            if file.is_file() and (export := export_format(file)):
                return export.value
    return None


def study_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for its files in the order of their names, which puts PubMed's updates after its baseline."""
    files = []
    for path in paths:
        inside = (each for each in path.rglob("[!.]*") if file_kind(each) in _IN_FOLDERS)
        if not (found := sorted(inside, key=lambda each: (each.name, each)) if path.is_dir() else [path]):
            raise UserError(f"data.corpus: {path} has no file that ends in {', '.join(_IN_FOLDERS)}")
        files += found
    return files


def read_studies(files: Sequence[Path]) -> Iterator[Record]:
    """A later file's record, or its deletion, replaces an earlier file's. So the last file is read first."""
    numbers, names = BitMap64(), set()
    for path in reversed(files):
        for key, record in _READERS.get(file_kind(path), _read_rows)(path):
            numeric = key.isascii() and key.isdecimal() and len(key) < 19 and key[0] != "0"
            if (int(key) in numbers) if numeric else (key in names):
                continue
            numbers.add(int(key)) if numeric else names.add(key)
            if record:
                yield record


def _read_rows(path: Path) -> Iterator[tuple[str, Record | None]]:
    return ((record.id, record) for record in distinct(_rows(path)))


def _rows(path: Path) -> Iterator[tuple[str, Record]]:
    for place, row in read_table(path, STUDIES, ["id", ("title", "text")]):
        fields = {"title": as_text(row.get("title")), "text": as_text(row.get("text"))}
        for name in sorted(_LISTS.keys() & row.keys()):
            fields[name] = "\n".join(as_lines(row[name]))
        yield place, Record(as_id(row["id"], place), fields["title"], fields, as_date(row.get("date"), place))
