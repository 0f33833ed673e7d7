"""Reading PubMed's XML: baseline and update files, EFetch replies, and the older `MedlineCitationSet`."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from qrl.api import UserError, read_xml
from qrl_plugins.datasets.readers.citations import Entry, citation_record
from qrl_plugins.datasets.readers.pubmed_cutting import documents

_CITATIONS = ("MedlineCitation", "BookDocument")
_STARTS = (*_CITATIONS, "DeleteCitation")
_OWNERS_OF_IDS = (*_CITATIONS, "PubmedData", "PubmedBookData")
"""Ids that lie deeper belong to the works that a study cites or comments on."""

# The elements whose text PubMed searches, by the record field that they fill. Each of these tags has one meaning
# wherever it stands in a citation, so a single pass over the file finds them all.
_FIELD_OF_TAG = {
    "ArticleTitle": "title",
    "AbstractText": "text",
    "Keyword": "keywords",
    "PublicationType": "types",
    "NameOfSubstance": "substances",
    "SupplMeshName": "substances",
    "CollectiveName": "authors",
    "MedlineTA": "journal",
    "Language": "language",
    "Affiliation": "affiliations",
    "DataBankName": "identifiers",
    "AccessionNumber": "identifiers",
    "BookTitle": "other",
    "CollectionTitle": "other",
    "VernacularTitle": "other",
    "PublisherName": "other",
    "GrantID": "other",
    "Agency": "other",
    "CoiStatement": "other",
    "GeneSymbol": "other",
    "GeneralNote": "other",
    "SpaceFlightMission": "other",
}
_FIELD_OF_PERSON = {"Author": "authors", "Investigator": "other", "PersonalNameSubject": "other"}
_NAME_PARTS = {"LastName", "ForeName", "Initials", "Suffix"}
_FIELDS = (*dict.fromkeys(_FIELD_OF_TAG.values()), "mesh", "doi")
_WANTED_TAGS = (
    *(*_STARTS, *_FIELD_OF_TAG, *_FIELD_OF_PERSON, *_NAME_PARTS, "DescriptorName", "QualifierName"),
    *("PMID", "Journal", "PubDate", "ArticleDate", "ELocationID", "ArticleIdList"),
)


@dataclass(slots=True)
class _Citation:
    """What has been read of one study."""

    pmid: str = ""
    values: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in _FIELDS})
    people: list[tuple[str, int, dict[object, str | None]]] = field(default_factory=list)
    """Each person's field, their position among its values, and the parts of their name by tag."""
    dates: list[str] = field(default_factory=list)
    listed_dois: list[str] = field(default_factory=list)
    book_titles: list[str] = field(default_factory=list)

    def entry(self) -> Entry:
        values = self.values
        for name, position, parts in reversed(self.people):
            values[name][position:position] = _names(parts)
        values["title"] = values["title"] or self.book_titles
        values["affiliations"] = list(dict.fromkeys(values["affiliations"]))
        values["doi"] += self.listed_dois
        return self.pmid, citation_record(self.pmid, values, self.dates)


def read_pubmed_xml(path: Path, share: int = 0, shares: int = 1) -> list[Entry]:
    """Return a file's records and deletions in its order, or those of one of `shares` runs into which it is divided."""
    entries: list[Entry] = []
    for found in _citations(_roots(path, share, shares)):
        if isinstance(found, str):
            entries.append((found, None))
        elif found.pmid:
            entries.append(found.entry())
        elif share:
            return read_pubmed_xml(path)  # This fails too, and can tell the record's number in the file.
        else:
            raise UserError(f"{path}: record {sum(bool(record) for _, record in entries) + 1} has no PMID")
    if not entries and shares == 1:
        raise UserError(f"{path} has no PubmedArticle; it should be a baseline or update file of PubMed")
    return entries


