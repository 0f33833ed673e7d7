"""Suggesting the words of the items that similar training queries wanted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt

from qrl.api import FitJob, Record, Suggest, Suggester, SuggesterContext, Vectors, load_state, normalize, save_state
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.lexicon import Lexicon, analysed_items
from qrl_plugins.search.stems import query_stems
from qrl_plugins.suggesters.expansion import Evidence, Expansions, Rows, share_of_best

PROFILE_STEMS = 300
LEVELS = 255
"""Shares are stored as whole numbers up to this, so that a query's own can be taken out of a total exactly."""


class SimilarQueries(Suggester):
    """Words of the items that are relevant to similar training queries. A query's own judgments are never used."""

    name = "similar_queries"
    languages = ("terms",)
    sides = ("query",)

    count: PositiveInt = 40
    """How many words to offer."""
    neighbours: PositiveInt = 20

    def fit(self, job: FitJob) -> None:
        """A training query's *profile* is the share of its relevant items, by grade, that has each stem."""
        from scipy import sparse

        corpus = job.shared(analysed_items)
        lexicon, items, rows = corpus.lexicon, corpus.bm25.weights.tocsr(), {key: n for n, key in enumerate(corpus.ids)}
        rarity, profiles, wordings = _rarity(lexicon), [], []
        for query in job.queries:
            grades = {rows[key]: grade for key, grade in job.judgments[query.id].items() if key in rows}
            relevant, own = Rows(items, np.array(list(grades), int)), _own_columns(lexicon, query)
            shares = relevant.mix(np.array(list(grades.values()), float) / (sum(grades.values()) or 1), binary=True)
            kept = np.union1d(
                ranking(shares * rarity[relevant.columns], PROFILE_STEMS),
                np.flatnonzero(np.isin(relevant.columns, own)),
            )
            profiles.append((relevant.columns[kept], np.ceil(LEVELS * shares[kept].clip(max=1)).astype(np.uint8)))
            wordings.append((own, _unit(rarity[own])))

        def matrix(lines: Sequence[tuple[np.ndarray, np.ndarray]]) -> Any:
            columns, values = map(np.concatenate, zip(*lines, strict=True))
            starts = np.cumsum([0, *(len(line[0]) for line in lines)])
            return sparse.csr_array((values, columns, starts), shape=(len(lines), len(lexicon.stems)))

        texts = [query.text for query in job.queries]
        state = lexicon.state() | job.encoder.texts(texts, "query", "Encoding queries", len(texts)).state("queries")
        state |= {"profiles": matrix(profiles), "wordings": matrix(wordings), "texts": list(map(normalize, texts))}
        save_state(job.folder / "queries.npz", state)

    def open(self, context: SuggesterContext) -> Suggest:
        return _Neighbours(context, self)


class _Neighbours(Expansions):
    def __init__(self, context: SuggesterContext, options: SimilarQueries) -> None:
        state = load_state(context.folder / "queries.npz")
        super().__init__(Lexicon.from_state(state), options.count)
        self._encoder, self._k, self._rarity = context.encoder, options.neighbours, _rarity(self.lexicon)
        self._queries, self._profiles = Vectors.from_state(state, "queries"), state["profiles"]
        self._by_stem = state["wordings"].T.tocsr()
        self._twins: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(state["texts"]):
            self._twins[text].append(row)
        self._most_twins = max(map(len, self._twins.values()))
        profiles = self._profiles.astype(np.int64)
        self._wanted = np.asarray(profiles.sum(axis=0))
        self._wanted_if_asked = np.asarray(profiles.multiply(state["wordings"] > 0).sum(axis=0))

    def gather(self, records: Sequence[Record]) -> Iterator[Evidence]:
        nearest = self._encoder.queries(records).nearest(self._queries, self._k + self._most_twins)
        for record, rows, cosines in zip(records, *nearest, strict=True):
            twins = np.array(self._twins.get(normalize(record.text), ()), int)
            others = np.flatnonzero(~np.isin(rows, twins))[: self._k]
            yield self._evidence(record, twins, rows[others], cosines[others].clip(0))

    def _evidence(self, record: Record, twins: np.ndarray, by_meaning: np.ndarray, cosines: np.ndarray) -> Evidence:
        own = _own_columns(self.lexicon, record)
        sharing = Rows(self._by_stem, own)
        overlaps = sharing.mix(_unit(self._rarity[own])) * ~np.isin(sharing.columns, twins)
        closest = ranking(overlaps, self._k)
        by_wording, overlaps = sharing.columns[closest], overlaps[closest]

        neighbours = Rows(self._profiles, np.concatenate([by_meaning, by_wording]))
        columns = np.union1d(neighbours.columns, own)

        def mean_profile(meaning: np.ndarray, wording: np.ndarray) -> np.ndarray:
            shares, mean = np.concatenate([meaning, wording]), np.zeros(len(columns))
            mean[columns.searchsorted(neighbours.columns)] = neighbours.mix(shares / (shares.sum() or 1)) / LEVELS
            return mean

        mine = self._total_of(twins, columns)
        asked = np.isin(columns, own)
        askers = np.diff(self._by_stem.indptr[np.stack([columns, columns + 1], 1)])[:, 0] - len(twins) * asked
        usual = (self._wanted[columns] - mine) / (LEVELS * max(1, len(self._queries) - len(twins)))
        numbers = {
            "nearest": mean_profile(cosines**24, 0 * overlaps),
            "meaning": mean_profile(cosines**8, 0 * overlaps),
            "wording": mean_profile(0 * cosines, overlaps**3),
            "usual": usual,
            "popular": np.log((usual + 1e-3) / (self.lexicon.item_counts[columns] / self.lexicon.items + 1e-3)),
            # How often the items that a query with this word wants really have the word.
            "needed": asked * ((self._wanted_if_asked[columns] - mine) / LEVELS + 0.5) / (askers + 1),
            "askers": askers,
        }
        scores = (0.7 * numbers["meaning"] + 0.3 * numbers["wording"] - usual) * self._rarity[columns]
        numbers["lift"] = share_of_best(scores.clip(0))
        overall = {"cosine": cosines.max(initial=0), "overlap": overlaps.max(initial=0), "support": (cosines**8).sum()}
        return Evidence(columns, scores, numbers, overall)

    def _total_of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The sum of some queries' profiles in these columns."""
        profiles, total = Rows(self._profiles, rows), np.zeros(len(columns))
        _, own, wanted = np.intersect1d(profiles.columns, columns, assume_unique=True, return_indices=True)
        total[wanted] = profiles.mix(np.ones(len(rows)))[own]
        return total


def _rarity(lexicon: Lexicon) -> np.ndarray:
    return np.asarray(np.log1p(lexicon.items / lexicon.item_counts))


def _own_columns(lexicon: Lexicon, query: Record) -> np.ndarray:
    return np.array(
        sorted({lexicon.columns[s] for s in query_stems(normalize(query.text)) if s in lexicon.columns}), int
    )


def _unit(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / (np.linalg.norm(values) or 1))
