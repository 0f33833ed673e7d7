"""PubMed's own files. Each reader gives a PMID with its last version in the file, or with None if it is deleted."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from qrl.api import Record, UserError, open_text, read_xml

_MONTHS = {name: n for n, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), start=1)}
_MONTHS |= {"win": 1, "spr": 4, "sum": 7, "fal": 10, "aut": 10}
_DATE = re.compile(r"(?:([a-z]{3})[a-z]* )?(\d{4})(?: ?(?:([a-z]{3})[a-z]*|(\d\d?))(?: ?(\d\d?)(?!\d))?)?")
_LANGUAGES = {"eng": "english", "fre": "french", "ger": "german", "spa": "spanish", "chi": "chinese", "jpn": "japanese"}
_LANGUAGES |= {
    "ita": "italian",
    "por": "portuguese",
    "rus": "russian",
    "dut": "dutch",
    "pol": "polish",
    "kor": "korean",
}


def read_pubmed_xml(path: Path) -> Iterable[tuple[str, Record | None]]:
    records: dict[str, Record | None] = {}
    for element in read_xml(path, ("PubmedArticle", "PubmedBookArticle", "DeleteCitation")):
        if element.tag == "DeleteCitation":
            records |= dict.fromkeys(_texts(element, "PMID"))
        elif len(element) and (key := element[0].findtext("PMID", "").strip()):
            records[key] = _citation(key, element[0])
        else:
            raise UserError(f"{path}: record {len(records) + 1} has no PMID")
    if not records:
        raise UserError(f"{path} has no PubmedArticle; it should be a baseline or update file of PubMed")
    return records.items()


def read_medline(path: Path) -> Iterable[tuple[str, Record | None]]:
    from Bio import Medline

    with open_text(path, newline=None) as stream:
        try:
            entries = list(Medline.parse(line if line.strip() else "\n" for line in stream))
        except (KeyError, IndexError, ValueError) as error:
            raise UserError(f"{path} is not in PubMed's MEDLINE format") from error
    records = {}
    for number, entry in enumerate(entries, start=1):
        if "PMID" not in entry:
            raise UserError(f"{path}: record {number} has no 'PMID- ' line, so this is not PubMed's MEDLINE format")
        values = {tag: value if isinstance(value, list) else [value] for tag, value in entry.items()}
        fields = {
            "title": values.get("TI") or values.get("BTI", []),
            "text": [*values.get("AB", []), *values.get("OAB", [])],
            "keywords": values.get("OT", []),
            "mesh": values.get("MH", []),
            "types": values.get("PT", []),
            "substances": [re.sub(r"^[^(]*\((.*)\)$", r"\1", each) for each in values.get("RN", [])],
            "authors": values.get("AU", []),
            "journal": [*values.get("JT", []), *values.get("TA", [])],
            "language": values.get("LA", []),
        }
        key = values["PMID"][0].strip()
        records[key] = _record(key, fields, [*values.get("DP", []), *values.get("DEP", [])])
    return records.items()


def _citation(key: str, citation: Element) -> Record:
    article = next(citation.iterfind("Article"), citation)
    fields = {
        "title": _texts(article, "ArticleTitle") or _texts(article, "Book/BookTitle"),
        "text": [*_texts(article, "Abstract/AbstractText"), *_texts(citation, "OtherAbstract/AbstractText")],
        "keywords": _texts(citation, "KeywordList/Keyword"),
        "mesh": [
            "/".join("*" * (part.get("MajorTopicYN") == "Y") + (part.text or "").replace("/", " ") for part in heading)
            for heading in citation.iterfind("MeshHeadingList/MeshHeading")
        ],
        "types": [*_texts(article, "PublicationTypeList/PublicationType"), *_texts(article, "PublicationType")],
        "substances": _texts(citation, "ChemicalList/Chemical/NameOfSubstance"),
        "authors": [
            f"{each.findtext('LastName', '')} {each.findtext('Initials', '')}"
            for each in article.iterfind("AuthorList/Author")
        ],
        "journal": [*_texts(article, "Journal/Title"), *_texts(citation, "MedlineJournalInfo/MedlineTA")],
        "language": _texts(article, "Language"),
    }
    paths = ("Journal/JournalIssue/PubDate", "Book/PubDate", "ArticleDate")
    return _record(key, fields, [" ".join(each.itertext()) for path in paths for each in article.iterfind(path)])


def _texts(parent: Element, path: str) -> list[str]:
    """With the text of inline markup."""
    return [text for each in parent.iterfind(path) if (text := " ".join("".join(each.itertext()).split()))]


def _record(key: str, lists: Mapping[str, list[str]], dates: Iterable[str]) -> Record:
    """Of the print and the electronic date, the earlier counts."""
    lists = {**lists, "language": [name for code in lists["language"] for name in (code, _LANGUAGES.get(code)) if name]}
    fields = {name: "\n".join(values) for name, values in lists.items() if values or name in ("title", "text")}
    return Record(key, fields["title"], fields, min(filter(None, map(_date, dates)), default=None))


def _date(text: str) -> str | None:
    """The start of a date as PubMed spells it: `2010 Jan-Feb`, `2010 Winter`, `2010 09 08` or `20100908`."""
    if not (match := _DATE.search(" ".join(text.lower().split()))):
        return None
    before, year, name, number, day = match.groups()
    month = int(number) if number else _MONTHS.get(name or before, 0)
    return year if not 1 <= month <= 12 else f"{year}-{month:02}" + (f"-{int(day):02}" if day else "")
