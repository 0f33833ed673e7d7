"""The backend for the live PubMed service."""

import html
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from qrl.api import Corpus, Outage, Request, Retry, Service, UserError, warn
from qrl_plugins.backends.live import Answer, Live, LiveSearch, is_too_long, rejection
from qrl_plugins.backends.live_checks import LiveChecks
from qrl_plugins.datasets.readers.study_ids import DOI_PREFIX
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
_PMID = re.compile(r"[1-9][0-9]{0,8}")
_INLINE_MARKUP = re.compile(r"</?(?:i|b|u|sub|sup)>")
_MOST_IDS = 9999

_Summaries = dict[str, list[str]]
"""Each record's title and DOI, by its PMID."""


class PubMed(Live):
    """Searches PubMed through NCBI's ESearch. NCBI_API_KEY and NCBI_EMAIL come from the environment."""

    name = "pubmed"

    base_url: str = f"https://{_OFFICIAL}/entrez/eutils"
    """The address of NCBI's E-utilities."""
    k: int = Field(3000, gt=0, le=_MOST_IDS)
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
        base = self.base_url.rstrip("/").removesuffix("/esearch.fcgi")
        esearch, esummary = (
            Service(f"{base}/{name}.fcgi", [_key(), _email()], **self.service_options())
            for name in ("esearch", "esummary")
        )
        return PubMedSearch(esearch, esummary, self.translate)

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


class PubMedSearch(LiveChecks):
    """Searches with ESearch, and gets titles and DOIs from ESummary."""

    title = "PubMed, through NCBI's E-utilities"
    ids_per_request = 500

    def __init__(
        self, esearch: Service, esummary: Service, translate: Callable[[Request], tuple[Any, list[str]]]
    ) -> None:
        super().__init__(esearch, translate, partial(_ask, _esearch, esearch))
        self._esummary = esummary

    def identify(self, seeds: Sequence[str]) -> Mapping[str, str]:
        pmids = [seed for seed in seeds if _PMID.fullmatch(seed)]
        dois = [seed.removeprefix(DOI_PREFIX) for seed in seeds if seed.startswith(DOI_PREFIX)]
        held = {key: key for key in self._matching([f"{key}[pmid]" for key in pmids])}
        # ESearch does not say which DOI found which record.
        for key, (_, doi) in self._summaries(self._matching([f'"{doi}"[doi]' for doi in dois])).items():
            held.setdefault(DOI_PREFIX + doi, key)
        return {seed: held[seed] for seed in seeds if seed in held}

    def titles(self, ids: Sequence[str]) -> Mapping[str, str]:
        try:
            return {key: title for key, (title, _) in self._summaries(ids).items()}
        except Outage as error:
            warn(f"PubMed gave no titles: {error}")
            return {}

    def as_sent(self, request: Request) -> str:
        return str(self._translate(request)[0]["term"])

    def close(self) -> None:
        super().close()
        self._esummary.close()

    def _restricted(self, question: Any, ids: Sequence[str]) -> Any:
        term = f"({question['term']}) AND ({' OR '.join(f'{key}[pmid]' for key in ids)})"
        return question | {"term": term, "retmax": len(ids)}

    def _counting(self, question: Any) -> Any:
        return question | {"retmax": 1}

    def _matching(self, terms: Sequence[str]) -> list[str]:
        """Return the ids of the records that have any of the terms, each of which names one record or very few."""
        ids = []
        for some in batched(terms, self.ids_per_request):
            form = {"db": "pubmed", "term": " OR ".join(some), "retmode": "json", "retmax": _MOST_IDS}
            answer = self._service.cached(form, partial(_ask, _esearch, self._service, form))
            if "rejected" in answer:
                raise UserError(f"cannot look the seeds up: {answer['rejected']}")
            ids += answer["ids"]
        return ids

    def _summaries(self, ids: Sequence[str]) -> _Summaries:
        summaries: _Summaries = {}
        for some in batched(ids, self.ids_per_request):
            form = {"db": "pubmed", "id": ",".join(some), "retmode": "json"}
            summaries |= self._esummary.cached(form, partial(_ask, _esummary, self._esummary, form))
        return summaries


def _ask[Reply](send: Callable[[Service, dict[str, Any]], Reply], service: Service, question: dict[str, Any]) -> Reply:
    form = question | {"tool": "qrl", "email": _email(), "api_key": _key()}
    return service.retrying(partial(send, service, form))


def _esummary(service: Service, form: dict[str, Any]) -> _Summaries:
    """An id that PubMed lacks has an entry with an `error`, and no title."""
    response = service.request("POST", data=form)
    match service.json(response):
        case {"result": dict(result)} if response.ok:
            with suppress(KeyError, TypeError, AttributeError):
                entries = {key: result[key] for key in form["id"].split(",") if "title" in result.get(key, ())}
                return {key: [_plain(entry["title"]), _doi(entry)] for key, entry in entries.items()}
    raise Retry(f"the answer (HTTP {response.status_code}) is not an ESummary result")


def _plain(title: str) -> str:
    return _INLINE_MARKUP.sub("", html.unescape(title))


def _doi(entry: dict[str, Any]) -> str:
    return next((name["value"].lower() for name in entry.get("articleids", ()) if name["idtype"] == "doi"), "")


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
