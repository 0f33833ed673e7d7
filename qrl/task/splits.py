"""The training, validation and evaluation queries, with their judgments."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from qrl.core.errors import UserError, blaming
from qrl.core.types import Judgments, Record, normalize
from qrl.io.hashing import derive_seed
from qrl.recipe.schema import Recipe

REWARDING_SHARE = 1 / 3


def wording(query: Record) -> str:
    """Queries with the same wording count as one query when splitting."""
    return normalize(query.text)


class Splits:
    """A dataset's queries in three splits. Weights are scaled so that the training queries average 1."""

    def __init__(self, recipe: Recipe) -> None:
        with blaming("dataset", recipe.data.name):
            queries = recipe.data.queries()
        self.judgments, self.irrelevant = queries.judgments, queries.irrelevant
        self.notes, self.sources = queries.notes, queries.sources
        self._needs_judgments = recipe.sides["query"].needs_judgments()

        held_out = set(map(wording, queries.eval))
        unseen = [query for query in queries.train if wording(query) not in held_out]
        usable = [query for query in unseen if self.judgments.get(query.id) or not self._needs_judgments]
        train, validation = _cut(usable, recipe.validation, recipe.seed, "validation")
        self.dropped = {
            "repeat an evaluation query": len(queries.train) - len(unseen),
            "have nothing relevant": len(unseen) - len(usable),
        }
        """How many training queries are left out, by reason."""

        self.by_id: dict[str, Record] = {}
        for query in (*queries.train, *queries.eval):
            if self.by_id.setdefault(query.id, query) != query:
                raise UserError(f"data: two different queries have the id '{query.id}'")
        mean_weight = fmean(query.weight for query in train) if train else 1
        if not mean_weight:
            raise UserError("data: every training query has the weight 0")
        if mean_weight != 1:
            self.by_id = {key: replace(query, weight=query.weight / mean_weight) for key, query in self.by_id.items()}
        self.train, self.validation, self.eval = (
            [self.by_id[query.id] for query in split] for split in (train, validation, queries.eval)
        )
        self.training_judgments = self.judgments_of(self.train)
        is_shared = recipe.is_cross_fitted()
        self.rewarding = _cut(self.train, REWARDING_SHARE, recipe.seed, "rewarding")[1] if is_shared else self.train
        """The training queries that give rewards while the items have rewrites."""

    def judgments_of(self, queries: Iterable[Record]) -> Judgments:
        return {query.id: self.judgments.get(query.id, {}) for query in queries}

    def with_relevant(self, queries: Iterable[Record]) -> list[Record]:
        return [query for query in queries if self.judgments.get(query.id)]

    @cached_property
    def wanted(self) -> set[str]:
        """The ids of the items that are relevant to some training query."""
        return set().union(*self.training_judgments.values())

    @cached_property
    def labelled(self) -> bool:
        """Whether evaluation uses judgments. If not, the query side's reward is the only measure."""
        return self._needs_judgments or bool(self.with_relevant(self.eval))

    def scorable(self) -> list[Record]:
        """The evaluation queries that can be scored: those with a relevant item, or all if there are no judgments."""
        if not (queries := self.with_relevant(self.eval) if self.labelled else self.eval):
            raise UserError(f"data: none of the {len(self.eval)} evaluation queries has a relevant item")
        return queries


def _cut(queries: Sequence[Record], size: float, seed: int, purpose: str) -> tuple[list[Record], list[Record]]:
    """The queries that stay, and a share or a number that is set aside. Those with the same wording stay together."""
    wanted = round(size * len(queries) if size < 1 else size)
    counts = Counter(map(wording, queries))
    chosen = set()
    for text in sorted(counts, key=lambda text: derive_seed(seed, purpose, text)):
        if wanted <= 0:
            break
        chosen.add(text)
        wanted -= counts[text]
    return [q for q in queries if wording(q) not in chosen], [q for q in queries if wording(q) in chosen]
