"""The contract of rewards, and a way to try one on a single search."""

import math
from collections.abc import Sequence

from qrl.core.jobs import RewardContext
from qrl.core.types import (
    Hits,
    Rewrite,
    Sample,
    Score,
    SideName,
    Unscorable,
)
from qrl.hooks.language import Language
from qrl.hooks.reward import Reward
from qrl.task.searchers import OpenBackend
from qrl.testing.contracts import check_options
from qrl.testing.samples import (
    ITEMS,
    JUDGMENTS,
    QUERIES,
    SharedWords,
    corpus_of,
    language_named,
    rewrite_of,
)


def grade(reward: Reward, hits: Sequence[str], relevant: Sequence[str], rewrite: Rewrite = "desk") -> float | None:
    """Return a query-side reward's value for one search of `ITEMS`, or None if it is unscorable."""
    sample = Sample(
        QUERIES[0], rewrite, Hits(hits), dict.fromkeys(relevant, 1), lambda: {item.id: item for item in ITEMS}
    )
    return _value(reward.prepare(_stage("query"))([sample])[0])


def check_reward(reward: Reward) -> None:
    """Check that a reward gives each sample a finite value that depends on that sample alone."""
    check_options(reward)
    language = language_named(reward.languages[0]) if reward.languages else _AnyLanguage()
    for side in reward.sides:
        stage = _stage(side)
        others = {record.id: record for record in stage.corpus.read()}
        wanted = JUDGMENTS if side == "query" else {item: {q: 1} for q in JUDGMENTS for item in JUDGMENTS[q]}
        samples = [
            Sample(record, rewrite_of(text, language), hits, relevant, others.copy)
            for record in stage.inputs
            for text in ("desk", "")
            for hits in (Hits(), Hits(rejected="refused"), Hits(list(others)), Hits(list(others)[:1], 1000))
            for relevant in (wanted[record.id], {})
        ]
        graded = reward.prepare(stage)
        values = list(map(_value, graded(samples)))
        assert len(values) == len(samples), f"it gave {len(values)} values for {len(samples)} samples"
        assert all(value is None or math.isfinite(value) for value in values), "every value must be finite"
        alone = [_value(graded([sample])[0]) for sample in reversed(samples)]
        assert values == alone[::-1], "a sample's value must not depend on its batch, or on earlier calls"


class _AnyLanguage(Language):
    """What a reward that names no language is tried with: a tuple of parts."""

    def join(self, parts: Sequence[str]) -> Rewrite:
        return tuple(parts)


def _stage(side: SideName) -> RewardContext:
    inputs, others = (QUERIES, ITEMS) if side == "query" else (ITEMS, QUERIES)
    corpus = corpus_of(others)
    search, search_items = (OpenBackend(SharedWords(), searched) for searched in (corpus, corpus_of(ITEMS)))
    return RewardContext(side, inputs, corpus_of(inputs).rewrites, corpus, search, JUDGMENTS, search_items)


def _value(graded: float | Score | Unscorable) -> float | None:
    return None if isinstance(graded, Unscorable) else graded.value if isinstance(graded, Score) else float(graded)
