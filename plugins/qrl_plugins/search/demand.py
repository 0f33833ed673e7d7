"""Which words people type when they want each item, according to the training queries."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qrl.api import FitJob, Record, Strings, Vectors, normalize
from qrl_plugins.search.kinds import Kinds, brands_of
from qrl_plugins.search.lexicon import analysed_items, item_embeddings
from qrl_plugins.search.negation import NEGATING, negated_terms
from qrl_plugins.search.phrases import UNITS, typed_terms
from qrl_plugins.search.sparse_rows import by_row, unit
from qrl_plugins.search.stems import stem_key
from qrl_plugins.search.words import WORD

BEST_GRADES = 0.9
"""An item is among a query's best if it has this share of the highest grade. Partial matches say little of a word."""
COMPARED_ITEMS = 20_000
"""An item's neighbours are found among at most this many, so that the work grows only with the catalogue."""


def item_key(item: Record) -> str:
    """Items with the same title share their queries, so an item keeps them when its id or its description changes."""
    return normalize(item.text or " ".join(item.fields.values())[:500])


def demand_state(job: FitJob) -> dict[str, Any]:
    """What `Demand` is made from. Its items are those that any training query wants, and its words theirs."""
    from scipy import sparse

    corpus, kinds = job.shared(analysed_items), Kinds(brands_of(job.items.read()))
    typed = [_wanted_words(query.text) for query in job.queries]
    spellings = _commonest_spellings(typed)
    postings = [corpus.bm25.postings(stem) for stem in spellings]
    item_counts = np.array([len(rows) for rows, _ in postings], int)
    asked = _asked(typed, list(spellings), np.log1p(len(corpus.ids) / (item_counts + 1)))
    wanted, is_full = _wanted(job, corpus.ids)
    best = wanted >= BEST_GRADES
    in_text = by_row(postings, len(corpus.ids)).T.astype(bool)
    stating = (best @ in_text.astype(np.float32)).multiply(asked.astype(bool)) / np.diff(best.indptr).clip(1)[:, None]
    rows, merging = _by_title([item_key(item) for item in job.items.read()], np.unique(wanted.indices))
    return job.shared(item_embeddings)[list(rows.values())].state("items") | {
        "keys": Strings.of(rows),
        "stems": Strings.of(spellings),
        "spellings": Strings.of(spellings.values()),
        "item_counts": item_counts,
        "is_choice": np.array([bool(kinds.of(word)) for word in spellings.values()], bool) & (item_counts > 0),
        "asked": asked,
        "stating": sparse.csr_array(stating),
        "wanted": (wanted @ merging).minimum(1).tocsr(),
        "surely_wanted": sparse.csr_array(best.multiply(is_full[:, None]).astype(np.float32) @ merging),
        "rewarding": np.array([query.id in job.rewarding for query in job.queries]),
    }


def _commonest_spellings(typed: Sequence[Mapping[str, str]]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for words in typed:
        for stem, word in words.items():
            counts[stem][word] += 1
    return {stem: own.most_common(1)[0][0] for stem, own in counts.items()}


def _asked(typed: Sequence[Mapping[str, str]], stems: Sequence[str], rarity: np.ndarray) -> Any:
    """A row for each query, with each word's share of it."""
    columns = {stem: column for column, stem in enumerate(stems)}
    lines = (np.array(sorted(map(columns.__getitem__, words)), int) for words in typed)
    return by_row([(own, unit(rarity[own]) ** 2) for own in lines], len(stems))


def _wanted(job: FitJob, ids: Sequence[str]) -> tuple[Any, np.ndarray]:
    """A row for each query, with each item's share of its highest grade; and whether that grade is a full match's."""
    row_of, lines, tops = {key: row for row, key in enumerate(ids)}, [], []
    for query in job.queries:
        grades = {row_of[key]: grade for key, grade in job.judgments[query.id].items() if key in row_of}
        tops.append(max(grades.values(), default=1))
        lines.append((np.array(list(grades), int), np.array(list(grades.values())) / tops[-1]))
    return by_row(lines, len(ids)), np.array(tops) >= BEST_GRADES * np.median(tops)


def _by_title(keys: Sequence[str], wanted: np.ndarray) -> tuple[dict[str, int], Any]:
    """For each key of a wanted item, that item's row; and the matrix that adds up the columns of items by their key."""
    from scipy import sparse

    rows = {keys[row]: row for row in wanted[::-1].tolist()}
    numbers = {key: number for number, key in enumerate(rows)}
    pairs = np.array([(row, numbers[key]) for row, key in enumerate(keys) if key in numbers], int).reshape(-1, 2)
    return rows, sparse.csr_array((np.ones(len(pairs), np.float32), pairs.T), shape=(len(keys), len(rows)))


def _wanted_words(query: str) -> dict[str, str]:
    """A query's words by their stems. A size, a code or a negated word is no word to describe other items with."""
    unwanted = negated_terms(query) | UNITS | set(NEGATING)
    words = (word for word in typed_terms(query) if WORD.fullmatch(word) and not any(map(str.isdigit, word)))
    return {stem_key(word): word for word in words if word not in unwanted and (len(word) > 1 or not word.isascii())}


class Demand:
    """The evidence of some of the training queries. Each matrix has a row for an item and a column for a word."""

    def __init__(self, state: Mapping[str, Any], queries: np.ndarray) -> None:
        from scipy import sparse

        asked, wanted = state["asked"][queries], state["wanted"][queries]
        has_word, sizes = asked.astype(bool).astype(np.float32), np.diff(wanted.indptr).clip(1)
        self.uses = np.asarray(has_word.sum(axis=0))
        """How many queries have each word."""
        self.stated = np.asarray(state["stating"][queries].sum(axis=0)) / (self.uses + 0.5)
        """How often those queries' best items have the word in their own text."""
        self.importance = np.asarray(asked.sum(axis=0)) / self.uses.clip(1)
        """How much of such a query the word is, by its rarity."""
        self.breadth = (sizes @ has_word) / self.uses.clip(1)
        """How many items such a query wants."""
        self.popularity = np.asarray(wanted.sum(axis=0))
        self.precision = (wanted.T @ has_word @ sparse.diags_array(1 / (self.uses + 1))).tocsr()
        """The share of the queries with the word that want the item."""
        self.focus = (wanted.T @ sparse.diags_array(sizes**-0.5) @ asked).tocsr()
        """Their number, in which one counts for less if it has other words or wants other items."""
        self.sure = (state["surely_wanted"][queries].T @ has_word).tocsr()
        """Their number, counting only those for which the item is a full match."""
        wanted_items = np.flatnonzero(self.popularity)
        self._compared = wanted_items[:: len(wanted_items) // COMPARED_ITEMS + 1]
        self._embeddings = Vectors.from_state(state, "items")[self._compared]

    def nearest(self, embeddings: Vectors, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each embedding, the rows of the nearest items that any of the queries wants, and their cosines."""
        positions, cosines = embeddings.nearest(self._embeddings, count)
        return self._compared[positions], cosines