def _roots(path: Path, share: int, shares: int) -> Iterator[Element]:
    """Parse each of the documents into which the share is cut. No DTD is fetched and no entity expanded."""
    # `collect_ids=False` would be a little faster, but it makes libxml2 load the DTD.
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        for document in documents(path, share, shares):
            root = etree.fromstring(document, parser)
            for fault in parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
                raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column)
            if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
                raise UserError(f"{path} declares entities of its own, which are not expanded; write out their text")
            yield root
    except etree.XMLSyntaxError as error:
        # Only a reading of the uncut file can say on which line the fault is.
        deque(read_xml(path, _OWNERS_OF_IDS), maxlen=0)
        raise UserError(f"{path} is not valid XML: {error}") from error


def _citations(roots: Iterator[Element]) -> Iterator[_Citation | str]:
    """Yield each citation, and each id that is deleted.

    This is one flat loop, with the commonest tags first, because it is where the time goes. To find or to iterate over
    an element's children costs lxml several times as much.
    """
    citation, is_open = _Citation(), False
    values, name = citation.values, dict[object, str | None]()
    for element in chain.from_iterable(root.iter(_WANTED_TAGS) for root in roots):
        tag = element.tag
        if tag in _NAME_PARTS:
            name[tag] = element.text
        elif tag in _FIELD_OF_TAG:
            if text := _text(element):
                values[_FIELD_OF_TAG[tag]].append(text)
        elif tag == "DescriptorName":
            values["mesh"].append(_heading_part(element))
        elif tag == "QualifierName" and values["mesh"]:
            values["mesh"][-1] += f"/{_heading_part(element)}"
        elif tag in _FIELD_OF_PERSON:
            name = {}
            citation.people.append((_FIELD_OF_PERSON[tag], len(values[_FIELD_OF_PERSON[tag]]), name))
        elif tag in _STARTS:
            if is_open:
                yield citation
            citation, is_open = _Citation(), tag in _CITATIONS
            values = citation.values
            if tag == "DeleteCitation":
                yield from map(_text, element.findall("PMID"))
            elif tag == "BookDocument":
                citation.book_titles = list(map(_text, element.findall("Book/BookTitle")))
        else:
            _add_detail(citation, tag, element)
    if is_open:
        yield citation


def _add_detail(citation: _Citation, tag: object, element: Element) -> None:
    """Add an element of which a citation has only one or two."""
    if tag in ("PubDate", "ArticleDate"):
        citation.dates.append(" ".join([element.text or "", *[part.text or "" for part in element[:]]]))
    elif tag == "Journal":
        citation.values["journal"] += [_text(part) for part in element[:] if part.tag == "Title"]
    elif tag == "ELocationID":
        if element.get("EIdType") == "doi" and element.get("ValidYN") != "N":
            citation.values["doi"].append(_text(element))
    elif (parent := element.getparent()) is not None and parent.tag in _OWNERS_OF_IDS:
        if tag == "PMID":
            citation.pmid = citation.pmid or (element.text or "").strip()
        elif tag == "ArticleIdList":
            citation.listed_dois += [_text(part) for part in element[:] if part.get("IdType") == "doi"]


def _names(parts: dict[object, str | None]) -> list[str]:
    """Return `Smith JA` and `Smith, Jane A`, since PubMed searches both. A group has neither."""
    if not (last := parts.get("LastName")):
        return []
    short = f"{last} {initials}" if (initials := parts.get("Initials")) else last
    if suffix := parts.get("Suffix"):
        short += f" {suffix}"
    return [short, f"{last}, {first}"] if (first := parts.get("ForeName")) else [short]


def _heading_part(part: Element) -> str:
    """Write a descriptor or a qualifier as MEDLINE does, with a star if it is a major topic."""
    name = (part.text or "").replace("/", " ")
    return f"*{name}" if part.get("MajorTopicYN") == "Y" else name


def _text(element: Element) -> str:
    """Return an element's text on one line, including the text of inline markup."""
    text = etree.tostring(element, method="text", encoding=str, with_tail=False) if len(element) else element.text or ""
    # The only white space that is printable is the space.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
