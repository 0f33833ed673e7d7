"""Checking a strategy: each line's hits, and what becomes of each known study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from qrl.core.errors import UserError, blaming
from qrl.core.lines import Line
from qrl.core.types import Hits, Record, Request, Rewrite
from qrl.evaluation.blame import Cause, causes, in_words, written_terms
from qrl.hooks.searcher import Reporting, SeedChecking
from qrl.inference.known_studies import answered, identify, seed_hits
from qrl.task.searchers import OpenBackend


@dataclass(frozen=True)
class CountedLine:
    """A line, with what it finds."""

    line: Line
    sent: str
    """The line as the search engine received it."""
    total: int
    found: list[str]
    """The seeds among its hits."""


@dataclass(frozen=True)
class Seed:
    """A known study, and what the whole search does with it."""

    id: str
    title: str
    status: Literal["found", "lost", "absent", "unfetched"]
    """An `absent` one is not in what was searched. An `unfetched` one may be among hits that the backend left out."""
    causes: Sequence[Cause] = ()

    @property
    def outcome(self) -> str:
        words = {"absent": "not in the database searched", "unfetched": "not among the hits fetched"}
        return in_words(self.causes) or words.get(self.status, self.status)


@dataclass(frozen=True)
class StrategyCheck:
    """The lines of a strategy with their hits, and the seeds if any were given."""

    lines: Sequence[CountedLine]
    seeds: Sequence[Seed]

    def verdict(self) -> str:
        """One or two sentences on the seeds."""
        found, absent = (sum(seed.status == status for seed in self.seeds) for status in ("found", "absent"))
        sentence = f"The search finds {found:,} of {len(self.seeds):,} known studies."
        if not absent:
            return sentence
        return f"{sentence} No search could find {absent:,} of them, which the database does not hold."

    def as_json(self) -> dict[str, Any]:
        lines = [
            {"number": each.line.number, "text": each.line.text, "sent": each.sent, "total": each.total}
            | ({"found": each.found} if self.seeds else {})
            for each in self.lines
        ]
        if not self.seeds:
            return {"lines": lines}
        return {
            "found": [seed.id for seed in self.seeds if seed.status == "found"],
            "missed": [seed.id for seed in self.seeds if seed.status != "found"],
            "lines": lines,
            "seeds": [
                {
                    "id": seed.id,
                    "title": seed.title,
                    "status": seed.status,
                    "lost_by": list(dict.fromkeys(cause.line for cause in seed.causes)),
                    "outcome": seed.outcome,
                }
                for seed in self.seeds
            ],
        }


def check_strategy(
    searcher: OpenBackend, record: Record, lines: Sequence[Line], whole: Hits, seeds: Mapping[str, str]
) -> StrategyCheck:
    """`whole` is the last line's result, and `seeds` has each known study's id with its title, which may be empty."""
    requests, reporting = [Request(record, line.query) for line in lines], searcher.ability(Reporting)
    with blaming("backend", searcher.backend.name):
        results = [*answered((reporting.count if reporting else searcher)(requests[:-1])), whole]
        for line, hits in zip(lines, results, strict=True):
            if hits.rejected:
                raise UserError(f"line {line.number}: {hits.rejected}")
        sent = list(map(reporting.as_sent if reporting else _as_written, requests))
    counts = {line.number: hits for line, hits in zip(lines, results, strict=True)}
    found, outcomes = _check_seeds(searcher, record, lines, counts, seeds) if seeds else ({}, [])
    counted = [
        CountedLine(line, text, hits.total, [seed.id for seed in outcomes if seed.id in found[line.number]])
        for line, text, hits in zip(lines, sent, results, strict=True)
    ]
    return StrategyCheck(counted, outcomes)


def _as_written(request: Request) -> str:
    return request.rewrite if isinstance(request.rewrite, str) else ", ".join(request.rewrite)


def _check_seeds(
    searcher: OpenBackend, record: Record, lines: Sequence[Line], counts: Mapping[int, Hits], seeds: Mapping[str, str]
) -> tuple[dict[int | str, set[str]], list[Seed]]:
    """Return the seeds that each line and each of the `written_terms` finds, and each seed's outcome."""
    held, checking = identify(searcher, list(seeds)), searcher.ability(SeedChecking)
    queries: dict[int | str, Rewrite] = {line.number: line.query for line in lines}
    queries |= {terms: terms for line in lines for terms in written_terms(line.combines)}
    results = seed_hits(searcher, record, list(queries.values()), held)
    if refusals := [hits.rejected for hits in results if hits.rejected]:
        raise UserError(f"cannot look for the seeds: {refusals[0]}")
    found = {key: set(hits.ids) for key, hits in zip(queries, results, strict=True)}
    titles: Mapping[str, str] | None
    if checking:
        with blaming("backend", searcher.backend.name):
            titles = checking.titles(sorted({key for seed, key in held.items() if not seeds[seed]}))
    elif (titles := _corpus_titles(searcher.corpus.read(), seeds)) is not None:
        held = {seed: seed for seed in titles.keys() | set().union(*found.values())}
    unsure = set() if checking else {number for number, hits in counts.items() if hits.total > len(hits.members)}

    def outcome(seed: str) -> Seed:
        title, last = seeds[seed] or (titles or {}).get(held.get(seed, ""), ""), lines[-1].number
        if seed in found[last]:
            return Seed(seed, title, "found")
        if seed not in held:
            return Seed(seed, title, "absent")
        blamed = causes(lines, lambda key: seed in found[key])
        if certain := [cause for cause in blamed if cause.excludes or cause.line not in unsure]:
            return Seed(seed, title, "lost", certain)
        return Seed(seed, title, "unfetched") if last in unsure else Seed(seed, title, "lost", [Cause(last)])

    # A study that is listed by both its id and its DOI counts once.
    first_names: dict[str, str] = {}
    for seed in seeds:
        first_names.setdefault(held.get(seed, seed), seed)
    return found, list(map(outcome, first_names.values()))


def _corpus_titles(corpus: Iterable[Record], seeds: Mapping[str, str]) -> Mapping[str, str] | None:
    """The titles of the seeds that the corpus has. A backend that searches a service may have no corpus: then None."""
    titles, item = {}, None
    for item in corpus:
        if item.id in seeds:
            titles[item.id] = item.text
            if len(titles) == len(seeds):
                break
    return titles if item else None
