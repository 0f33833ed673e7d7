"""What the backends that call a search service share.

An answer is a rejection, which the model is scored for, only if it positively shows the query to be at fault. Any
other failure is retried and is then unscorable, or is a `UserError` if the user must fix it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict
from urllib.parse import quote_plus

from qrl.api import Corpus, Hits, Judgments, Record, Request, Service, ServiceOptions, Unscorable
from qrl_plugins.backends.top_k import TopK
from qrl_plugins.search.boolean.tree import QueryError

SAFE_LENGTH = 2000
"""A working server takes a query of this many URL-encoded characters."""


class Answer(TypedDict):
    """A service's answer to one query, as it is cached."""

    ids: list[str]
    total: int
    scores: NotRequired[list[float]]
    notes: NotRequired[list[str]]
    rejected: NotRequired[str]
    titles: NotRequired[dict[str, str]]


def rejection(reason: str) -> Answer:
    """Return the answer for a query that is itself at fault."""
    return {"ids": [], "total": 0, "rejected": reason}


def is_too_long(query: str, status: int) -> bool:
    """Whether the status says that the request is too large, and the query is long enough to be the cause."""
    return status in (413, 414, 431) and len(quote_plus(query)) > SAFE_LENGTH


class Live(TopK, ServiceOptions):
    """A backend that searches a service's own collection, and not the recipe's corpus."""

    changeable_on_resume = tuple(ServiceOptions.model_fields)

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        return {}

    def requests_per_second(self) -> float | None:
        return self.rate

    def service_options(self) -> dict[str, Any]:
        return super().service_options() | {"rate": self.requests_per_second()}


class LiveSearch:
    """An opened live backend. Call it with requests, and close it to release the service's connections and cache.

    `translate` turns a request into a question, which is JSON for everything that decides the answer, and into notes on
    what the translation lost. It raises `QueryError` for a query that cannot be sent. `ask` fetches the answer.
    """

    def __init__(
        self,
        service: Service,
        translate: Callable[[Request], tuple[Any, list[str]]],
        ask: Callable[[Any], Answer | Unscorable],
    ) -> None:
        self._service, self._translate, self._ask = service, translate, ask

    def __call__(self, requests: Sequence[Request]) -> list[Hits | Unscorable]:
        return self._search(requests, lambda question: question)

    def close(self) -> None:
        self._service.close()

    def _search(self, requests: Sequence[Request], adapt: Callable[[Any], Any]) -> list[Hits | Unscorable]:
        found: dict[int, Hits | Unscorable] = {}
        questions, losses = {}, {}
        for index, request in enumerate(requests):
            try:
                questions[index], losses[index] = self._translate(request)
            except QueryError as error:
                found[index] = Hits(rejected=str(error))
        answers: list[Answer | Unscorable] = self._service.map(self._ask, list(map(adapt, questions.values())))
        for index, answer in zip(questions, answers, strict=True):
            if isinstance(answer, Unscorable):
                found[index] = answer
            else:
                notes = [*losses[index], *answer.get("notes", [])]
                found[index] = Hits(
                    answer["ids"], answer["total"], answer.get("rejected"), notes.copy, answer.get("scores", ())
                )
        return [found[index] for index in range(len(requests))]
