"""What became of each relevant item: whether a system found it, and if not, why."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from qrl.core.errors import blaming
from qrl.core.types import Hits, Record, Request, Rewrite
from qrl.evaluation.blame import causes, in_words, several_blocks, written_terms
from qrl.evaluation.retrieval import System
from qrl.hooks.searcher import SeedChecking
from qrl.task.task import Task

Kind = Literal["found", "past_cutoff", "unmatched", "unfetched", "unsearched", "unreachable"]
"""An `unfetched` item may be among the hits that the backend left out. An item is `unsearched` if its query's rewrite
was unusable or rejected. No rewrite could find an `unreachable` one."""


class Fate(NamedTuple):
    """What became of one relevant item."""

    kind: Kind
    rank: int | None = None
    reason: str = ""
    """Which lines of a strategy lose the item, or why it is unreachable."""


class FateTracer:
    """Explains one system's hits. It searches again only if that is known to stay on this machine."""

    def __init__(self, task: Task, queries: Sequence[Record], system: System, cutoff: int | None) -> None:
        self._task, self._system, self._cutoff = task, system, cutoff
        self._judgments = task.splits.judgments_of(queries)
        self._unreachable = _unreachable(task, queries)
        is_local = not task.recipe.backend.calls_service()
        self._checking = task.searcher("item", system.items).ability(SeedChecking) if is_local else None
        with blaming("backend", task.recipe.backend.name):
            wanted = sorted(set().union(*self._judgments.values()))
            self._held = self._checking.identify(wanted) if self._checking and wanted else {}

    def __call__(self, query: Record, hits: Hits) -> dict[str, Fate]:
        relevant, unreachable = self._judgments[query.id], self._unreachable[query.id]
        ids = hits.ids
        fates = {
            item: Fate("past_cutoff" if self._cutoff and rank > self._cutoff else "found", rank)
            for rank, item in enumerate(ids, start=1)
            if item in relevant
        }
        fates = {item: Fate("unreachable", reason=reason) for item, reason in unreachable.items()} | fates
        missed = [item for item in relevant if item not in fates]
        is_cut = hits.total > len(ids)
        is_searched = query.id in self._system.queries and not hits.rejected
        fates |= dict.fromkeys(missed, Fate("unfetched" if is_cut else "unmatched" if is_searched else "unsearched"))
        if is_searched and (held := [item for item in missed if item in self._held]):
            fates |= self._look_for(query, held, is_cut)
        return {item: fates[item] for item in relevant}

    def _look_for(self, query: Record, items: Sequence[str], is_cut: bool) -> dict[str, Fate]:
        """Tell the items that match too far down from those that do not match, and find the lines that lose those."""
        rewrite = self._system.queries[query.id]
        lines = several_blocks(self._task.recipe.sides["query"].language.lines(rewrite))
        parts: dict[int | str, Rewrite] = {line.number: line.query for line in lines}
        parts |= {terms: terms for line in lines for terms in written_terms(line.combines)}

        failures = []

        @cache
        def matches(part: Rewrite) -> set[str]:
            assert self._checking
            request = self._task.searcher("item", self._system.items).prepare(Request(query, part))
            with blaming("backend", self._task.recipe.backend.name):
                (hits,) = self._checking.among([request], [self._held[item] for item in items])
            if isinstance(hits, Hits) and not hits.rejected:
                return set(hits.ids)
            failures.append(part)
            return set()

        def fate(key: str) -> Fate:
            if is_cut and key in matches(rewrite):
                return Fate("past_cutoff")
            blamed = causes(lines, lambda part: key in matches(parts[part])) if lines else ()
            return Fate("unmatched", reason=in_words(blamed))

        fates = {item: fate(self._held[item]) for item in items}
        return {} if failures else fates  # A search that failed is no evidence that an item does not match.


def _unreachable(task: Task, queries: Sequence[Record]) -> Mapping[str, Mapping[str, str]]:
    """For each query, the relevant items that no rewrite could find, with the reason for each."""
    backend, corpus, judgments = task.recipe.backend, task.corpus("item"), task.splits.judgments_of(queries)
    wanting = defaultdict(list)
    for query in queries:
        for item in judgments[query.id]:
            wanting[item].append(query)

    @cache
    def ask(*asked: str) -> Mapping[str, list[str]]:
        with blaming("backend", backend.name):
            return backend.unreachable(corpus, [task.splits.by_id[key] for key in asked], judgments)

    reasons: dict[str, dict[str, str]] = {query.id: {} for query in queries}
    # A backend with a collection of its own has no corpus here, and must not be taken to lack every item.
    if wanting and (not backend.calls_service() or next(iter(corpus.read()), None)):
        for reason, items in ask(*judgments).items():
            for item, count in Counter(items).items():
                for query in wanting[item]:
                    # A date may hide an item from only some of the queries that want it.
                    if count == len(wanting[item]) or item in ask(query.id).get(reason, ()):
                        reasons[query.id][item] = reason
    for query in queries:
        reasons[query.id] |= {
            item: "are excluded by their query" for item in query.excluded if item in judgments[query.id]
        }
    return reasons
