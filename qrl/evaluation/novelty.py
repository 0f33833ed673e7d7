"""Finding the evaluation queries that have no near twin among the training queries.

A gain that comes only from twins is memory, and will not carry over to new subjects. The rule compares spelling and
not meaning, so it needs no model, and it gives the same queries for every policy and machine.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from qrl.core.types import Record, normalize

TWIN = 0.7
RULE = f"no training or validation query has a cosine of {TWIN} or more with it, by letter trigrams weighted by IDF"
POSTINGS = 50_000
"""A query's twins are looked for through its rarest trigrams, up to this many occurrences of them in training."""
SHORTLIST = 20
"""This many of the training queries that share the most of those trigrams are then compared in full."""


def novel_queries(queries: Sequence[Record], training: Sequence[Record]) -> frozenset[str]:
    """The ids of the `queries` that have no near twin in `training`."""
    from scipy import sparse

    # Sorting makes the result independent of how a seed divides the training queries.
    texts = sorted({normalize(query.text) for query in training})
    columns: dict[str, int] = defaultdict(count().__next__)
    indices, starts = array("i"), [0]
    for text in [*texts, *(normalize(query.text) for query in queries)]:
        indices.extend(map(columns.__getitem__, _trigrams(text)))
        starts.append(len(indices))
    trigrams = np.frombuffer(indices, np.int32)
    frequencies = np.bincount(trigrams[: starts[len(texts)]], minlength=len(columns))
    weights = np.log((len(texts) + 2) / (frequencies + 1)).astype(np.float32)[trigrams] + np.float32(0.5)
    rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    by_text = sparse.csr_array((weights, trigrams, starts), shape=(len(starts) - 1, len(columns)))[: len(texts)]
    by_trigram = by_text.tocsc()

    def has_twin(row: int) -> bool:
        span = slice(starts[row], starts[row + 1])
        own, values = trigrams[span], weights[span]
        order = np.argsort(frequencies[own], kind="stable")
        before = frequencies[own[order]].cumsum() - frequencies[own[order]]
        rare = order[before < POSTINGS]
        partial = by_trigram[:, own[rare]] @ values[rare]
        if len(rare) < len(own):
            kept = min(SHORTLIST, len(partial))
            partial = by_text[np.argpartition(partial, -kept)[-kept:]][:, own] @ values
        return bool(partial.max(initial=0) >= TWIN)

    return frozenset(query.id for row, query in enumerate(queries, start=len(texts)) if not has_twin(row))


def _trigrams(text: str) -> dict[str, None]:
    """The distinct trigrams in order. A word's first and last letters are marked by a space."""
    padded = [f" {word} " for word in re.findall(r"\w+", text)]
    return dict.fromkeys(word[at : at + 3] for word in padded for at in range(len(word) - 2))
