"""Suggesting an input's own words and phrases."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from qrl.api import (
    Candidate,
    FitJob,
    Record,
    Rewrite,
    Suggest,
    Suggester,
    SuggesterContext,
    WeightedTerms,
    load_state,
    save_state,
)
from qrl_plugins.search.abilities import HitTerms
from qrl_plugins.search.constraints import Guard
from qrl_plugins.search.kinds import brands_of
from qrl_plugins.search.lexicon import Lexicon, analysed_items
from qrl_plugins.search.phrases import UNITS, qualified_kinds, typed_terms, words_and_pairs
from qrl_plugins.search.stems import text_stems
from qrl_plugins.search.words import meaningful_words

SHORT_QUERY = 12
_PREPOSITION = re.compile(r"\s(?:for|with|without|to|of)\s", re.IGNORECASE)


class Words(Suggester):
    """The input's own words. For keywords, also their pairs, and the item's category with and without each word."""

    name = "words"
    label = "its own words"
    languages = ("terms", "keywords")
    encodes = False

    def fit(self, job: FitJob) -> None:
        """Count how often each stem is in a title, and how often it ends one, as the word for a product often does."""
        lexicon = job.shared(analysed_items).lexicon
        in_title, ends_title, in_query = np.zeros((3, len(lexicon.stems) + 1), np.int32)
        for item in job.items.read():
            columns = [lexicon.columns[stem] for stem in text_stems(item.text)]
            in_title[columns] += 1
            ends_title[columns[-1:]] += 1
        for query in job.queries:
            in_query[[lexicon.columns[stem] for stem in text_stems(query.text) if stem in lexicon.columns]] += 1
        counts = {"in_title": in_title, "ends_title": ends_title, "in_query": in_query}
        brands = brands_of(job.items.read()) if job.language == "terms" else []
        save_state(job.folder / "words.npz", lexicon.state() | counts | {"brands": brands})

    def open(self, context: SuggesterContext) -> Suggest:
        return _OwnTerms(context) if context.language == "terms" and context.side == "query" else _OwnWords(context)


class _OwnWords:
    """It also says how common every candidate is."""

    def __init__(self, context: SuggesterContext) -> None:
        self._state, self._side = load_state(context.folder / "words.npz"), context.side
        self._lexicon = Lexicon.from_state(self._state)
        self._item_counts = np.pad(self._lexicon.item_counts, (0, 1))  # An unknown word has the last column.
        self._offer = _terms if context.language == "terms" else own_keywords

    def __call__(self, records: Sequence[Record]) -> list[list[Candidate]]:
        return [self._offer(record) for record in records]

    def annotate(self, records: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        return list(map(self._annotate, records, texts))

    def _annotate(self, record: Record, texts: Sequence[str]) -> Mapping[str, np.ndarray]:
        columns = self._lexicon.columns_of(texts)
        items, titles = self._item_counts[columns], self._state["in_title"][columns]
        numbers = {
            "items": items,
            "unknown": items == 0,
            "in_title": titles / (items + 1),
            "ends_title": self._state["ends_title"][columns] / (titles + 2),
            "letters": np.array([len(text) for text in texts]),
            "words": np.array([text.count(" ") for text in texts]),
            "numeric": np.array([any(map(str.isdigit, text)) for text in texts]),
            "input_length": np.full(len(texts), len(record.text.split())),
        }
        # A training query would count itself, and so look unlike an unseen one.
        return numbers | ({"queries": self._state["in_query"][columns]} if self._side == "item" else {})


class _OwnTerms(_OwnWords):
    """It also holds a query's rewrite to the query's constraints."""

    def __init__(self, context: SuggesterContext) -> None:
        super().__init__(context)
        self._guard = Guard(self._state["brands"], context.search.ability(HitTerms))

    def revise(self, record: Record, rewrite: Rewrite) -> Rewrite:
        return self._guard(record, WeightedTerms(rewrite))


def _terms(record: Record) -> list[Candidate]:
    """A short query keeps all of its words. A long one keeps at least its numbers, their units and its model codes."""
    terms, candidates = typed_terms(record.text), []
    # In "pump for pool", the words after the preposition only qualify the thing that is wanted.
    counts, leading = Counter(terms), set(typed_terms(_PREPOSITION.split(record.text, maxsplit=1)[0]))
    for position, term in enumerate(terms):
        before, after = terms[position - 1] if position else "", terms[position + 1 : position + 2]
        is_unit = term in UNITS and before[-1:].isdigit()
        numbers = {
            "position": (position + 1) / len(terms),
            "first": not position,
            "last": not after,
            "repeats": counts[term] - 1,
            "unit": is_unit,
            "after_preposition": term not in leading,
        }
        required = len(terms) <= SHORT_QUERY or is_unit or any(map(str.isdigit, term))
        candidates.append(Candidate(term, 1.0, numbers, required))
    return candidates


def own_keywords(record: Record) -> list[Candidate]:
    phrases = words_and_pairs(record.text)
    candidates = [
        Candidate(phrase, 1.0, {"position": (position + 1) / len(phrases), "from_end": len(phrases) - position})
        for position, phrase in enumerate(phrases)
    ]
    category = " ".join(meaningful_words(record.fields.get("category", "")))
    kinds = [Candidate(phrase, 0.8, {"qualified": 1}) for phrase in qualified_kinds(record.text, category)]
    return [Candidate(category, 1.0, {"category": 1}), *candidates, *kinds] if category else candidates
