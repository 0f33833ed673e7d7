"""Recognising the reports and exports of qrl's first release, which recorded no hashes of them."""

import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from qrl.io.hashing import read_digest

_EXPORTED_NAME = re.compile(r"(items|queries)\.(jsonl|csv)|(mapping|template)\.json|bulk-\d+\.ndjson")
_FORMAT_BY_FILE = {"items.jsonl": "jsonl", "items.csv": "csv", "template.json": "opensearch"}
_COPY_SECONDS = 60

# The parts of a report that vary with the run. Text in them is escaped, so it holds no angle brackets.
_VARYING = re.compile(
    rb"<tr>(?:[^<]|</?(?:td|th|em|small|details|summary)\b[^<>]*>)*+</tr>\n"
    rb"|<li>[^<]*</li>"
    rb"|<figure>(?:[^<]|</?(?:figcaption|b|br|span|svg|path|text|polyline)\b[^<>]*>)*+</figure>\n"
    rb'|(?<=<th style="width: 9rem">)[^<]*'
)
_FIXED_PARTS_HASH = "d21d920207e033b8b5580bd7467fcb7758cda116cb1cf876b7bade15be6162a0"


def is_unhashed_report(content: bytes) -> bool:
    """Whether a page is the first release's report in all but the text of its rows, notes and charts."""
    if not (title := re.search(rb"<title>([^<]*) \xc2\xb7 qrl report</title>", content)):
        return False
    untitled = content.replace(title[0], b"", 1).replace(b"<h1>%s</h1>" % title[1], b"", 1)
    return hashlib.sha256(_VARYING.sub(b"", untitled)).hexdigest() == _FIXED_PARTS_HASH


def unhashed_format(names: Collection[str]) -> str | None:
    """The format of such an export, by the names of its files. That of a plugin's exporter cannot be told."""
    if not all(map(_EXPORTED_NAME.fullmatch, names)):
        return None
    return next((form for name, form in _FORMAT_BY_FILE.items() if name in names), None)


def read_unhashed_export(
    manifest: Path, listing: Mapping[str, Any], new_names: Collection[str]
) -> dict[str, list[str]] | None:
    """Hash the files that such an export lists and that are unchanged. Return None if `listing` is not an export's.

    The manifest holds only names, so it is believed only if an exporter is known to write each of them. It was written
    after its files, so a file with a later time has changed.
    """
    names = listing.get("files")
    if len(listing) != 1 or not isinstance(names, list) or not names:
        return None
    if not all(isinstance(name, str) and (name in new_names or _EXPORTED_NAME.fullmatch(name)) for name in names):
        return None
    written = manifest.stat()

    def unchanged(path: Path) -> bool:
        # A file that is moved here keeps its mtime, but its ctime gives it away. Copying the whole folder renews
        # every ctime, the manifest's included, within a short while.
        stat = path.stat()
        return stat.st_mtime_ns <= written.st_mtime_ns and stat.st_ctime <= written.st_ctime + _COPY_SECONDS

    paths = {name: manifest.parent / name for name in names}
    return {name: [read_digest(path)] if path.is_file() and unchanged(path) else [] for name, path in paths.items()}
