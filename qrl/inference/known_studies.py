"""Which of the known studies, or *seeds*, a search finds."""

from collections.abc import Iterable, Mapping, Sequence

from qrl.core.errors import TrainingError, blaming, warn
from qrl.core.types import Hits, Record, Request, Rewrite, Unscorable
from qrl.hooks.searcher import Searcher, SeedChecking


def seeds_found(
    searcher: Searcher, record: Record, rewrites: Sequence[Rewrite], seeds: Sequence[str]
) -> list[set[str]]:
    """The seeds that each rewrite finds, whatever the backend's `k` is. One that is rejected finds none.

    A backend without the `SeedChecking` ability can only look among the hits that it fetches, and warns of that.
    """
    return [set(hits.ids) for hits in seed_hits(searcher, record, rewrites, identify(searcher, seeds))]


def identify(searcher: Searcher, seeds: Sequence[str]) -> Mapping[str, str]:
    """The backend's id for each seed that it holds. One that cannot tell is taken to hold them all."""
    if not (checking := searcher.ability(SeedChecking)):
        return {seed: seed for seed in seeds}
    with blaming("backend", searcher.backend.name):
        return checking.identify(seeds)


def seed_hits(searcher: Searcher, record: Record, rewrites: Sequence[Rewrite], held: Mapping[str, str]) -> list[Hits]:
    """Each rewrite's hits among the seeds that `identify` has looked up, under the seeds' own names."""
    if not held:
        return [Hits() for _ in rewrites]
    requests = [Request(record, rewrite) for rewrite in rewrites]
    if checking := searcher.ability(SeedChecking):
        with blaming("backend", searcher.backend.name):
            results = answered(checking.among(requests, sorted(set(held.values()))))
    else:
        results = answered(searcher(requests))
        if any(hits.total > len(hits.members) and hits.count(held) < len(held) for hits in results):
            warn(f"the backend '{searcher.backend.name}' looks for seeds only in the hits that it fetches; raise its k")
    members = (set(hits.members).difference(record.excluded) for hits in results)
    return [
        Hits([seed for seed, key in held.items() if key in ids], rejected=hits.rejected)
        for hits, ids in zip(results, members, strict=True)
    ]


def answered(results: Iterable[Hits | Unscorable]) -> list[Hits]:
    """Stop at a search that failed, since it must not be shown as having found nothing."""
    answers = []
    for hits in results:
        if isinstance(hits, Unscorable):
            raise TrainingError(f"the search failed: {hits.reason}")
        answers.append(hits)
    return answers
