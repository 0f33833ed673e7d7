"""The backend for the live PubMed service."""

import os
import re
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from qrl.api import Corpus, Request, Retry, Service, UserError
from qrl_plugins.backends.live import Answer, Live, LiveSearch, is_too_long, rejection
from qrl_plugins.search.boolean.render import full_date, to_pubmed
from qrl_plugins.search.boolean.syntax import parse

_OFFICIAL = "eutils.ncbi.nlm.nih.gov"
_NOTES = {
    "phrasesnotfound": "PubMed did not find",
    "fieldsnotfound": "PubMed has no field",
    "phrasesignored": "PubMed ignored",
    "quotedphrasesnotfound": "PubMed did not find the phrase",
}
_BAD_KEY = re.compile("API key invalid|invalid API key", re.IGNORECASE)
# The error about wildcards is worded like an outage, but it comes back every time.
_QUERY_FAULT = re.compile("^Empty term|^Invalid query|number of wildcards")


class PubMed(Live):
    """Searches PubMed through NCBI's ESearch. NCBI_API_KEY and NCBI_EMAIL come from the environment."""

    name = "pubmed"

    base_url: str = f"https://{_OFFICIAL}/entrez/eutils"
    """The address of NCBI's E-utilities."""
    k: int = Field(3000, gt=0, le=9999)
    """How many hits to fetch. ESearch gives at most 9,999."""
    sort: Literal["newest", "relevance"] = "newest"
    """Which hits come first, and so are fetched."""
    dates: bool = True
    """Search from 1970/01/01 to each query's date."""
    rate: PositiveFloat | None = None  # type: ignore[assignment]
    """The most requests a second. By default NCBI's limit: 3, or 10 with a key."""

    def requests_per_second(self) -> float:
        allowed = 10 if _key() else 3
        official = urlsplit(self.base_url).hostname == _OFFICIAL
        return min(self.rate or allowed, allowed) if official else self.rate or allowed

    def open(self, corpus: Corpus) -> LiveSearch:
        url = f"{self.base_url.rstrip('/').removesuffix('/esearch.fcgi')}/esearch.fcgi"
        service = Service(url, [_key(), _email()], **self.service_options())
        return LiveSearch(service, self.translate, partial(self._ask, service))

    def translate(self, request: Request) -> tuple[Any, list[str]]:
        """Return ESearch's form for a request, without the credentials, and what the translation lost."""
        term, losses = to_pubmed(parse(str(request.rewrite)))
        form: dict[str, object] = {"db": "pubmed", "term": term, "retmode": "json", "retmax": self.k}
        if self.sort == "relevance":
            form["sort"] = "relevance"
        if self.dates and request.record.date:
            form |= {
                "datetype": "pdat",
                "mindate": "1970/01/01",
                "maxdate": full_date(request.record.date).replace("-", "/"),
            }
        return form, losses

    def _ask(self, service: Service, question: dict[str, Any]) -> Answer:
        form = question | {"tool": "qrl", "email": _email(), "api_key": _key()}
        return service.retrying(partial(_esearch, service, form))


class _Result(BaseModel, coerce_numbers_to_str=True):
    """The parts of a successful `esearchresult` that are read."""

    count: int
    idlist: list[str]
    querytranslation: str | None = None
    errorlist: dict[str, list[str]] = {}
    warninglist: dict[str, list[str]] = {}


def _esearch(service: Service, form: dict[str, Any]) -> Answer:
    response = service.request("POST", data=form)
    if response.status_code in (400, 401) and _BAD_KEY.search(response.text):
        raise UserError("PubMed refuses the key in NCBI_API_KEY")
    if is_too_long(form["term"], response.status_code):
        return rejection(f"PubMed refused the query as too long (HTTP {response.status_code})")
    if response.status_code not in (200, 400):
        raise Retry(f"HTTP {response.status_code}; check backend.base_url")
    # Only an error's message is quoted, since its other keys echo the API key or the caller's address.
    match service.json(response):
        case {"esearchresult": {"ERROR": str(error)}} if _QUERY_FAULT.search(error):
            return rejection(f"PubMed refused the query: {service.redact(error)}")
        case {"esearchresult": {"ERROR": error}} | {"error": error} if error:
            raise Retry(str(error))
        case {"esearchresult": result} if response.ok:
            return _read_result(service, result, form["retmax"])
    raise Retry(f"the answer (HTTP {response.status_code}) is not an ESearch result")


def _read_result(service: Service, fields: object, k: int) -> Answer:
    try:
        result = _Result.model_validate(fields)
    except ValidationError:
        raise Retry("the answer is not an ESearch result") from None
    if result.count and not result.idlist:
        raise Retry("the answer counts hits but lists none")
    listed = result.errorlist | result.warninglist
    notes = [f"{words} {phrase}" for kind, words in _NOTES.items() for phrase in listed.get(kind, ())]
    if result.querytranslation:
        notes.append(f"PubMed searched for {result.querytranslation}")
    return {"ids": result.idlist[:k], "total": result.count, "notes": [service.redact(note, None) for note in notes]}


def _key() -> str | None:
    return os.environ.get("NCBI_API_KEY", "").strip() or None


def _email() -> str | None:
    return os.environ.get("NCBI_EMAIL", "").strip() or None
