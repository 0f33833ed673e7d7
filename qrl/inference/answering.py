"""Answering the inputs of one request: from the cache where they repeat, and otherwise by the model."""

from collections.abc import Mapping

from fastapi import HTTPException

from qrl.core.errors import UserError
from qrl.core.types import Record
from qrl.inference.batching import Batcher, Failure, describe
from qrl.inference.model import Model
from qrl.inference.monitoring import Metrics
from qrl.inference.repeats import Repeats
from qrl.inference.responses import ascii_text
from qrl.inference.rewriter import Input, Result


class Answerer:
    """It runs on the event loop, so a request whose inputs are all in the cache never joins the model's queue."""

    def __init__(self, model: Model, batcher: Batcher, repeats: Repeats, metrics: Metrics) -> None:
        self._model, self._batcher, self._repeats, self._metrics = model, batcher, repeats, metrics

    async def answer(self, inputs: Mapping[str, Input]) -> list[str]:
        """The JSON of each input's result or failure. `inputs` are named by their place in the request."""
        keys = {place: ascii_text(given) for place, given in inputs.items()}
        entries = {place: entry for place, key in keys.items() if (entry := self._repeats.get(key))}
        read = {place: self._read(given, place) for place, given in inputs.items() if place not in entries}
        self._metrics.hits.inc(len(entries))
        if read:
            self._metrics.misses.inc(len(read))
            results = iter(await self._batcher.rewrite([one for one in read.values() if isinstance(one, Record)]))
            for place, one in read.items():
                entries[place] = self._settle(keys[place], next(results) if isinstance(one, Record) else one)
        return [entries[place] for place in inputs]

    def _read(self, given: Input, place: str) -> Record | Failure:
        """An invalid input refuses the whole request, while an unexpected error fails that input alone."""
        try:
            return self._model.read(given)
        except UserError as error:
            raise HTTPException(422, f"{place}: {error}") from error
        except Exception as error:
            return Failure(given if isinstance(given, str) else " ".join(given.values()), describe(error))

    def _settle(self, key: str, outcome: Result | Failure) -> str:
        """Neither a failure nor a fallback is kept, since its cause may pass."""
        entry = ascii_text(outcome)
        if isinstance(outcome, Failure):
            self._metrics.failures.inc()
        elif outcome.fallback is not None:
            self._metrics.fallbacks.inc()
        else:
            self._repeats.keep(key, entry)
        return entry
