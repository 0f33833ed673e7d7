"""Suggesting words from the results of a first search, as pseudo-relevance feedback does."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveInt

from qrl.api import (
    FitJob,
    Hits,
    Outage,
    Ranking,
    Record,
    Request,
    Suggest,
    Suggester,
    SuggesterContext,
    Suggestions,
    Vectors,
    load_state,
    save_state,
)
from qrl_plugins.languages.terms import TermsLanguage
from qrl_plugins.search.lexicon import Lexicon, analysed_items, item_embeddings
from qrl_plugins.search.phrases import typed_terms
from qrl_plugins.search.stems import text_stems
from qrl_plugins.suggesters.expansion import Evidence, Expansions, Rows, share_of_best, softmax

SEARCHED_TERMS = 24
EXPANSION_WEIGHT = 0.2
OWN_WORDS = ("words", "spelling")


class FirstSearch(Suggester):
    """Words of the best hits for the candidates offered so far, once the encoder has reordered those hits."""

    name = "first_search"
    languages = ("terms",)
    sides = ("query",)

    count: PositiveInt = 40
    """How many words to offer."""
    depth: PositiveInt = 100
    """How many hits to read."""

    def fit(self, job: FitJob) -> None:
        corpus = job.shared(analysed_items)
        state = corpus.lexicon.state() | job.shared(item_embeddings).state("embeddings")
        save_state(job.folder / "items.npz", state | {"ids": corpus.ids, "weights": corpus.bm25.weights.tocsr()})

    def open(self, context: SuggesterContext) -> Suggest:
        return _Feedback(context, self)


class _Feedback(Expansions):
    def __init__(self, context: SuggesterContext, options: FirstSearch) -> None:
        state = load_state(context.folder / "items.npz")
        super().__init__(Lexicon.from_state(state), options.count)
        self._context, self._depth, self._weights = context, options.depth, state["weights"]
        self._embeddings = Vectors.from_state(state, "embeddings")
        self._rows = {key: row for row, key in enumerate(state["ids"])}

    def gather(self, records: Sequence[Record]) -> Iterator[Evidence]:
        context, compose = self._context, TermsLanguage().compose
        queries = list(map(_weighted_terms, records, context.earlier()))
        requests = [
            Request(r, compose(list(terms), list(terms.values()))) for r, terms in zip(records, queries, strict=True)
        ]
        ranking, embeddings = context.search.ability(Ranking), context.encoder.queries(records)
        for number, hits in enumerate(ranking.rank(requests, self._depth) if ranking else context.search(requests)):
            if not isinstance(hits, Hits):
                raise Outage(f"the first search failed: {hits.reason}")
            rows = np.array([self._rows[key] for key in hits.ids[: self._depth] if key in self._rows], int)
            yield self._evidence(queries[number], rows, embeddings[number : number + 1].dot(self._embeddings[rows])[0])

    def _evidence(self, terms: dict[str, float], rows: np.ndarray, cosines: np.ndarray) -> Evidence:
        """Weigh the hits in several ways, and see how much of each weighting has each stem."""
        hits, columns = Rows(self._weights, rows), self.lexicon.columns
        weights = {
            columns[stem]: weight for term, weight in terms.items() for stem in text_stems(term) if stem in columns
        }
        own = hits.scores({column: weight for column, weight in weights.items() if weight > EXPANSION_WEIGHT})
        expanded = share_of_best(hits.scores(weights))
        views = {
            "all": np.full(len(rows), 1 / max(1, len(rows))),
            "own": softmax(8 * share_of_best(own)),
            "expanded": softmax(8 * expanded),
            "dense": softmax(25 * cosines),
            "hybrid": softmax(6 * expanded + 15 * cosines),
        }
        numbers = {name: hits.mix(shares, binary=True) for name, shares in views.items()}
        numbers |= {f"{name}_weight": share_of_best(hits.mix(views[name])) for name in ("own", "dense", "hybrid")}
        numbers["lift"] = numbers["dense"] - numbers["own"]
        # A word that only the best hit has would find that hit and no other.
        numbers["spread"] = numbers["hybrid"] ** 2 / hits.mix(views["hybrid"] ** 2, binary=True).clip(1e-12)
        overall = {
            "best_score": own.max(initial=0),
            "best_cosine": cosines.max(initial=0),
            "own_cosine": float(views["own"] @ cosines),
            "own_hits": np.count_nonzero(own),
        }
        return Evidence(hits.columns, numbers["hybrid_weight"] * np.minimum(numbers["spread"], 3), numbers, overall)


def _weighted_terms(record: Record, earlier: Suggestions) -> dict[str, float]:
    """The query of the first search: the input's words and their corrections, and a little of anything else."""
    terms = {} if "words" in earlier else dict.fromkeys(typed_terms(record.text), 1.0)
    for name, candidates in earlier.items():
        for candidate in candidates:
            weight = round(min(candidate.score, 1) * (1 if name in OWN_WORDS else EXPANSION_WEIGHT), 2)
            terms[candidate.text] = max(terms.get(candidate.text, 0), weight)
    return dict(sorted(terms.items(), key=lambda term: -term[1])[:SEARCHED_TERMS])
