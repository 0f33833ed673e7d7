"""Choosing, among the rewrites that a policy could make, the one that finds most seeds within a budget of hits."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice

from qrl.core.errors import UserError
from qrl.core.types import Record, Request, Rewrite
from qrl.hooks.language import Language
from qrl.hooks.policy import Preferences
from qrl.inference.known_studies import answered, identify, seed_hits
from qrl.task.searchers import OpenBackend

MOST_TRIED, MOST_TRIED_LIVE = 512, 48
"""How many rewrites are tried on this machine, and on a service that limits its rate."""
_BATCH = 8
_MOST_CHOICES = 20_000
"""Many choices of parts make the same rewrite. No more than this are looked at."""


@dataclass(frozen=True)
class Choice:
    """The rewrite that was chosen, and how it does."""

    rewrite: Rewrite
    total: int
    found: Sequence[str]
    missed: Sequence[str]
    absent: Sequence[str]
    """The seeds that the backend does not hold."""
    tried: int
    max_hits: int | None

    def notes(self) -> Iterator[str]:
        if seeds := len(self.found) + len(self.missed) + len(self.absent):
            yield (
                f"the seeds were used to choose this among {self.tried} strategies. It finds {len(self.found)} of"
                f" {seeds} in {self.total:,} hits, which overstates its recall of other studies"
            )
        else:
            yield f"this was chosen among {self.tried} strategies for its {self.total:,} hits"
        if self.missed:
            yield f"missed: {', '.join(self.missed)}. qrl search --seeds names the block that loses each"
        if self.absent:
            yield f"the backend does not hold {', '.join(self.absent)}"
        if self.max_hits is not None and self.total > self.max_hits:
            yield f"no strategy that was tried has at most {self.max_hits:,} hits, so this is the one with fewest"


def likeliest_first(preferences: Preferences, language: Language) -> Iterator[Rewrite]:
    """The policy's own rewrite, then those that go against its preferences least. Rewrites may repeat."""
    parts, scores = preferences
    # A required part's score is infinite, so it is never changed.
    free = sorted((at for at, score in enumerate(scores) if abs(score) < float("inf")), key=lambda at: abs(scores[at]))
    pending: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    while pending:
        regret, changes = heapq.heappop(pending)
        changed = {free[change] for change in changes}
        yield language.compose(parts, [float((score > 0) != (at in changed)) for at, score in enumerate(scores)])
        for change in range(changes[-1] + 1 if changes else 0, len(free)):
            heapq.heappush(pending, (regret + abs(scores[free[change]]), (*changes, change)))


def choose(
    searcher: OpenBackend, record: Record, rewrites: Iterable[Rewrite], seeds: Sequence[str], max_hits: int | None
) -> Choice:
    """Of the rewrites that do equally well, the earliest wins."""
    held = identify(searcher, seeds) if seeds else {}
    if seeds and not held:
        raise UserError(f"--seeds: the backend holds none of them, such as '{seeds[0]}'")
    limit = MOST_TRIED if searcher.backend.requests_per_second() is None else MOST_TRIED_LIVE
    tried: list[tuple[tuple[int, int], Rewrite, int, set[str]]] = []
    for batch in batched(islice(_distinct(islice(rewrites, _MOST_CHOICES)), limit), _BATCH):
        results = answered(searcher([Request(record, rewrite) for rewrite in batch]))
        for rewrite, hits, among in zip(batch, results, seed_hits(searcher, record, batch, held), strict=True):
            if not hits.rejected:
                surplus = 0 if max_hits is None else max(0, hits.total - max_hits)
                tried.append(((surplus, len(held) - len(among.ids)), rewrite, hits.total, set(among.ids)))
        if any(shortfall == (0, 0) for shortfall, *_ in tried):
            break
    if not tried:
        raise UserError("the backend rejects every strategy for this question")
    _, rewrite, total, found = min(tried, key=lambda one: one[0])
    return Choice(
        rewrite,
        total,
        found=[seed for seed in seeds if seed in found],
        missed=[seed for seed in seeds if seed in held and seed not in found],
        absent=[seed for seed in seeds if seed not in held],
        tried=len(tried),
        max_hits=max_hits,
    )


def _distinct(rewrites: Iterable[Rewrite]) -> Iterator[Rewrite]:
    seen = set()
    for rewrite in rewrites:
        if rewrite not in seen:
            seen.add(rewrite)
            yield rewrite
