"""The parts that a strategy is put together from, and putting them together.

A part is written as its block's label, a colon and some terms, as in `population: asthma*[tiab]`. That part opens the
block. One with a plus, as in `population+: wheez*[tiab]`, adds its terms to the block if the strategy has it.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

from qrl_plugins.search.strategy.filters import FILTERS, FilterName

_PART = regex.compile(r"(?:([\w ]+)(\+?): )?(.*)", regex.DOTALL)


class BlockPart(NamedTuple):
    label: str
    opens: bool
    query: str

    def __str__(self) -> str:
        return f"{self.label}{'' if self.opens else '+'}: {self.query}"


@lru_cache(20_000)
def read_part(text: str) -> BlockPart:
    label, plus, query = _PART.findall(text)[0]
    return BlockPart(label, not plus, query)


def blocks_of(texts: Iterable[str]) -> list[list[str]]:
    """The queries to OR in each block that is opened."""
    parts = list(map(read_part, texts))
    labels = dict.fromkeys(part.label for part in parts if part.opens)
    return [[part.query for part in parts if part.label == label] for label in labels]


def strategy_of(blocks: Iterable[str], filter_name: FilterName | None) -> str:
    """AND the blocks, and then the filter. A filter alone is no strategy."""
    subject = " AND ".join(f"({block})" for block in blocks)
    return f"{subject} AND ({FILTERS[filter_name].query})" if subject and filter_name else subject


def without_filter(strategy: str) -> tuple[str, FilterName | None]:
    """A strategy's subject blocks, and the name of the filter that follows them."""
    for name, published in FILTERS.items():
        if (subject := strategy.removesuffix(f" AND ({published.query})")) != strategy:
            return subject, name
    return strategy, None
