from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import PositiveFloat

from qrl.api import Outage, Request, Retry, Service, UserError
from qrl_plugins.backends.live import Answer, Live, rejection
from qrl_plugins.search.boolean.render import full_date, to_essie
from qrl_plugins.search.boolean.syntax import parse

PAGE = 1000
EMPTY_PAGES = 20
_ORDERS = {"relevance": "@relevance", "newest": "StudyFirstPostDate:desc"}


class ClinicalTrials(Live):
    """ClinicalTrials.gov, through version 2 of its API."""

    name = "clinicaltrials"

    base_url: str = "https://clinicaltrials.gov/api/v2"
    sort: Literal["relevance", "newest"] = "relevance"
    dates: bool = False
    """Keep to the trials first posted by each query's date. The paper does not."""
    rate: PositiveFloat = 1
    """The most requests a second. The service states no limit."""

    def service(self) -> Service:
        base = self.base_url.rstrip("/").removesuffix("/studies")
        return Service(f"{base}{'' if urlsplit(base).path else '/api/v2'}/studies", **self.service_options())

    def translate(self, request: Request) -> tuple[Any, list[str]]:
        term, losses = to_essie(parse(str(request.rewrite)), request.record.text)
        query = {"query.term": term, "fields": "NCTId", "sort": _ORDERS[self.sort], "countTotal": "true"}
        if self.dates and request.record.date:
            query["filter.advanced"] = f"AREA[StudyFirstPostDate]RANGE[MIN,{full_date(request.record.date)}]"
        return [query | {"pageSize": min(self.k, PAGE)}, self.k], losses

    def ask(self, service: Service, question: Any) -> Answer:
        """An answer is whole or not at all: a page that fails loses those before it."""
        ids: dict[str, None] = {}
        total, token, empty = 0, None, 0
        while empty < EMPTY_PAGES:
            page, token = service.retrying(partial(_page, service, question[0] | {"pageToken": token}))
            if "rejected" in page:
                return page
            empty += ids.keys() >= set(page["ids"])
            ids |= dict.fromkeys(page["ids"])
            total = max(total, page["total"], len(ids))
            if not token or len(ids) >= self.k:
                return {"ids": list(ids)[: self.k], "total": total}
        raise Outage(f"ClinicalTrials.gov sent {EMPTY_PAGES} pages with nothing new")


def _page(service: Service, query: dict[str, object]) -> tuple[Answer, str | None]:
    response = service.request("GET", params=query)
    if response.status_code in (400, 414, 431):
        if "is unknown parameter" in response.text:
            raise UserError(f"ClinicalTrials.gov refuses qrl's request: {service.redact(response.text)}")
        if not query["pageToken"]:
            return rejection(f"ClinicalTrials.gov refused the query: {service.redact(response.text)}"), None
    if not response.ok:
        raise Retry(f"HTTP {response.status_code}")
    body = service.json(response)
    try:
        ids = [str(study["protocolSection"]["identificationModule"]["nctId"]) for study in body["studies"]]
        return {"ids": ids, "total": int(body.get("totalCount", 0))}, body.get("nextPageToken")
    except (KeyError, TypeError, ValueError):
        raise Retry("the answer is not a list of studies") from None
