"""Reading PubMed's XML: baseline and update files, EFetch replies, and the older `MedlineCitationSet`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from qrl.api import UserError, read_xml
from qrl_plugins.datasets.readers.citations import Entry, citation_record, last_versions_first

_CITATIONS = ("MedlineCitation", "BookDocument")
_ID_LISTS = ("PubmedData", "PubmedBookData")

# The elements whose text PubMed searches, by the record field that they fill. Each of these tags has one meaning
# wherever it stands in a citation, so a single pass over the citation finds them all.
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
_FIELDS = (*dict.fromkeys(_FIELD_OF_TAG.values()), "mesh", "doi")
_WANTED_TAGS = {*_FIELD_OF_TAG, *_FIELD_OF_PERSON, "MeshHeading", "Journal", "PubDate", "ArticleDate", "ELocationID"}


def read_pubmed_xml(path: Path) -> Iterable[Entry]:
    """Return a file's records and deletions."""
    if not (entries := last_versions_first(_entries(path))):
        raise UserError(f"{path} has no PubmedArticle; it should be a baseline or update file of PubMed")
    return entries


def _entries(path: Path) -> Iterator[Entry]:
    # A citation waits here for the list of ids that may follow it, which often has the only copy of its DOI.
    waiting: tuple[str, dict[str, list[str]], list[str]] | None = None
    count = 0
    for element in read_xml(path, {*_CITATIONS, *_ID_LISTS, "DeleteCitation"}):
        if waiting:
            key, values, dates = waiting
            if element.tag in _ID_LISTS:
                values["doi"] += _listed_dois(element)
            yield key, citation_record(key, values, dates)
            waiting = None
        if element.tag == "DeleteCitation":
            yield from ((_text(pmid), None) for pmid in element.findall("PMID"))
        elif element.tag in _CITATIONS:
            count += 1
            if not (key := element.findtext("PMID", "").strip()):
                raise UserError(f"{path}: record {count} has no PMID")
            waiting = (key, *_values_and_dates(element))
    if waiting:
        yield waiting[0], citation_record(*waiting)


def _values_and_dates(citation: Element) -> tuple[dict[str, list[str]], list[str]]:
    values: dict[str, list[str]] = {field: [] for field in _FIELDS}
    dates = []
    for element in [element for element in citation.iter() if element.tag in _WANTED_TAGS]:
        tag = element.tag
        if tag in _FIELD_OF_TAG:
            if text := _text(element):
                values[_FIELD_OF_TAG[tag]].append(text)
        elif tag in _FIELD_OF_PERSON:
            values[_FIELD_OF_PERSON[tag]] += _names(element)
        elif tag == "MeshHeading":
            values["mesh"].append("/".join(map(_heading_part, element)))
        elif tag == "Journal":
            values["journal"] += map(_text, element.findall("Title"))
        elif tag != "ELocationID":
            dates.append(" ".join(element.itertext()))
        elif element.get("EIdType") == "doi" and element.get("ValidYN") != "N":
            values["doi"].append(_text(element))
    values["title"] = values["title"] or [_text(title) for title in citation.findall("Book/BookTitle")]
    values["affiliations"] = list(dict.fromkeys(values["affiliations"]))
    values["doi"] += _listed_dois(citation)
    return values, dates


def _names(person: Element) -> list[str]:
    """Return `Smith JA` and `Smith, Jane A`, since PubMed searches both. A group has neither."""
    if not (last := person.findtext("LastName")):
        return []
    short = " ".join(filter(None, [last, person.findtext("Initials"), person.findtext("Suffix")]))
    return [short, f"{last}, {first}"] if (first := person.findtext("ForeName")) else [short]


def _heading_part(part: Element) -> str:
    """Write a descriptor or a qualifier as MEDLINE does, with a star if it is a major topic."""
    name = (part.text or "").replace("/", " ")
    return f"*{name}" if part.get("MajorTopicYN") == "Y" else name


def _listed_dois(parent: Element) -> list[str]:
    """Return the study's own DOIs. The lists that lie deeper belong to the works that it cites."""
    ids = parent.find("ArticleIdList")
    return [] if ids is None else [_text(element) for element in ids if element.get("IdType") == "doi"]


def _text(element: Element) -> str:
    """Return an element's text on one line, including the text of inline markup."""
    return " ".join(("".join(element.itertext()) if len(element) else element.text or "").split())
