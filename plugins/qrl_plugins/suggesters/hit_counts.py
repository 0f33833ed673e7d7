"""Estimating what each part of a strategy would do to its hits."""

from collections.abc import Mapping, Sequence

import numpy as np

from qrl.api import Candidate, FitJob, Record, Suggest, Suggester, SuggesterContext, load_state, save_state
from qrl_plugins.search.strategy.parts import blocks_of, read_part
from qrl_plugins.search.strategy.sample import CorpusSample

_NAMES = ("alone", "block", "without", "with", "change", "required", "widest")


class HitCounts(Suggester):
    """Offers nothing itself, but estimates the hits of the others' candidates from a sample of the corpus."""

    name = "hit_counts"
    languages = ("blocks",)
    sides = ("query",)
    searches = False

    def fit(self, job: FitJob) -> None:
        save_state(job.folder / "sample.npz", CorpusSample.draw(job.items.read()).state)

    def open(self, context: SuggesterContext) -> Suggest:
        return _Estimates(context)


class _Estimates:
    def __init__(self, context: SuggesterContext) -> None:
        self._sample, self._earlier = CorpusSample(load_state(context.folder / "sample.npz")), context.earlier

    def __call__(self, questions: Sequence[Record]) -> list[list[Candidate]]:
        return [[] for _ in questions]

    def annotate(self, questions: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        offered = ([one for listed in suggestions.values() for one in listed] for suggestions in self._earlier())
        return list(map(self._annotate, offered, texts))

    def _annotate(self, candidates: Sequence[Candidate], texts: Sequence[str]) -> Mapping[str, np.ndarray]:
        """A part is tried with and without, in the strategy that the rule would write."""
        rule = [one.text for one in candidates if one.is_taken]
        required = [one.text for one in candidates if one.required]
        overall = self._hits(required), self._hits([*required, *(text for text in texts if not read_part(text).opens)])
        lines = []
        for text in texts:
            part, others = read_part(text), [other for other in rule if other != text]
            block = [other for other in (*others, text) if read_part(other).label == part.label]
            without, with_it = self._hits(others), self._hits([*others, text])
            change = np.log((with_it + 5) / (without + 5))
            lines.append((self._sample.hits([[part.query]]), self._hits(block), without, with_it, change, *overall))
        return dict(zip(_NAMES, np.reshape(lines, (len(texts), len(_NAMES))).T, strict=True))

    def _hits(self, parts: Sequence[str]) -> float:
        return self._sample.hits(blocks_of(parts))
