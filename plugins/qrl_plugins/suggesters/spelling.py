"""The `spelling` suggester."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from qrl.api import Candidate, FitJob, Record, Suggest, Suggester, SuggesterContext, load_state, normalize, save_state

if TYPE_CHECKING:
    from qrl_plugins.search.speller import Speller

STATE = "speller.npz"


class Spelling(Suggester):
    """Corrections of a query's rare words, its splits and joins, and its units as the corpus writes them.

    A candidate's score is the probability that the searcher meant it.
    """

    name = "spelling"
    label = "spelling fix"
    languages = ("terms", "keywords")
    sides = ("query",)
    searches = False
    encodes = False

    def fit(self, job: FitJob) -> None:
        from qrl_plugins.search.speller import Speller

        save_state(job.folder / STATE, Speller.fit(job.items.read(), job.queries).state())

    def open(self, context: SuggesterContext) -> Suggest:
        from qrl_plugins.search.speller import Speller

        return Corrections(Speller.from_state(load_state(context.folder / STATE)), context.language == "keywords")


class Corrections:
    """The opened suggester. With `phrases`, it also offers the corrected phrases."""

    def __init__(self, speller: "Speller", phrases: bool) -> None:
        self._speller, self._phrases = speller, phrases
        # `annotate` asks about the same queries again.
        self._fixes = lru_cache(4096)(speller.fixes)

    def __call__(self, records: Sequence[Record]) -> list[list[Candidate]]:
        return [self._candidates(record.text) for record in records]

    def annotate(self, records: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[dict[str, np.ndarray]]:
        """`replaced` is the probability that a candidate has a word which the searcher typed by mistake."""
        return [{"replaced": self._replaced(record.text, own)} for record, own in zip(records, texts, strict=True)]

    def _candidates(self, query: str) -> list[Candidate]:
        found: dict[str, Candidate] = {}
        for fix in self._fixes(query):
            rarest = min(map(self._speller.usage.family_count, fix.typed))
            numbers = {
                "edits": float(fix.edits),
                "typed_rarity": 1 / (1 + math.log1p(rarest)),
                **{kind: float(fix.kind == kind) for kind in ("split", "join", "unit")},
            }
            phrases = self._speller.phrases(query, fix) if self._phrases else []
            for text in dict.fromkeys([*fix.words, *phrases]):
                # Two readings can share a word, as "18 v" and "18 volt" do.
                known = found.get(text, Candidate(text, 0.0, numbers))
                found[text] = known._replace(score=min(1.0, known.score + fix.probability))
        return sorted(found.values(), key=lambda candidate: -candidate.score)

    def _replaced(self, query: str, texts: Sequence[str]) -> np.ndarray:
        from qrl_plugins.search.words import WORD

        if not (fixes := self._fixes(query)):
            return np.zeros(len(texts), np.float32)
        # A word that was typed twice is a mistake only in so far as it is one in both places.
        times = Counter(WORD.findall(normalize(query)))
        wrong: dict[str, float] = {}
        for fix in fixes:
            for word in fix.typed:
                wrong[word] = wrong.get(word, 0.0) + fix.probability / max(1, times[word])
        worst = [max((wrong.get(word, 0.0) for word in WORD.findall(normalize(text))), default=0.0) for text in texts]
        return np.minimum(np.array(worst, np.float32), 1)
