"""Reading a corpus of studies from files and folders, in any mix of formats."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from pyroaring import BitMap64

from qrl.api import (
    MissingColumn,
    Part,
    Record,
    UserError,
    digest,
    file_digest,
    file_kind,
    in_workers,
    share_counts,
    warn,
    worker_count,
)
from qrl_plugins.datasets.readers.citations import Entry, last_versions_first
from qrl_plugins.datasets.readers.export_formats import (
    TABLE_SUFFIXES,
    Export,
    export_format,
    small_zip_members,
    some_names,
)
from qrl_plugins.datasets.readers.medline_files import read_medline
from qrl_plugins.datasets.readers.pubmed_files import read_pubmed_xml
from qrl_plugins.datasets.readers.ris_files import read_ris
from qrl_plugins.datasets.readers.study_tables import STUDIES, EmptyTable, check_study_table, read_study_table
from qrl_plugins.datasets.readers.trial_files import json_members, read_trials

__all__ = ["STUDIES", "corpus_kind", "read_studies", "study_files", "study_parts"]

_READERS: dict[Export | None, Callable[[Path], Iterable[Entry]]] = {
    Export.MEDLINE: read_medline,
    Export.TRIALS: read_trials,
}
# These formats hold less of a study than the others, so their records never replace a fuller one.
_RANKS: dict[Export | None, int] = {Export.RIS: 1, Export.PUBMED_CSV: 2, Export.TRIALS_CSV: 2}
_REMEDIES = {
    Export.PUBMED_TEXT: "in PubMed's Save, choose the format PubMed",
    Export.TRIALS_XML: "download the studies as JSON",
    Export.BIBTEX: "export it as RIS",
    Export.ENDNOTE: "export it as RIS",
    Export.WEB_OF_SCIENCE: "export it as RIS",
}
_EMPTY = "empty"
_UNKNOWN = "not PubMed XML, MEDLINE format, RIS, a ClinicalTrials.gov export or a table of studies"
_UNKNOWN_BY_SUFFIX = {
    ".xml": "XML that has no PubmedArticle",
    ".zip": "a zip without ClinicalTrials.gov's JSON; unpack it",
    ".md5": "a checksum",
}
_SYSTEM_FILES = (".DS_Store", "._")


def corpus_kind(path: Path) -> str | None:
    """Name the bibliographic or trials export that a file is, or that a folder holds. A plain table gives None."""
    for file in _walk(path) if path.is_dir() else [path]:
        with suppress(UserError):
            if file.is_file() and (export := export_format(file)):
                return export.value
    return None


def study_files(paths: Iterable[Path]) -> list[Path]:
    """List the files to read, and warn of the files and columns that will not be read.

    The warnings are raised here because every command lists the files, while only a new index reads them.
    """
    files = []
    for path in paths:
        if path.is_dir():
            files += _folder_files(path)
            continue
        files.append(path)
        # A fault in a file that the recipe names is reported when its records are needed.
        with suppress(UserError):
            if _inspect(path) == _EMPTY:
                warn(f"data.corpus: {path} is empty")
    return files


def read_studies(files: Sequence[Path]) -> Iterator[Record]:
    """Yield each study once.

    A later file's record or deletion replaces an earlier one. So the last file is read first, and the first entry seen
    for an id is the one that counts.
    """
    numbers, names = BitMap64(), set()
    replaced, example = 0, ""
    for path, entries in _read_files(_by_precedence(files)):
        for key, record in entries:
            # A bitmap holds all of PubMed's ids in a few megabytes.
            numeric = key.isascii() and key.isdecimal() and len(key) < 19 and key[0] != "0"
            if not ((int(key) in numbers) if numeric else (key in names)):
                numbers.add(int(key)) if numeric else names.add(key)
                if record:
                    yield record
            elif record:
                replaced, example = replaced + 1, example or f"{key} in {path}"
    if replaced:
        warn(
            "data.corpus: records that are deleted, or replaced by another with the same id, are left out"
            f" ({replaced} of them, such as {example})"
        )


def study_parts(files: Sequence[Path]) -> list[Part]:
    """Return the same studies as `read_studies`, with a part for each file."""
    formats = _by_precedence(files)
    alone = len(formats) == 1

    def part(path: Path, export: Export | None) -> Part:
        key = digest(["studies", file_digest(path), export, alone and export is Export.RIS])
        return Part(str(path), key, path.stat().st_size, partial(_split, path, export, alone))

    return [part(path, export) for path, export in formats.items()]


def _by_precedence(files: Sequence[Path]) -> dict[Path, Export | None]:
    """Return each file's format, beginning with the file whose entries replace all others."""
    formats = {path: export_format(path) for path in reversed(files)}
    return dict(sorted(formats.items(), key=lambda pair: _RANKS.get(pair[1], 0)))


