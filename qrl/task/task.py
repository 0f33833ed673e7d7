"""A recipe joined to its data: the three splits, each side's inputs, and the backend."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from statistics import fmean

from qrl.core.errors import UserError, blaming, suggest
from qrl.core.types import PLACEHOLDER, Corpus, Event, Feedback, Judgments, Prompt, Record, Rewrite, SideName, normalize
from qrl.io.hashing import derive_seed, digest, file_digest
from qrl.recipe.schema import Recipe
from qrl.task.initial_rewrites import read_given

READ_EVERY = 10_000

Rewrites = Mapping[str, Rewrite]


def content(record: Record) -> tuple[object, ...]:
    return record.id, record.text, dict(record.fields), record.date, record.weight, record.answers


class Task:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.watch: Callable[[Event], None] = lambda _: None
        with blaming("dataset", recipe.data.name):
            queries = recipe.data.queries()
        self.judgments, self.irrelevant, self.notes = queries.judgments, queries.irrelevant, queries.notes
        self.eval = list(queries.eval)

        held_out = {wording(query) for query in self.eval}
        unseen = [query for query in queries.train if wording(query) not in held_out]
        usable = [query for query in unseen if self.judgments.get(query.id) or not self.needs_judgments("query")]
        train, self.validation = _cut(usable, recipe.validation, recipe.seed)
        self.dropped = {
            "repeat an evaluation query": len(queries.train) - len(unseen),
            "have nothing relevant": len(unseen) - len(usable),
        }
        """How many training queries are left out, by reason."""

        self.queries: dict[str, Record] = {}
        for query in (*queries.train, *queries.eval):
            if self.queries.setdefault(query.id, query) != query:
                raise UserError(f"data: two different queries have the id '{query.id}'")
        if (mean := fmean(query.weight for query in train) if train else 1) != 1:
            if not mean:
                raise UserError("data: every training query has the weight 0")
            self.queries = {key: replace(query, weight=query.weight / mean) for key, query in self.queries.items()}
        self.train = [self.queries[query.id] for query in train]
        self.training_judgments = self.judgments_of(self.train)
        self.item_fingerprint, self.given = cache(self._hash_items), cache(self._read_given)
        self._feedback: tuple[Rewrites, Callable[[Record], Record]] | None = None

    def needs_judgments(self, side: SideName) -> bool:
        return any(reward.needs_judgments() for reward in self.recipe.sides[side].reward)

    def judgments_of(self, queries: Iterable[Record]) -> Judgments:
        return {query.id: self.judgments.get(query.id, {}) for query in queries}

    @cached_property
    def items(self) -> list[Record]:
        """Every item, in memory. Only a side that rewrites items needs this."""
        return list(self.read_items())

    def read_items(self) -> Iterator[Record]:
        count = 0
        with blaming("dataset", self.recipe.data.name):
            for count, item in enumerate(self.recipe.data.items(), start=1):
                if count % READ_EVERY == 0:
                    self.watch(Event("read", step=count))
                yield item
        if count >= READ_EVERY:
            self.watch(Event("read", step=count, total=count))

    def inputs(self, side: SideName) -> Sequence[Record]:
        """What a side rewrites in every stage."""
        return self.train if side == "query" else self.items

    def rl_inputs(self, side: SideName) -> Sequence[Record]:
        """What its RL stages train on."""
        if side == "query" or not self.needs_judgments(side):
            return self.inputs(side)
        return [item for item in self.items if item.id in self.wanted]

    @cached_property
    def wanted(self) -> set[str]:
        """The items that are relevant to some training query."""
        return set().union(*self.training_judgments.values())

    def with_feedback(self, items: Rewrites) -> Callable[[Record], Record]:
        """Return what adds the `feedback` field to a query, given the items' rewrites."""
        if self._feedback is None or self._feedback[0] != items:
            write = cache(lambda: self._suggester(items))
            written: dict[tuple[object, ...], str] = {}

            def add(query: Record) -> Record:
                key = query.text, query.date, *query.fields.items()
                if (text := written.get(key)) is None:
                    text = write()(query)
                    if query.id in self.queries:
                        written[key] = text
                return replace(query, fields={**query.fields, "feedback": text})

            self._feedback = items, add
        return self._feedback[1]

    @cached_property
    def _suggester(self) -> Feedback:
        generator = self.recipe.sides["query"].generator
        with blaming("generator", generator.name):
            return generator.open_feedback(self.corpus("item"), self.train, self.training_judgments)

    def shown(self, side: SideName, records: Sequence[Record], items: Rewrites) -> Sequence[Record]:
        """`records` with all the fields that the side's prompt shows."""
        feedback = self.recipe.sides[side].generator.feedback
        return list(map(self.with_feedback(items), records)) if feedback else records

    def first_prompt(self, side: SideName) -> Prompt:
        return self.recipe.sides[side].generator.render(self.inputs(side)[0], side)

    def corpus(self, side: SideName, rewrites: Rewrites | None = None) -> Corpus:
        """A side's inputs, frozen with `rewrites`, for the other side to search."""
        if side == "query":
            return Corpus(lambda: self.train, lambda: digest(map(content, self.train)), rewrites or {})
        read = (lambda: self.items) if "item" in self.recipe.sides else self.read_items
        return Corpus(read, self.item_fingerprint, rewrites or {})

    def _hash_items(self) -> str:
        data = self.recipe.data
        if paths := data.item_files():
            return digest([data.name, data.item_options(), *map(file_digest, paths)])
        return digest(map(content, data.items()))

    def _read_given(self, side: SideName) -> Rewrites:
        """The existing rewrites that the recipe starts a side from."""
        settings = self.recipe.sides.get(side)
        if settings is None or settings.rewrites is None:
            return {}
        known = self.queries if side == "query" else {item.id: item for item in self.items}
        return read_given(settings.rewrites, side, settings.generator, known)

    def require_trainable(self) -> None:
        """Refuse what would only fail later, once a model is loaded."""
        if not self.train:
            causes = [f"{count} {reason}" for reason, count in self.dropped.items() if count]
            causes += [f"{len(self.validation)} went to validation"] if self.validation else []
            raise UserError("data: no training query is left" + "".join(f"; {cause}" for cause in causes))
        for name, side in self.recipe.sides.items():
            self.given(name)
            if not (inputs := self.inputs(name)):
                raise UserError(f"data: there is nothing for sides.{name} to rewrite")
            if not side.frozen and not self.rl_inputs(name):
                raise UserError("data: no item is relevant to a training query; check the judgments' item ids")
            fields = {
                "text",
                *["feedback"] * bool(side.generator.feedback),
                *(field for record in inputs for field in record.fields),
            }
            for field in PLACEHOLDER.findall(side.generator.prompt or ""):
                if field not in fields:
                    raise UserError(f"sides.{name}.generator.prompt: no field '{field}'; {suggest(field, fields)}")


def wording(query: Record) -> str:
    """Queries with the same wording are one query when splitting."""
    return normalize(query.text)


def _cut(queries: Sequence[Record], validation: float, seed: int) -> tuple[list[Record], list[Record]]:
    """Split off the validation queries. Those with the same wording stay together."""
    wanted = round(validation * len(queries) if validation < 1 else validation)
    counts = Counter(map(wording, queries))
    chosen = set()
    for text in sorted(counts, key=lambda text: derive_seed(seed, "validation", text)):
        if wanted <= 0:
            break
        chosen.add(text)
        wanted -= counts[text]
    return [q for q in queries if wording(q) not in chosen], [q for q in queries if wording(q) in chosen]
