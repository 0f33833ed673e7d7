"""The `rm3` baseline: pseudo-relevance feedback."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from qrl.api import Baseline, BaselineJob, Hits, Record, Request, WeightedTerms, normalize
from qrl_plugins.baselines.rankings import Rankings
from qrl_plugins.baselines.spelling import fitted_speller
from qrl_plugins.baselines.tuning import CUTOFF, total_ndcg, tuning_queries

LARGEST_SHARE = 0.1
"""As in Anserini, a word that more than this share of the items have is not added."""


class Settings(NamedTuple):
    """How much feedback is used. The defaults are Anserini's."""

    share: float = 0.5
    """The added words' share of the query's weight."""
    items: int = 10
    words: int = 10


CHOICES: Mapping[str, Sequence[Any]] = {"share": (0.1, 0.3, 0.7), "items": (3, 5), "words": (30,)}


class Rm3(Baseline):
    """BM25 for the query's words together with the commonest words of its first results, as weighted terms."""

    name = "rm3"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits] | None:
        rankings, tuning = job.shared(Rankings), tuning_queries(job)
        weighted = WeightedTerms.LANGUAGE in rankings.backend.languages
        if not weighted or not rankings.has_scores or not len(rankings.corpus):
            return None
        feedback = _Feedback(job, [*tuning, *job.queries])

        @cache
        def quality(settings: Settings) -> float:
            return total_ndcg(job, tuning, rankings.search(feedback.expand(tuning, settings), CUTOFF))

        best = Settings()
        for name, values in CHOICES.items():
            best = max([best, *(best._replace(**{name: value}) for value in values)], key=quality)
        return rankings.hits(rankings.search(feedback.expand(job.queries, best)))


class _Feedback:
    """The first results of some queries, with each result's commonest words."""

    def __init__(self, job: BaselineJob, queries: Sequence[Record]) -> None:
        from qrl_plugins.search.lexicon import ranked_text
        from qrl_plugins.search.words import WORD, meaningful_words

        rankings, usage, depth = job.shared(Rankings), job.shared(fitted_speller).usage, Settings().items
        first = rankings.as_typed(queries, rankings.depth)
        self._results = {
            query.id: list(zip(rankings.ids(numbers[:depth]), scores[:depth].tolist(), strict=True))
            for query, (numbers, scores) in zip(queries, first, strict=True)
        }
        self._typed = {query.id: _shares(Counter(meaningful_words(query.text)).items()) for query in queries}

        @cache
        def addable(word: str) -> str | None:
            """All the forms of a word are counted as one of them."""
            return usage.family_name(word) if len(word) > 1 and not usage.is_common(word, LARGEST_SHARE) else None

        wanted = {item for results in self._results.values() for item, _ in results}
        self._words: dict[str, list[tuple[str, int]]] = {}
        for item in job.corpus.read():
            if item.id in wanted:
                counts = Counter(filter(None, map(addable, WORD.findall(normalize(ranked_text(item))))))
                self._words[item.id] = counts.most_common(max(CHOICES["words"]))

    def expand(self, queries: Sequence[Record], settings: Settings) -> list[Request]:
        return [Request(query, self._terms(query, settings)) for query in queries]

    def _terms(self, query: Record, settings: Settings) -> WeightedTerms:
        model: dict[str, float] = {}
        for item, score in self._results[query.id][: settings.items]:
            for word, share in _shares(self._words.get(item, [])[: settings.words]).items():
                model[word] = model.get(word, 0) + score * share
        added = _shares(sorted(model.items(), key=lambda entry: -entry[1])[: settings.words])
        terms = {word: (1 - settings.share) * share for word, share in self._typed[query.id].items()}
        for word, share in added.items():
            terms[word] = terms.get(word, 0) + settings.share * share
        return WeightedTerms.of(terms.items())


def _shares(weights: Iterable[tuple[str, float]]) -> dict[str, float]:
    listed = dict(weights)
    total = sum(listed.values()) or 1
    return {word: weight / total for word, weight in listed.items()}
