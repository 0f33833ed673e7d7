"""The backend for the live ClinicalTrials.gov service."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import batched
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import PositiveFloat

from qrl.api import Corpus, Outage, Request, Retry, Service, UserError
from qrl_plugins.backends.live import Answer, Live, LiveSearch, is_too_long, rejection
from qrl_plugins.backends.live_checks import LiveChecks
from qrl_plugins.search.boolean.render import full_date, to_essie
from qrl_plugins.search.boolean.syntax import parse

PAGE = 1000
EMPTY_PAGES = 20
"""The service may send an empty page before a full one. After this many, it is taken to be failing."""
_ORDERS = {"relevance": "@relevance", "newest": "StudyFirstPostDate:desc"}
# Both match the start of the service's plain-text errors. The "advanced filter" is the date limit that qrl adds.
_REQUEST_FAULT = re.compile(r"Error parsing query in advanced filter|\S+ is unknown parameter", re.IGNORECASE)
_QUERY_FAULT = re.compile("Error parsing query|Too complicated query")
_NCT_NUMBER = re.compile("NCT[0-9]{8}")


class ClinicalTrials(Live):
    """Searches ClinicalTrials.gov through version 2 of its API."""

    name = "clinicaltrials"

    base_url: str = "https://clinicaltrials.gov/api/v2"
    """The address of the API."""
    sort: Literal["relevance", "newest"] = "relevance"
    """Which hits come first, and so are fetched."""
    dates: bool = False
    """Keep to the trials first posted by each query's date. The DeepRetrieval paper sets no such limit."""
    rate: PositiveFloat = 1
    """The most requests a second. The service states no limit."""

    def open(self, corpus: Corpus) -> LiveSearch:
        base = self.base_url.rstrip("/").removesuffix("/studies")
        service = Service(f"{base}{'' if urlsplit(base).path else '/api/v2'}/studies", **self.service_options())
        return TrialsSearch(service, self.translate, partial(_ask, service))

    def translate(self, request: Request) -> tuple[Any, list[str]]:
        """Return the API's parameters and the number of hits to fetch, and what the translation lost."""
        term, losses = to_essie(parse(str(request.rewrite)), request.record.text)
        query = {"query.term": term, "fields": "NCTId", "sort": _ORDERS[self.sort], "countTotal": "true"}
        if self.dates and request.record.date:
            query["filter.advanced"] = f"AREA[StudyFirstPostDate]RANGE[MIN,{full_date(request.record.date)}]"
        return [query | {"pageSize": min(self.k, PAGE)}, self.k], losses


class TrialsSearch(LiveChecks):
    """Searches the API's studies. One request both finds which seeds exist and gets their titles."""

    title = "ClinicalTrials.gov, through version 2 of its API"
    ids_per_request = 100

    def identify(self, seeds: Sequence[str]) -> Mapping[str, str]:
        held = self.titles([seed for seed in seeds if _NCT_NUMBER.fullmatch(seed)])
        return {seed: seed for seed in seeds if seed in held}

    def titles(self, ids: Sequence[str]) -> Mapping[str, str]:
        for some in batched([key for key in ids if key not in self._titles], self.ids_per_request):
            query = {"filter.ids": ",".join(some), "fields": "NCTId,BriefTitle", "countTotal": "true", "pageSize": PAGE}
            question = query, len(some)
            self._titles |= self._service.cached(question, partial(_ask, self._service, question)).get("titles", {})
        return {key: self._titles[key] for key in ids if key in self._titles}

    def as_sent(self, request: Request) -> str:
        (query, _), _ = self._translate(request)
        return str(query["query.term"])

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {}

    def _restricted(self, question: Any, ids: Sequence[str]) -> Any:
        return [question[0] | {"filter.ids": ",".join(ids), "pageSize": PAGE}, PAGE]

    def _counting(self, question: Any) -> Any:
        return [question[0] | {"pageSize": 1}, 1]


def _ask(service: Service, question: tuple[dict[str, Any], int]) -> Answer:
    """Fetch pages until there are `k` ids. If any page fails, so does the whole search."""
    query, k = question
    ids: dict[str, None] = {}
    titles: dict[str, str] = {}
    total, token, empty = 0, None, 0
    while empty < EMPTY_PAGES:
        page, token = service.retrying(partial(_fetch_page, service, query | {"pageToken": token}))
        if "rejected" in page:
            return page
        if ids.keys() >= set(page["ids"]):
            empty += 1
        ids |= dict.fromkeys(page["ids"])
        titles |= page.get("titles", {})
        total = max(total, page["total"], len(ids))
        if not token and total and not ids:
            raise Outage("ClinicalTrials.gov counts hits but lists none")
        if not token or len(ids) >= k:
            return {"ids": list(ids)[:k], "total": total, "titles": titles}
    raise Outage(f"ClinicalTrials.gov sent {EMPTY_PAGES} pages with nothing new")


def _fetch_page(service: Service, query: dict[str, Any]) -> tuple[Answer, str | None]:
    """Return one page, and the token of the next."""
    response = service.request("GET", params=query)
    status = response.status_code
    message = response.text.strip() if status == 400 else ""
    if _REQUEST_FAULT.match(message):
        raise UserError(f"ClinicalTrials.gov refuses qrl's request: {service.redact(message)}")
    # Once the first page has come, the query is known to be acceptable.
    term = query.get("query.term")
    if term and not query["pageToken"] and (_QUERY_FAULT.match(message) or is_too_long(term, status)):
        return rejection(f"ClinicalTrials.gov refused the query: {service.redact(message) or 'it is too long'}"), None
    if status != 200:
        raise Retry(f"HTTP {status}")
    match body := service.json(response):
        case {"error": error} if error:
            raise Retry(str(error))
        case {"studies": list(studies)}:
            with suppress(KeyError, TypeError, ValueError):
                modules = [study["protocolSection"]["identificationModule"] for study in studies]
                titles = {str(module["nctId"]): str(module.get("briefTitle", "")) for module in modules}
                page: Answer = {"ids": list(titles), "total": int(body.get("totalCount", 0))}
                if "BriefTitle" in query["fields"]:
                    page["titles"] = titles
                return page, body.get("nextPageToken")
    raise Retry("the answer is not a list of studies")
