"""Reading the MEDLINE text format, which PubMed calls "PubMed" and saves as `.nbib` or `.txt`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from qrl.api import UserError, open_text
from qrl_plugins.datasets.readers.citations import Entry, citation_record, last_versions_first

_TAGS = {
    "title": ("TI",),
    "text": ("AB", "OAB"),
    "keywords": ("OT",),
    "mesh": ("MH",),
    "types": ("PT",),
    "substances": ("RN", "NM", "OS"),
    "authors": ("AU", "FAU", "CN"),
    "journal": ("JT", "TA"),
    "language": ("LA",),
    "affiliations": ("AD",),
    "identifiers": ("SI",),
    "other": ("BTI", "CTI", "TT", "PB", "ED", "FED", "IR", "FIR", "PS", "FPS", "GR", "COIS", "GS", "GN", "SFM"),
    "doi": ("AID", "LID"),
}
# A word processor or a web page may have changed a tag's spacing, or its hyphen to a dash.
_TAGGED = re.compile(r"([A-Z]{2,4})\s*[-\u2013\u2014](?:\s+|$)")
_NUMBERED_SUBSTANCE = re.compile(r"(?:0|EC [\d.-]+|[\d-]+|[\dA-Z]{10}) \((.*)\)")


def read_medline(path: Path) -> Iterable[Entry]:
    """Return a file's records."""
    from Bio import Medline

    with open_text(path, newline=None) as stream:
        parsed = Medline.parse(_unwrapped(stream))
        entries = last_versions_first(_entry(tags, f"{path}: record {n}") for n, tags in enumerate(parsed, start=1))
    if not entries:
        raise UserError(f"{path} has no 'PMID- ' line, so it is not in PubMed's MEDLINE format")
    return entries


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Put each value on one line, and one blank line between records.

    Biopython would make a wrapped keyword or substance into two values, and would merge the records of files that were
    joined without a blank line.
    """
    parts: list[str] = []
    after_blank = has_pmid = False
    for raw in lines:
        line = raw.rstrip().lstrip("\ufeff").replace("\xa0", " ")
        if not line:
            # An indented blank line separates the paragraphs of an abstract.
            after_blank = after_blank or not raw.startswith(" " * 6)
            continue
        if tag := _TAGGED.match(line):
            if parts:
                yield " ".join(parts)
            if after_blank or (has_pmid and tag[1] == "PMID"):
                yield "\n"
                has_pmid = False
            parts, has_pmid = [f"{tag[1]:4}- {line[tag.end() :]}"], has_pmid or tag[1] == "PMID"
        elif parts:
            parts.append(line.strip())
        after_blank = False
    if parts:
        yield " ".join(parts)


def _entry(tags: Mapping[str, str | list[str]], place: str) -> Entry:
    def texts(*names: str) -> list[str]:
        found = [tags[name] for name in names if name in tags]
        return [text.strip() for value in found for text in ([value] if isinstance(value, str) else value) if text]

    if not (pmids := texts("PMID")):
        raise UserError(f"{place} has no 'PMID- ' line, so this is not PubMed's MEDLINE format")
    values = {field: texts(*names) for field, names in _TAGS.items()}
    values["title"] = values["title"] or texts("BTI")
    values["substances"] = [
        m[1] if (m := _NUMBERED_SUBSTANCE.fullmatch(text)) else text for text in values["substances"]
    ]
    values["identifiers"] = [part for text in values["identifiers"] for part in text.split("/", 1)]
    values["doi"] = [doi for text in values["doi"] for doi in re.findall(r"(\S+) \[doi\]", text)]
    return pmids[0], citation_record(pmids[0], values, texts("DP", "DEP"))
