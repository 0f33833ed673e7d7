import os
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat

from qrl.api import Request, Retry, Service, UserError
from qrl_plugins.backends.live import Answer, Live, rejection
from qrl_plugins.search.boolean.render import full_date, to_pubmed
from qrl_plugins.search.boolean.syntax import parse

_OFFICIAL = "eutils.ncbi.nlm.nih.gov"
_NOTES = {
    "phrasesnotfound": "PubMed did not find",
    "fieldsnotfound": "PubMed has no field",
    "phrasesignored": "PubMed ignored",
    "quotedphrasesnotfound": "PubMed did not find the phrase",
}


class PubMed(Live):
    """PubMed, through NCBI's ESearch. NCBI_API_KEY and NCBI_EMAIL come from the environment."""

    name = "pubmed"

    base_url: str = f"https://{_OFFICIAL}/entrez/eutils"
    k: int = Field(3000, gt=0, le=9999)
    """How many hits to fetch. ESearch gives at most 9,999."""
    sort: Literal["newest", "relevance"] = "newest"
    dates: bool = True
    """Search from 1970/01/01 to each query's date."""
    rate: PositiveFloat | None = None  # type: ignore[assignment]
    """The most requests a second. By default NCBI's limit: 3, or 10 with a key."""

    def requests_per_second(self) -> float:
        allowed = 10 if _key() else 3
        official = urlsplit(self.base_url).hostname == _OFFICIAL
        return min(self.rate or allowed, allowed) if official else self.rate or allowed

    def service(self) -> Service:
        url = f"{self.base_url.rstrip('/').removesuffix('/esearch.fcgi')}/esearch.fcgi"
        return Service(url, [_key()], **self.service_options())

    def translate(self, request: Request) -> tuple[Any, list[str]]:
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

    def ask(self, service: Service, question: Any) -> Answer:
        identity = {"tool": "qrl", "email": os.environ.get("NCBI_EMAIL") or None, "api_key": _key()}
        return service.retrying(lambda: self._esearch(service, question | identity))

    def _esearch(self, service: Service, form: dict[str, object]) -> Answer:
        response = service.request("POST", data=form)
        if response.status_code in (400, 401) and "API key" in response.text:
            raise UserError("PubMed refuses the key in NCBI_API_KEY")
        if response.status_code in (400, 413, 414):
            return rejection(f"PubMed refused the query: {service.redact(response.text)}")
        if not response.ok:
            raise Retry(f"HTTP {response.status_code}; check backend.base_url")
        body = service.json(response)
        try:
            # The other keys of an error echo the API key or the caller's address.
            if error := body.get("error") or body["esearchresult"].get("ERROR"):
                if "number of wildcards" in error or error.startswith(("Empty term", "Invalid query")):
                    return rejection(f"PubMed refused the query: {service.redact(error)}")
                raise Retry(error)
            result = body["esearchresult"]
            ids, total = [str(each) for each in result["idlist"]], int(result["count"])
            listed = {**result.get("errorlist", {}), **result.get("warninglist", {})}
            notes = [f"{words} {each}" for kind, words in _NOTES.items() for each in listed.get(kind, ())]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Retry("the answer is not an ESearch result") from None
        if total and not ids:
            raise Retry("the answer counts hits but lists none")
        if translation := result.get("querytranslation"):
            notes.append(f"PubMed searched for {translation}")
        return {"ids": ids[: self.k], "total": total, "notes": [service.redact(note, None) for note in notes]}


def _key() -> str | None:
    return os.environ.get("NCBI_API_KEY", "").strip() or None
