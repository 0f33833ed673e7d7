"""BM25 in memory, and the two baselines that turn its ranking into a set."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN

from qrl.api import Hits, Judgments, Record
from qrl_plugins.search.words import WORD, normalize

SHARES = np.linspace(0, 1, 21)
MAX_FIELDS = 4


class Stems:
    """Turns text into English stems without stopwords."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._stopwords = frozenset(STOPWORDS_EN)

    def __call__(self, text: str) -> list[str]:
        return list(
            self._stemmer.stemWords([word for word in WORD.findall(normalize(text)) if word not in self._stopwords])
        )


class Bm25:
    def __init__(self, bags: Sequence[list[str]]) -> None:
        self._size = len(bags)
        self._model = bm25s.BM25(k1=1.2, b=0.75) if any(bags) else None
        if self._model:
            self._model.index(list(bags), show_progress=False)

    def scores(self, words: list[str]) -> np.ndarray:
        return np.asarray(self._model.get_scores(words)) if self._model and words else np.zeros(self._size)

    def rank(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have any of `words`, best first, and their scores as shares of the best."""
        scores = self.scores(words)
        rows = np.flatnonzero(scores)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return rows, scores[rows] / scores.max(initial=1e-9)


def set_baselines(
    items: Sequence[Record], queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
) -> dict[str, list[Hits]]:
    """`bm25` cuts every ranking at one depth. `bm25_tuned` picks fields and a share of the top score. Both tune F1."""
    if not train or not items:
        return {}
    stems, ids = Stems(), np.array([item.id for item in items], dtype=object)
    rows = {item.id: row for row, item in enumerate(items)}
    names = list(dict.fromkeys(name for item in items for name in item.fields))
    bags = {name: [stems(item.fields.get(name, "")) for item in items] for name in names}
    bags = bags or {"title": [stems(item.text) for item in items]}

    def index(fields: Sequence[str]) -> Bm25:
        return Bm25([[word for name in fields for word in bags[name][row]] for row in range(len(items))])

    def curves(model: Bm25) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each training query, its F1 at each depth from 0, and its ranking's scores."""
        for query in train:
            ranking, shares = model.rank(stems(query.text))
            relevant: Mapping[str, int] = judgments[query.id]
            found = np.isin(ranking, [rows[item] for item in relevant if item in rows]).cumsum()
            yield np.append(0, 2 * found / (np.arange(1, len(found) + 1) + len(relevant))), shares

    paper = index([name for name in bags if name in ("title", "description")] or list(bags))
    depths = np.arange(len(items) + 1)
    depth = int(np.argmax(sum(f1[np.minimum(depths, len(f1) - 1)] for f1, _ in curves(paper))))

    best = (-1.0, 0.0, paper)
    for fields in (chosen for size in range(MAX_FIELDS) for chosen in combinations(list(bags)[:MAX_FIELDS], size + 1)):
        model = index(fields)
        totals = np.sum([f1[np.searchsorted(-shares, -SHARES, side="right")] for f1, shares in curves(model)], axis=0)
        if totals.max() > best[0]:
            best = totals.max(), SHARES[totals.argmax()], model
    _, share, tuned = best
    words = [stems(query.text) for query in queries]
    return {
        "bm25": [Hits(ids[paper.rank(each)[0][:depth]].tolist()) for each in words],
        "bm25_tuned": [Hits(ids[ranking[shares >= share]].tolist()) for ranking, shares in map(tuned.rank, words)],
    }
