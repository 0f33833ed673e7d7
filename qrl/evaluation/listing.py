"""Items as a reader sees them in a list of results: by title, with their link and their keywords."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import Corpus, Record, Rewrite, Rewrites
from qrl.recipe.schema import Recipe

LARGEST_CORPUS_READ = 1_000_000_000
"""A corpus whose files have more bytes than this is not read for its titles."""
OPENING_LENGTH = 160
_BLANK = Record("", "")


def read_titles(corpus: Corpus, wanted: Collection[str] | None = None) -> dict[str, str]:
    """The titles of the `wanted` items that the corpus has, or of all of its items."""
    titles: dict[str, str] = {}
    for item in corpus.read():
        if wanted is None or item.id in wanted:
            titles[item.id] = item.text or _opening(item)
            if wanted is not None and len(titles) == len(wanted):
                break
    return titles


def _opening(item: Record) -> str:
    """The start of an item's other text. It stands in for a title, which a passage seldom has."""
    text = next(filter(None, map(str.strip, item.fields.values())), "")
    return text if len(text) <= OPENING_LENGTH else f"{text[:OPENING_LENGTH].rsplit(maxsplit=1)[0]} …"


def is_too_large_to_read(recipe: Recipe) -> bool:
    """Whether reading the items for their titles would take too long. With an item side they are in memory."""
    try:
        size = sum(path.stat().st_size for path in recipe.data.item_files())
    except (OSError, UserError):  # Only a run's own copy is left, and that is small.
        return False
    return size > LARGEST_CORPUS_READ and "item" not in recipe.sides


class Listing:
    """Describes the items of one index, in which they have the `rewrites`."""

    def __init__(self, recipe: Recipe, titles: Mapping[str, str], rewrites: Rewrites) -> None:
        self._recipe, self._titles, self._rewrites = recipe, titles, rewrites
        self._terms, self._keywords = recipe.backend.open_terms(), cache(self._index_keywords)

    def describe(self, item: str) -> dict[str, Any]:
        """The item's `title`, `link` and `keywords`, as far as it has them."""
        described = {
            "title": self._titles.get(item),
            "link": self._recipe.data.item_link(item),
            "keywords": self._keywords(item)[0],
        }
        return {key: value for key, value in described.items() if value}

    def matching_keywords(self, query: Record, rewrite: Rewrite, items: Collection[str]) -> list[str]:
        """The keywords of `items` through which the rewrite matches them."""
        terms = self._terms(query, rewrite)[1]
        return sorted({word for item in items for term in terms for word in self._keywords(item)[1].get(term, ())})

    def _index_keywords(self, item: str) -> tuple[Sequence[str], Mapping[str, Sequence[str]]]:
        """The item's keywords without any blocked ones, and the same by their index terms."""
        allowed, by_term = self._terms(_BLANK, self._rewrites.get(item, ()))[0], defaultdict(list)
        keywords = allowed.split() if isinstance(allowed, str) else allowed
        for keyword in keywords:
            for term in self._terms(_BLANK, (keyword,))[1]:
                by_term[term].append(keyword)
        return keywords, by_term
