"""A recipe joined to its data and its backend."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from qrl.core.errors import UserError
from qrl.core.types import Corpus, Record, Rewrites, SideName, Watch
from qrl.encoding.encoder import Encoder
from qrl.hooks.backend import Backend
from qrl.io.hashing import digest
from qrl.recipe.schema import Recipe
from qrl.task.initial_rewrites import read_initial_rewrites
from qrl.task.items import Items
from qrl.task.searchers import OpenBackend, Searchers
from qrl.task.splits import Splits

OTHER: Mapping[SideName, SideName] = {"query": "item", "item": "query"}


class Task:
    """Gives each side its inputs, and the other side as a corpus to search.

    No data file is read until something asks for it. Use it as a context manager, so that its backends are closed.
    With `caches` off, the embeddings of its inputs are not kept on disk.
    """

    def __init__(self, recipe: Recipe, watch: Watch = lambda _: None, *, caches: bool = True) -> None:
        self.recipe, self.watch, self._caches = recipe, watch, caches
        self.items, self.searchers = Items(recipe.data, watch), Searchers()
        self.resources = ExitStack()
        """What is released when the task is closed."""
        self.resources.callback(self.searchers.close)
        self.saved_encoders: dict[SideName, Path] = {}
        """A run's own copies of its sides' encoders."""
        self.encoder = cache(self._open_encoder)
        self.initial_rewrites = cache(self._read_initial_rewrites)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @cached_property
    def splits(self) -> Splits:
        return Splits(self.recipe)

    def inputs(self, side: SideName) -> Sequence[Record]:
        """The records that a side rewrites in every stage."""
        return self.splits.train if side == "query" else self.items.all

    def rl_inputs(self, side: SideName) -> Sequence[Record]:
        """The records that its RL stages train on."""
        if side == "query":
            return self.inputs(side)
        is_judged = self.recipe.sides[side].needs_judgments()
        return [item for item in self.items_in_training if not is_judged or item.id in self.splits.wanted]

    @cached_property
    def items_in_training(self) -> Sequence[Record]:
        """The items, marked so that their suggesters leave out the queries that will reward them."""
        is_marked = self.recipe.is_cross_fitted()
        return [replace(item, in_training=True) for item in self.items.all] if is_marked else self.items.all

    def as_typed(self, queries: Iterable[Record]) -> Rewrites:
        generator = self.recipe.sides["query"].generator
        return {query.id: generator.original(query) for query in queries}

    def corpus(self, side: SideName, rewrites: Rewrites | None = None) -> Corpus:
        """A side's inputs, frozen with `rewrites`, for the other side to search."""
        if side == "query":
            return Corpus(self._read_queries, lambda: digest(map(Record.content, self._read_queries())), rewrites or {})
        return Corpus(self._read_items, lambda: self.items.fingerprint, rewrites or {}, self.items.parts, self.watch)

    def searcher(self, side: SideName, rewrites: Rewrites | None = None, backend: Backend | None = None) -> OpenBackend:
        """The recipe's backend, or another, over `corpus(side, rewrites)`."""
        return self.searchers.over(backend or self.recipe.backend, self.corpus(side, rewrites))

    def require_trainable(self) -> None:
        """Refuse data that would only fail later, once a model is loaded."""
        splits = self.splits
        if not splits.train:
            causes = {**splits.dropped, "went to validation": len(splits.validation)}
            listed = "".join(f"; {count} {reason}" for reason, count in causes.items() if count)
            raise UserError(f"data: no training query is left{listed}")
        if not splits.rewarding:
            raise UserError("data: there are too few training queries to give the items both terms and rewards")
        for name, side in self.recipe.sides.items():
            self.initial_rewrites(name)
            if not self.inputs(name):
                raise UserError(f"data: there is nothing for sides.{name} to rewrite")
            side.policy.check_inputs(name, side.generator, self.inputs(name))
            if not side.frozen and not self.rl_inputs(name):
                raise UserError("data: no item is relevant to a training query; check the judgments' item ids")

    def require_reachable(self) -> None:
        """Refuse judgments that no rewrite could satisfy. This may build the backend's index."""
        splits, corpus = self.splits, self.corpus("item")
        # A backend that searches a service needs no items, and need not know which ones the service has.
        if splits.wanted and self.recipe.sides["query"].needs_judgments() and next(iter(corpus.read()), None):
            pairs = sum(map(len, splits.training_judgments.values()))
            for reason, ids in self.recipe.backend.unreachable(corpus, splits.train, splits.training_judgments).items():
                if len(ids) == pairs:
                    raise UserError(f"data: all the training queries' relevant ids {reason}, such as '{ids[0]}'")

    def _open_encoder(self, side: SideName) -> Encoder:
        policy, model = self.recipe.sides[side].policy, self.recipe.model_of(side)
        return policy.encoder(model, self.saved_encoders.get(side), self.watch, self._caches)

    def _read_queries(self) -> Iterable[Record]:
        return self.splits.rewarding

    def _read_items(self) -> Iterable[Record]:
        return self.items.all if "item" in self.recipe.sides else self.items.stream()

    def _read_initial_rewrites(self, side: SideName) -> Rewrites:
        """The existing rewrites that the recipe starts a side from."""
        settings = self.recipe.sides.get(side)
        if settings is None or settings.rewrites is None:
            return {}
        known = self.splits.by_id if side == "query" else {item.id: item for item in self.items.all}
        return read_initial_rewrites(settings.rewrites, side, settings, known)
