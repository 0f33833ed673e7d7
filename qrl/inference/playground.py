"""Trying a rewriter on one input: the rewrite with its reasons, and the results with and without it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from typing import Any

from qrl.core.errors import TrainingError, UserError, blaming
from qrl.core.types import Corpus, Hits, Record, Request, Rewrite
from qrl.evaluation.listing import Listing, is_too_large_to_read, read_titles
from qrl.hooks.searcher import SeedChecking
from qrl.inference.known_studies import answered
from qrl.inference.model import Model
from qrl.inference.rewriter import Result
from qrl.runs.accounts import explain_rewrites, labelled_parts

RESULTS_SHOWN = 20
_UNREADABLE = (OSError, UserError, TrainingError)


class Playground:
    """Only `compare` searches for results, and it opens the index when it is first called."""

    def __init__(self, model: Model) -> None:
        self._model, self._models, self._recipe = model, model.models, model.recipe
        self._rewritten = lru_cache(16)(self._rewrite)

    def settings(self) -> dict[str, Any]:
        """What the page needs to know of the run."""
        side, backend = self._recipe.sides[self._model.side], self._recipe.backend
        return {
            "title": self._models.run.path.resolve().name,
            "side": self._model.side,
            "words": asdict(self._recipe.data.presentation),
            "weighted": side.language.weighted,
            "backend": backend.name,
            "local": backend.calls_service() is False,
            "rewriting_searches": side.reads_suggestions() and not side.generator.has_rule,
        }

    def explain(self, text: str) -> dict[str, Any]:
        model, (record, result) = self._model, self._rewritten(text)
        (account,) = explain_rewrites(self._models, model.stage, model.side, [record], [result.rewrite])
        parts = labelled_parts(self._recipe.data.presentation.parts, record) if model.side == "query" else []
        return {"account": account, "parts": parts, "fallback": result.fallback}

    def compare(self, text: str) -> dict[str, Any]:
        """The first results for the query as typed, and for its rewrite among the items as training left them."""
        if self._model.side != "query":
            raise UserError("only a query has results")
        record, result = self._rewritten(text)
        rewrites = {"before": self._recipe.sides["query"].generator.original(record), "after": result.rewrite}
        hits = {name: self._search(name, Request(record, rewrite)) for name, rewrite in rewrites.items()}
        return {
            name: self._column(name, record, rewrites[name], hits[name], hits[other])
            for name, other in (("before", "after"), ("after", "before"))
        }

    def _rewrite(self, text: str) -> tuple[Record, Result]:
        record = self._model.read(text)
        return record, self._model.rewrite_records([record])[0]

    def _search(self, column: str, request: Request) -> Hits:
        searcher = self._models.task.searchers.over(self._recipe.backend, self._corpora[column])
        return answered(searcher([request]))[0]

    def _column(self, name: str, record: Record, rewrite: Rewrite, hits: Hits, other: Hits) -> dict[str, Any]:
        shown, elsewhere = hits.ids[:RESULTS_SHOWN], {item: rank for rank, item in enumerate(other.ids, start=1)}
        listing = Listing(self._recipe, self._titles_of(shown), self._corpora[name].rewrites)
        return {
            "searched": self._recipe.sides["query"].language.show(rewrite) or record.text,
            "total": hits.total,
            "fetched": len(hits.ids),
            "rejected": hits.rejected,
            "matching": listing.matching_keywords(record, rewrite, shown),
            "results": [
                {"id": item, "rank": rank, "other_rank": elsewhere.get(item), **listing.describe(item)}
                for rank, item in enumerate(shown, start=1)
            ],
        }

    def _titles_of(self, items: Sequence[str]) -> Mapping[str, str]:
        """A live service is asked for the titles that the run does not have."""
        backend, titles = self._recipe.backend, {item: self._titles[item] for item in items if item in self._titles}
        if backend.calls_service() and (unknown := [item for item in items if item not in titles]):
            checking = self._models.task.searchers.over(backend, self._corpora["after"]).ability(SeedChecking)
            with blaming("backend", backend.name):
                titles |= checking.titles(unknown) if checking else {}
        return titles

    @cached_property
    def _titles(self) -> Mapping[str, str]:
        with suppress(*_UNREADABLE):  # A service needs none of the data files.
            return {} if is_too_large_to_read(self._recipe) else read_titles(self._corpora["after"])
        return {}

    @cached_property
    def _corpora(self) -> dict[str, Corpus]:
        """The run's own copy of the items if it has one, and otherwise the data files."""
        models, items = self._models, self._recipe.sides.get("item")
        has_copy = models.run.suggesters("query").is_dir()
        corpus = models.sides.suggesters("query").corpus if has_copy else models.task.corpus("item")

        def rewritten(stage: int) -> Corpus:
            if has_copy and "item" not in self._recipe.trained_sides():
                return corpus
            return replace(corpus, rewrites=models.rewrites_after(stage, "item", corpus.read()))

        try:
            if self._recipe.backend.calls_service() is False:
                next(iter(corpus.read()), None)
            return {
                "before": rewritten(0) if items and items.rewrites else corpus,
                "after": rewritten(self._model.stage),
            }
        except _UNREADABLE as error:
            raise UserError(f"this run has no index here, since its items cannot be read: {error}") from error
