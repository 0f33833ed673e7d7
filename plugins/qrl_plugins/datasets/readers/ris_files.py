"""Reading RIS, as Embase, Ovid, Scopus, Web of Science, Cochrane, Zotero and EndNote export it.

RIS has no tag for a PMID and no required id, so most of the work is choosing each record's id.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from qrl.api import UserError, digest, open_text, warn
from qrl_plugins.datasets.readers.citations import Entry, bare_dois, citation_record, last_versions_first

_TAGS = {
    "keywords": ("KW",),
    "types": ("M3", "PT"),
    "authors": ("AU", "A1"),
    "journal": ("JF", "JO", "T2", "JA", "J1", "J2"),
    "language": ("LA",),
    "affiliations": ("AD",),
    "other": ("TT", "OP", "ST", "BT", "T3", "A2", "A3", "A4", "ED"),
}
_LINK_TAGS = ("UR", "L1", "L2", "L3", "LK")
_CUSTOM_TAGS = ("M1", "M2", *(f"C{n}" for n in range(1, 9)), *(f"U{n}" for n in range(1, 6)))
_PMID_TAGS = {"ovid medline": "ID", "scopus": "C2", "embase": "C5"}
_LABELLED_PMID = re.compile(r"(?i)(?:^|[,;])\s*(?:PMID|PubMed(?: ID)?|MEDLINE)[:\s]\s*(\d{1,8})\b")
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(?:\?term=)?(\d{1,8})\b")
_RECORD_LINK = re.compile(r"embase\.com/\S*?\bid=(L\w+)|scopus\.com/\S*?\beid=(2-s2\.0-\d+)")
_MEDLINE_NAME = re.compile(r"medline|pubmed(?! central)|^(?:nlm|cmedm|mdc|mnh)$")
_INLINE_MARKUP = re.compile(r"</?(?:i|b|em|strong|sub|sup|inf)>")


class _Reference:
    """One RIS record: the lines under each of its tags."""

    def __init__(self, tags: dict[str, list[str]]) -> None:
        self._tags = tags
        self._other_databases = [name.lower() for name in self.lines("DB") if not _MEDLINE_NAME.search(name.lower())]
        self.title = self.prose("TI") or self.prose("T1") or self.prose("CT") or self.prose("BT")
        links = [link for link in self.lines(*_LINK_TAGS) if "doi.org/" in link]
        self.dois = bare_dois(self.lines("DO", "DI")) or bare_dois([*self.lines("M3"), *links])

    def lines(self, *tags: str) -> list[str]:
        return [line for tag in tags for line in self._tags.get(tag, ()) if line]

    def prose(self, tag: str) -> str:
        """Return a tag's lines as one text, without the markup that Embase and Zotero leave in it."""
        return html.unescape(_INLINE_MARKUP.sub("", " ".join(self.lines(tag))))

    def pmid(self) -> str | None:
        """Return the PMID, from wherever the exporting database puts it."""
        origin = " ".join(self.lines("DB", *_LINK_TAGS)).lower()
        tags = ["PM", *(tag for database, tag in _PMID_TAGS.items() if database in origin)]
        if self.lines("DB") and not self._other_databases:
            tags.append("AN")
        matches = [
            *(re.match(r"(\d{1,8})(?:\s|$)", line) for line in self.lines(*tags)),
            *map(_LABELLED_PMID.search, self.lines("PM", "AN", *_CUSTOM_TAGS)),
            *map(_PUBMED_LINK.search, self.lines(*_LINK_TAGS)),
            # Further into a note, a PMID may be that of a comment or an erratum.
            *map(_LABELLED_PMID.match, self.lines("N1")),
        ]
        return next((match[1] for match in matches if match), None)

    def accession(self) -> str | None:
        """Return the record's number in the database that it came from."""
        numbers = [
            *self.lines("AN"),
            *(line for line in self.lines("U2", "ID") if re.fullmatch(r"(?:L|CN-)?\d{7,}", line)),
            *(match[1] or match[2] for match in map(_RECORD_LINK.search, self.lines(*_LINK_TAGS)) if match),
        ]
        if not numbers:
            return None
        number = numbers[0].split()[0].rstrip(".;,")
        if self._other_databases and re.fullmatch(r"\d{1,8}", number):
            # Left bare, another database's number would be taken for the PMID of an unrelated study.
            return f"{self._other_databases[0].split()[0]}:{number}"
        # Some databases put a label before the number, so a first word without a digit does not identify anything.
        return number if re.search(r"\d", number) else None

    def entry(self, key: str) -> Entry:
        values = {field: list(dict.fromkeys(self.lines(*tags))) for field, tags in _TAGS.items()}
        values["title"] = [self.title]
        values["text"] = list(dict.fromkeys(filter(None, map(self.prose, ("AB", "N2")))))
        values["keywords"] = [word.strip() for line in values["keywords"] for word in line.split(";") if word.strip()]
        values["types"] = [line for line in values["types"] if not bare_dois([line])]
        values["authors"] = [name for line in values["authors"] for name in _names(line)]
        values["identifiers"] = list(filter(None, [self.accession()]))
        values["doi"] = self.dois
        return key, citation_record(key, values, self._dates())

    def _dates(self) -> list[str]:
        """`DA` refines the year. Web of Science gives it no year, and Embase uses it for the day of indexing."""
        published, exact = self.lines("PY", "Y1")[:1], self.lines("DA")[:1]
        if not (published and exact and (year := re.fullmatch(r"(\d{4})/*", published[0]))):
            return published or exact
        if not re.search(r"\d{4}", exact[0]):
            return [f"{year[1]} {exact[0]}"]
        return exact if year[1] in exact[0] else published