def _split(path: Path, export: Export | None, alone: bool, shares: int) -> list[Callable[[], Iterable[Entry]]]:
    if export is not Export.PUBMED_XML:
        return [partial(_entries, path, export, alone)]
    return [partial(_read_share, path, share, shares) for share in reversed(range(shares))]


def _read_share(path: Path, share: int, shares: int) -> list[Entry]:
    return last_versions_first(read_pubmed_xml(path, share, shares))


def _read_files(formats: Mapping[Path, Export | None]) -> Iterator[tuple[Path, Iterable[Entry]]]:
    """Yield each file's entries. Workers read PubMed's XML ahead, and other files are streamed in this process."""
    sizes = {path: path.stat().st_size for path, export in formats.items() if export is Export.PUBMED_XML}
    workers = worker_count(sum(sizes.values()))
    shares = dict(zip(sizes, share_counts(list(sizes.values()), workers), strict=True))
    jobs = [partial(read_pubmed_xml, path, share, count) for path, count in shares.items() for share in range(count)]
    with closing(in_workers(jobs, workers)) as results:
        for path, export in formats.items():
            if path in shares:
                yield path, last_versions_first(chain.from_iterable(islice(results, shares[path])))
            else:
                yield path, _entries(path, export, alone=len(formats) == 1)


def _entries(path: Path, export: Export | None, alone: bool) -> Iterable[Entry]:
    if export is Export.RIS:
        return read_ris(path, alone)
    if export in _READERS:
        return _READERS[export](path)
    if reason := _unsupported(path, export):
        raise UserError(f"cannot read {path}, which is {reason}")
    if file_kind(path) not in TABLE_SUFFIXES:
        try:
            check_study_table(path)
        except UserError as error:
            raise UserError(f"{path} is {_UNKNOWN} ({error})") from error
    return read_study_table(path)


def _folder_files(folder: Path) -> list[Path]:
    """Return the studies' files in the order of their names, which puts PubMed's updates after its baseline."""
    files, skipped = [], defaultdict(list)
    for path in sorted(_walk(folder), key=lambda path: (path.name, path)):
        if reason := _reason_to_skip(path):
            skipped[reason].append(str(path.relative_to(folder)))
        else:
            files.append(path)
    notices = [f"{some_names(names)} ({reason})" for reason, names in skipped.items()]
    if not files:
        raise UserError(f"data.corpus: {folder} has no file of studies. It holds {'; '.join(notices) or 'nothing'}")
    for notice in notices:
        warn(f"data.corpus: not read in {folder}: {notice}")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """Yield every file under a folder, following links. A hidden or unreadable folder is yielded, not entered."""
    visited, unreadable = set(), list[OSError]()
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        hidden = [name for name in folders if name.startswith(".")]
        folders[:] = sorted(set(folders).difference(hidden))
        yield from (Path(parent, name) for name in sorted(files + hidden) if not name.startswith(_SYSTEM_FILES))
    yield from (Path(error.filename) for error in unreadable)


def _reason_to_skip(path: Path) -> str | None:
    """Say why a file in a folder is not part of the corpus. A damaged file of studies raises an error instead."""
    if path.name.startswith("."):
        return "hidden"
    if not path.is_file():
        return "not a file that can be opened"
    return _inspect(path)


def _inspect(path: Path) -> str | None:
    """Warn of the parts of a file that are not read. If it holds no studies at all, return what it is."""
    export, suffix = export_format(path), file_kind(path)
    if suffix == ".zip" and export is Export.TRIALS:
        json_members(path, small_zip_members(path) or [])
    if export in _READERS or export in (Export.PUBMED_XML, Export.RIS):
        return None
    if reason := _unsupported(path, export):
        return reason
    try:
        check_study_table(path)
    except EmptyTable:
        return _EMPTY
    except UserError as error:
        if export or (suffix in (".csv", ".tsv", ".jsonl", ".parquet") and not isinstance(error, MissingColumn)):
            raise
        return str(error) if suffix in TABLE_SUFFIXES else _UNKNOWN
    if export is Export.PUBMED_CSV:
        warn(f"{path}: PubMed's CSV has no abstracts or MeSH headings; for those, {_REMEDIES[Export.PUBMED_TEXT]}")
    return None


def _unsupported(path: Path, export: Export | None) -> str | None:
    """Say what a file is, if it has no reader of its own and cannot be a table either."""
    if export is None:
        return _UNKNOWN_BY_SUFFIX.get(file_kind(path))
    return f"{export}; {_REMEDIES[export]}" if export in _REMEDIES else None
