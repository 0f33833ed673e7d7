"""What the readers of bibliographic files share: building a record, and reading its date, DOI and language."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from qrl.api import Record

Entry = tuple[str, Record | None]
"""A study's id with its record, or with None if the file deletes the study."""

_MONTHS = {name: n for n, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), start=1)}
_MONTHS |= {"win": 1, "spr": 4, "sum": 7, "fal": 10, "aut": 10}
# RIS allows free text after the last slash of a date.
_NUMERIC_DATE = re.compile(r"(\d{4})[ /.-]?(\d\d?)(?:[ /.-]?(\d\d?))?(?:/.*|[ t]\d\d:.*)?")
_NAMED_MONTH = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*\.?(?: (\d\d?)(?!\d))?")
_QUARTER = re.compile(r"\b(?:([1-4])[a-z]*|(fir|sec|thi|fou)[a-z]+)\W*q(?:uart|tr)|\bq(?:uarter )?([1-4])\b")
_ORDINALS = {"fir": 1, "sec": 2, "thi": 3, "fou": 4}
_DOI = re.compile(r"\b10\.\d{4,9}/\S+")
_LANGUAGES = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """
        afr:afrikaans alb:albanian ara:arabic arm:armenian aze:azerbaijani ben:bengali bos:bosnian bul:bulgarian
        cat:catalan chi:chinese cze:czech dan:danish dut:dutch eng:english epo:esperanto est:estonian fin:finnish
        fre:french geo:georgian ger:german gre:greek heb:hebrew hin:hindi hrv:croatian hun:hungarian ice:icelandic
        ind:indonesian ita:italian jpn:japanese kor:korean lat:latin lav:latvian lit:lithuanian mac:macedonian
        may:malay nor:norwegian per:persian pol:polish por:portuguese rum:romanian rus:russian slo:slovak
        slv:slovenian spa:spanish srp:serbian swe:swedish tha:thai tur:turkish ukr:ukrainian urd:urdu vie:vietnamese
        wel:welsh de:german en:english es:spanish fr:french it:italian ja:japanese pt:portuguese ru:russian zh:chinese
        """,
    )
)


def citation_record(key: str, values: Mapping[str, list[str]], dates: Iterable[str]) -> Record:
    """Build a record whose fields hold one value on each line. The earliest of `dates` is its date."""
    languages = [name for code in values["language"] for name in (code, _LANGUAGES.get(code.split("-")[0])) if name]
    values = {**values, "language": languages, "doi": bare_dois(values["doi"])}
    fields = {name: "\n".join(lines) for name, lines in values.items() if lines or name in ("title", "text")}
    return Record(key, fields["title"], fields, min(filter(None, map(publication_date, dates)), default=None))


def last_versions_first(entries: Iterable[Entry]) -> list[Entry]:
    """Put the last version of each study before the versions that it replaces."""
    latest: dict[str, Record | None] = {}
    replaced = []
    for key, record in entries:
        if key in latest:
            replaced.append((key, latest[key]))
        latest[key] = record
    return [*latest.items(), *replaced]


def bare_dois(texts: Iterable[str]) -> list[str]:
    """Return the distinct DOIs in `texts`, in lower case and without a link or a label around them."""
    decoded = (unquote(text) if "://" in text else text for text in texts)
    return list(dict.fromkeys(doi.rstrip(".,;").lower() for text in decoded for doi in _DOI.findall(text)))


@lru_cache(50_000)
def publication_date(text: str) -> str | None:
    """Return the start of a date such as `2010 Jan-Feb`, `2010 Winter`, `2010 4th Quarter` or `2010/09/08/`."""
    text = " ".join(text.lower().split())
    if not (year := re.search(r"\d{4}", text)):
        return None
    month, day = 0, None
    if match := _NUMERIC_DATE.fullmatch(text):
        month, day = int(match[2]), match[3]
    elif match := _NAMED_MONTH.search(text):
        month, day = _MONTHS[match[1]], match[2]
    elif match := _QUARTER.search(text):
        month = 3 * (_ORDINALS.get(match[2]) or int(match[1] or match[3])) - 2
    if not 1 <= month <= 12:
        return year[0]
    return f"{year[0]}-{month:02}" + (f"-{int(day):02}" if day and 1 <= int(day) <= 31 else "")