def read_ris(path: Path, alone: bool = False) -> Iterable[Entry]:
    """Return a file's records. If it is `alone` in the corpus, its own numbering may serve as ids."""
    import rispy

    with open_text(path, newline=None) as stream:
        # Given no names for the tags, rispy keeps every line of every tag. Otherwise it drops a repeated tag.
        parser = rispy.RisParser(mapping={"TY": "type", "UK": "tags"}, ignore=["UK"])
        references = [_Reference(parsed.get("tags", {})) for parsed in parser.parse_lines(_closed(stream, path))]
    if not references:
        raise UserError(f"{path} has no 'TY  - ' line, so it is not a RIS file")
    return last_versions_first(map(_Reference.entry, references, _ids(references, path, alone)))


def _closed(lines: Iterable[str], path: Path) -> Iterator[str]:
    """Yield the lines with standard spacing, ending any record that lacks its `ER`, which rispy would drop or merge."""
    gap, inside = "  ", False
    for number, raw in enumerate(lines, start=1):
        line = raw.lstrip("\ufeff").replace("\xa0", " ").strip()
        if start := re.match(r"TY( {1,2})[-\u2013\u2014] ", line):
            yield "ER  - "
            gap, inside = start[1], True
        if match := re.fullmatch(rf"([A-Z][A-Z\d]){gap} ?[-\u2013\u2014](.*)", line):
            tag = match[1]
            if not inside and tag in ("TI", "T1", "AB", "N2"):
                raise UserError(f"{path}:{number}: this record does not begin with a line such as 'TY  - JOUR'")
            inside = inside and tag != "ER"
            line = f"{tag}  - {match[2]}"
        yield line
    if inside:
        warn(f"{path}: the last record has no 'ER' line, so the file may have been cut short")
        yield "ER  - "


def _ids(references: list[_Reference], path: Path, alone: bool) -> list[str]:
    """Give each record the best id that no different study has.

    The abstracts of a conference often share one DOI, and joined files repeat their `ID` numbers. So an id other than a
    PMID is used only if all the records that have it have one title.
    """
    pmids = [reference.pmid() for reference in references]
    choices = [
        list(filter(None, [reference.accession(), *reference.dois[:1], *(reference.lines("ID")[:1] if alone else [])]))
        for reference in references
    ]
    titles = defaultdict(set)
    for reference, pmid, keys in zip(references, pmids, choices, strict=True):
        for key in [pmid] if pmid else keys:
            titles[key].add(re.sub(r"\W", "", reference.title.casefold()))
    ids = [
        pmid or next((key for key in keys if len(titles[key]) == 1), None)
        for pmid, keys in zip(pmids, choices, strict=True)
    ]
    if unnamed := ids.count(None):
        warn(
            f"{path}: {unnamed} of {len(ids)} records have no PMID, accession number or DOI of their own, so their ids"
            " are made from their content"
        )
    content = ("TI", "T1", "AU", "A1", "PY", "Y1", "AB", "N2", "DO", "SP", *_TAGS["journal"])
    return [key or f"ris-{digest(one.lines(*content))[:12]}" for key, one in zip(ids, references, strict=True)]


def _names(author: str) -> list[str]:
    """Return `Smith JA` before a name such as `Smith, Jane A.`, since PubMed searches both forms."""
    last, _, given = author.partition(",")
    words = re.findall(r"[^\W\d]+", given.partition(",")[0])
    initials = "".join(word if word.isupper() else word[0] for word in words)
    return list(dict.fromkeys([f"{last} {initials}".strip(), author]))
