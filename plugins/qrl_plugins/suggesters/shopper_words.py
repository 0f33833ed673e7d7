"""Suggesting, for an item, the words that people type when they search for such things."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt

from qrl.api import Candidate, FitJob, Record, Suggest, Suggester, SuggesterContext, Vectors, load_state, save_state
from qrl_plugins.search.lexicon import ranked_text
from qrl_plugins.search.phrases import words_and_pairs
from qrl_plugins.search.stems import text_stems
from qrl_plugins.search.word_meanings import reference_sample, standardised
from qrl_plugins.suggesters.words import own_keywords

SURE_LIKENESS = 4.5
"""A phrase that is this like an item scores 0.5. One that the item's text has word for word needs 2 less."""
TAKEN_SCORE = 0.45
"""The most for a phrase that some items have in their own words. Giving it to others blurs it, so RL must decide."""


class ShopperWords(Suggester):
    """The words and pairs of the training queries that are nearest to an item in meaning. It uses no judgments."""

    name = "shopper_words"
    languages = ("keywords",)
    sides = ("item",)

    count: PositiveInt = 16
    """How many keywords to offer."""
    neighbours: PositiveInt = 12

    def fit(self, job: FitJob) -> None:
        texts = list(dict.fromkeys(query.text for query in job.queries))
        phrases = list(map(words_and_pairs, texts))
        vocabulary = list(dict.fromkeys(phrase for listed in phrases for phrase in listed))
        state = job.encoder.texts(texts, "query", "Encoding queries", len(texts)).state("queries")
        state |= job.encoder.texts(vocabulary, "query", "Encoding words", len(vocabulary)).state("phrases")
        taken = {_key(own.text) for item in job.items.read() for own in own_keywords(item)}
        state |= {"phrases": phrases, "vocabulary": vocabulary, "taken": [_key(p) in taken for p in vocabulary]}
        save_state(job.folder / "queries.npz", state)

    def open(self, context: SuggesterContext) -> Suggest:
        return _NearestQueries(context, self)


class _NearestQueries:
    def __init__(self, context: SuggesterContext, options: ShopperWords) -> None:
        state = load_state(context.folder / "queries.npz")
        self._encoder, self._options, self._phrases = context.encoder, options, state["phrases"]
        self._queries, self._meanings = Vectors.from_state(state, "queries"), Vectors.from_state(state, "phrases")
        self._reference = reference_sample(self._meanings)
        self._rows = {phrase: row for row, phrase in enumerate(state["vocabulary"])}
        self._stems = {phrase: _key(phrase) for phrase in self._rows}
        self._taken = dict(zip(state["vocabulary"], state["taken"], strict=True))
        self._uses = Counter(phrase for listed in self._phrases for phrase in listed)

    def __call__(self, items: Sequence[Record]) -> list[list[Candidate]]:
        embeddings = self._encoder.documents(items)
        rows, cosines = embeddings.nearest(self._queries, self._options.neighbours)
        return [self._offer(item, embeddings[n : n + 1], rows[n], cosines[n]) for n, item in enumerate(items)]

    def _offer(self, item: Record, embedding: Vectors, rows: np.ndarray, cosines: np.ndarray) -> list[Candidate]:
        votes: dict[str, float] = defaultdict(float)
        nearest: dict[str, float] = {}
        for row, cosine in zip(rows.tolist(), cosines.clip(0).tolist(), strict=True):
            for phrase in self._phrases[row]:
                votes[phrase] += cosine**4
                nearest.setdefault(phrase, cosine)
        cosines = embedding.dot(self._meanings[[self._rows[phrase] for phrase in votes]])[0]
        likeness = standardised(cosines, embedding.dot(self._reference)[0]).tolist()
        in_order = f" {' '.join(text_stems(ranked_text(item)))} "
        present, candidates = set(in_order.split()), []
        for phrase, alike in zip(votes, likeness, strict=True):
            stems = self._stems[phrase].split()
            numbers = {
                "votes": votes[phrase],
                "nearest": nearest[phrase],
                "likeness": alike,
                "taken": self._taken[phrase],
                "queries": self._uses[phrase],
                "stated": f" {self._stems[phrase]} " in in_order,
                "words_stated": sum(stem in present for stem in stems) / max(1, len(stems)),
            }
            score = (alike + 2 * numbers["stated"]) / (2 * SURE_LIKENESS)
            candidates.append(Candidate(phrase, min(TAKEN_SCORE if self._taken[phrase] else 1, max(0, score)), numbers))
        return sorted(candidates, key=lambda one: (-one.score, -one.numbers["likeness"]))[: self._options.count]


def _key(phrase: str) -> str:
    return " ".join(text_stems(phrase))
