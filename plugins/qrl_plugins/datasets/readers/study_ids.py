"""Finding the ids of studies in a cell, as people type them: in a list, in prose, as links or as DOIs."""

import re
from dataclasses import dataclass, field
from unicodedata import normalize
from urllib.parse import quote, unquote

from qrl.api import UserError, as_id, as_text

DOI_PREFIX = "doi:"
"""An id that is a DOI begins with this, until the corpus gives the study's own id."""

# A semicolon before a digit and a dash is part of an old Wiley DOI, as in 3.0.CO;2-8.
_DOI = re.compile(r"""(?i)(?:https?://\S{0,80}?|doi\b[: ]*)?(?<![\d.])(10\.\d{4,9}/(?:[^\s,;|"'\]?]|;(?=\d-))+)""")
_LINK = re.compile(r"(?i)(?:https?://|www\.)[^\s,;|]+")
_PUBMED_LINK = re.compile(
    r"(?i)(?:pubmed\.ncbi\.nlm\.nih\.gov|pubmed\.gov|/pubmed|europepmc\.org/\w+/MED)/(?:\?term=)?(\d{1,9})(?![\w%+])"
)
_NCT = re.compile(r"(?i)(?<![a-z])NCT[ -]?(\d{8})(?!\d)")
_PMID_LABEL = r"(?i)\b(?:PMIDs?|PubMed(?: ?IDs?)?)(?![a-z])[ :#=.]*"
_LABELLED_PMID = re.compile(_PMID_LABEL + r"(\d{1,9})(?!\w)")
# Without a label, only a number too long for a year or a page is a PMID, and only if nothing else claims it.
_BARE_PMID = re.compile(r"(?<![^\s(\[,;])(?<!\d: )([1-9]\d{6,7})(?![\w-]|[.:/]\d)")
_OTHER_NUMBER = re.compile(r"(?i)\b(?:pp?|pages?|article(?: id| no)?|isrctn|pmc(?:id)?|crd|pui|embase|n ?=)[ .:#]*\d+")
_PLAIN_ID = re.compile(r"\d+(?:\.0)?|\d(?:\.\d+)?[eE]\+\d+|(?=.*\d)(?=.*[^\W\d_])\w+(?:[.:/-]\w+)*")
_YEAR = re.compile(r"(?:18|19|20)\d\d[a-z]?")
# One study ends at a line break, a bar, a semicolon outside brackets and citations, or a comma before another author.
_BETWEEN_STUDIES = re.compile(
    r"[\r\n|]|(?:;(?!\d-|\s?\d+ ?[(:])"
    r"|(?<=[\d)])(?:,| and| &) (?=[A-Z][a-z]+(?: et al\.?)?,? \(?\d{4}))(?![^()]{0,99}\))"
)


@dataclass
class StudyIds:
    """What a cell says about a topic's studies."""

    ids: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """The parts of the cell that give no id."""


def study_link(study_id: str) -> str | None:
    """The public page of a PMID, an NCT number or a DOI."""
    if re.fullmatch(r"[0-9]{1,9}", study_id):
        return f"https://pubmed.ncbi.nlm.nih.gov/{study_id}/"
    if re.fullmatch(r"NCT[0-9]{8}", study_id):
        return f"https://clinicaltrials.gov/study/{study_id}"
    if re.fullmatch(r"10\.[0-9]{4,9}/\S+", doi := study_id.removeprefix(DOI_PREFIX)):
        return f"https://doi.org/{quote(doi, errors='replace')}"
    return None


def read_study_ids(cell: object, place: str) -> StudyIds:
    """Read a JSON list of ids, or the text of one cell."""
    found = StudyIds()
    if not isinstance(cell, list):
        if isinstance(cell, str):
            _read_text(as_text(cell), place, found)
        elif as_text(cell):
            found.ids.append(as_id(cell, place))
        return found
    for value in cell:
        if isinstance(value, str) and re.search(r"(?i)[\s,;]|^pmid|^nct|^doi|^10\.\d+/|^http|pubmed", value):
            _read_text(as_text(value), place, found)
        else:
            found.ids.append(as_id(value, place))
    return found


def _read_text(text: str, place: str, found: StudyIds) -> None:
    text = normalize("NFKC", text)
    if re.fullmatch(r"[1-9]\d?([,. ])\d{3}\1\d{3}", text):
        raise UserError(f"{place}: '{text}' could be one id or three; write an id without thousands separators")
    if "%2f" in text.lower():
        text = unquote(text)
    words = [word.rstrip(".") for word in re.findall(r"""[^\s,;|\[\]"']+""", re.sub(_PMID_LABEL, " ", text))]
    if all(_is_plain_id(word) for word in words):
        # Beside real PMIDs, a number like 2004 is a year. Among short ids it is one of them.
        has_long = any(len(word) >= 7 and word.isdecimal() for word in words)
        for word in words:
            if has_long and _YEAR.fullmatch(word):
                found.unreadable.append(word)
            else:
                found.ids.append(word.upper() if _NCT.fullmatch(word) else as_id(word, place))
        return
    is_listing = True
    for entry in _BETWEEN_STUDIES.split(text):
        # Short numbers are ids until the first prose. After that they could be a citation's volume or page.
        is_listing = is_listing and entry.strip().isdecimal() and not _YEAR.fullmatch(entry.strip())
        if ids := [entry.strip()] if is_listing else _ids_in_prose(entry):
            found.ids += ids
        elif re.search(r"\w", entry):
            found.unreadable.append(entry.strip())


def _is_plain_id(word: str) -> bool:
    """Whether a word is a number, or a mixture of letters and digits such as a corpus of one's own may use."""
    is_foreign = re.match(r"(?i)PMC\d|pp?\.\d", word) or _DOI.search(word) or _PUBMED_LINK.search(word)
    return bool(_PLAIN_ID.fullmatch(word)) and not is_foreign and not (len(word) > 11 and _NCT.search(word))


def _ids_in_prose(entry: str) -> list[str]:
    """Return the ids in a citation. Its DOI counts only if it has no other id, since both name one study."""
    dois = [DOI_PREFIX + _trimmed(doi).lower() for doi in _DOI.findall(entry)]
    entry = _DOI.sub(" ", entry)
    ids = [*_PUBMED_LINK.findall(entry), *(f"NCT{digits}" for digits in _NCT.findall(entry))]
    entry = _OTHER_NUMBER.sub(" ", _NCT.sub(" ", _LINK.sub(" ", entry)))
    ids = list(dict.fromkeys([*ids, *_LABELLED_PMID.findall(entry), *_BARE_PMID.findall(entry)]))
    return ids if len(ids) == len(dois) else [*ids, *dois]


def _trimmed(doi: str) -> str:
    """Remove the punctuation that the sentence put after a DOI. The DOI's own brackets come in pairs."""
    doi = doi.rstrip(".:")
    return doi[:-1].rstrip(".") if doi.endswith(")") and doi.count(")") > doi.count("(") else doi
