"""The `clean_keywords` reward."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from qrl.api import Hits, Record, Request, Reward, RewardContext, RewardFn, Sample, Score
from qrl_plugins.search.keywords.junk import is_junk, record_stems, searchable_stems, searched_stems

CACHED_RECORDS = 50_000


class CleanKeywords(Reward):
    """Makes junk cost something. It is 1, halved for each keyword that is junk.

    A keyword is junk if it is garbled, or has a word that neither the input nor its relevant records have. Of an item's
    description, only words that some query has count. A query's keyword is also junk if it retrieves nothing.
    """

    name = "clean_keywords"
    languages = ("keywords",)
    sides = ("query", "item")

    weight: float = 0.01

    def needs_judgments(self) -> bool:
        return False

    def prepare(self, stage: RewardContext) -> RewardFn:
        records = {record.id: record for record in stage.corpus.read()}
        stems_of = lru_cache(CACHED_RECORDS)(lambda key: record_stems(records[key]))
        own_stems: Callable[[Record], set[str]] = record_stems
        if stage.side == "item":
            own_stems = partial(searchable_stems, searched=searched_stems(records.values()))

        def junk_test(sample: Sample) -> Callable[[str], bool]:
            relevant = [records[key] for key in sample.relevant if key in records]
            known = own_stems(sample.record).union(*(stems_of(record.id) for record in relevant))
            return partial(is_junk, known=known, records=[sample.record, *relevant])

        def score(samples: Sequence[Sample]) -> list[Score]:
            tests = {key: junk_test(sample) for key, sample in {s.record.id: s for s in samples}.items()}
            idle = _finding_nothing(stage, samples) if stage.side == "query" else set()
            counts = (sum(word in idle or tests[s.record.id](word) for word in s.rewrite) for s in samples)
            return [Score(0.5**count, {"junk": count}) for count in counts]

        return score


def _finding_nothing(stage: RewardContext, samples: Sequence[Sample]) -> set[str]:
    """The keywords that retrieve no item. An item's are not held to this, since unseen queries may use them."""
    keywords = list(dict.fromkeys(keyword for sample in samples for keyword in sample.rewrite))
    results = stage.search([Request(Record("", keyword), (keyword,)) for keyword in keywords])
    return {word for word, hits in zip(keywords, results, strict=True) if isinstance(hits, Hits) and not hits.total}
