"""A sampler that asks an OpenAI-compatible server for its completions."""

from pathlib import Path

from pydantic import Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat

from qrl.api import Complete, InputPath, Lengths, Sampler, Sampling, Service, ServiceOptions, UserError
from qrl_plugins.samplers.openai.client import Client
from qrl_plugins.samplers.openai.dialect import Body, Dialect
from qrl_plugins.samplers.openai.server import ServedModel, api_key, file_stamps, find_card, list_models

DAYS_TO_RESUME = 7


class OpenAI(Sampler, ServiceOptions):
    """Generates through an OpenAI-compatible server. The key comes from OPENAI_API_KEY."""

    name = "openai"
    changeable_on_resume = ("chunk", *ServiceOptions.model_fields)

    base_url: str
    """The server's address, such as https://api.openai.com/v1. It has no default, since your inputs are sent there."""
    served_as: dict[InputPath, str] = Field({})
    """The server's name for each model folder, where that is not the folder's path."""
    body: dict[str, JsonValue] = Field({})
    """More keys for each request. One set to null is left out."""
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 7
    """How many more times a failed request is tried. The default outlasts a limit on requests or tokens a minute."""
    cache_days: NonNegativeFloat = 0
    """How long an answer is reused. By default, only those that an interrupted command received are."""

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        """For a model folder, send tokens made exactly as in training. For any other model, send chat messages."""
        served, chat = self._served(model), None
        shared: Body = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": sampling.top_k}
        shared |= {"model": served.name, "max_tokens": lengths.max_new_tokens}
        if Path(model).is_dir():
            from qrl.rl import Chat

            chat = Chat(model, lengths)
            shared["stop_token_ids"] = list(chat.stops)
        service = self._service("completions" if chat else "chat/completions", self.cache_days or DAYS_TO_RESUME)
        dialect, scope = Dialect(served, self.body, chat=not chat), [served.weights(), file_stamps(model), self.body]
        return Client(service, dialect, shared, chat, scope, keeps=self.cache_days > 0)

    def identify(self, model: str) -> object:
        return [super().identify(model), self._served(model).weights()]

    def close(self, complete: Complete) -> None:
        if isinstance(complete, Client):
            complete.close()

    def _service(self, route: str, cache_days: float = 0) -> Service:
        options = self.service_options() | {"cache_days": cache_days}
        return Service(f"{self.base_url.rstrip('/')}/{route}", [api_key()], **options)

    def _served(self, model: str) -> ServedModel:
        """Some servers answer to any name, so a folder must be one that this server lists, or be in `served_as`."""
        folder = Path(model).resolve()
        name = self.served_as.get(folder) if Path(model).is_dir() else model
        with self._service("models") as service:
            try:
                cards = list_models(service)
            except UserError:
                if name is None:
                    raise
                cards = []  # A server need not list its models, and a key need not be allowed to read the list.
        if name is not None:
            return ServedModel(self.base_url, name, find_card(cards, name))
        for card in cards:
            if folder in (Path(card["id"]).resolve(), Path(card.get("root") or "").resolve()):
                return ServedModel(self.base_url, card["id"], card)
        names = ", ".join(card["id"] for card in cards) or "no model that it lists"
        raise UserError(f"sampler: {self.base_url} serves {names}, not {folder}; serve that, or name it in served_as")
