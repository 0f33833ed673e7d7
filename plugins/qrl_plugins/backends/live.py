"""What the backends that call a service share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NotRequired, TypedDict

from qrl.api import Corpus, Hits, Judgments, Record, Request, Search, Service, ServiceOptions, Unscorable
from qrl_plugins.backends.top_k import TopK
from qrl_plugins.search.boolean.tree import QueryError


class Answer(TypedDict):
    ids: list[str]
    total: int
    notes: NotRequired[list[str]]
    rejected: NotRequired[str]


def rejection(reason: str) -> Answer:
    return {"ids": [], "total": 0, "rejected": reason}


class Live(TopK, ServiceOptions):
    changeable_on_resume = tuple(ServiceOptions.model_fields)

    @abstractmethod
    def service(self) -> Service: ...

    @abstractmethod
    def translate(self, request: Request) -> tuple[Any, list[str]]:
        """As JSON, everything that changes the answer; and what the translation lost. May raise `QueryError`."""

    @abstractmethod
    def ask(self, service: Service, question: Any) -> Answer: ...

    def open(self, corpus: Corpus) -> Search:
        return partial(self._search, self.service())

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        return {}

    def requests_per_second(self) -> float | None:
        return self.rate

    def service_options(self) -> dict[str, Any]:
        return super().service_options() | {"rate": self.requests_per_second()}

    def _search(self, service: Service, requests: Sequence[Request]) -> list[Hits | Unscorable]:
        found: dict[int, Hits | Unscorable] = {}
        questions = {}
        for index, request in enumerate(requests):
            try:
                questions[index] = self.translate(request)
            except QueryError as error:
                found[index] = Hits(rejected=str(error))
        answers = service.map(partial(self.ask, service), [question for question, _ in questions.values()])
        for (index, (_, losses)), answer in zip(questions.items(), answers, strict=True):
            if isinstance(answer, Unscorable):
                found[index] = answer
            else:
                notes = [*losses, *answer.get("notes", [])]
                found[index] = Hits(answer["ids"], answer["total"], answer.get("rejected"), notes.copy)
        return [found[index] for index in range(len(requests))]
