"""The generator of keywords."""

import re
from functools import lru_cache

from pydantic import PositiveInt

from qrl.api import (
    FormatError,
    Generator,
    Prompt,
    Record,
    Rewrite,
    SideName,
    fill,
    normalize,
)

MAX_CHARACTERS = 300

_QUERY = "List the catalogue keywords that this search is looking for, separated by commas.\n{text}"
_ITEM = "List search keywords for this product, separated by commas.\n{text}"
# A small base model copies its input unless it is shown what a list of keywords looks like.
_ITEM_EXAMPLES = (
    ("Dunmore Rattan Laundry Hamper", "A lidded white hamper.", "laundry hamper, rattan hamper, white hamper, hamper"),
    ("Ansel Copper Kettle", "Whistles when the water boils.", "kettle, copper kettle, whistling kettle, tea kettle"),
    ("Kiro Green Canvas Backpack", "Holds books for school.", "backpack, green backpack, canvas backpack, school bag"),
)
# Commas of every width, the ideographic comma, and line breaks.
_SEPARATOR = re.compile("[,\uff0c\u3001\uff64\ufe50\ufe51\ufe10\ufe11\u060c\n\r\v\f\x85\u2028\u2029]")
_normalized = lru_cache(200_000)(normalize)


class Keywords(Generator):
    """Writes keywords, separated by commas or line breaks. A keyword is a whole phrase."""

    name = "keywords"
    language = "keywords"
    warm_starts = {"query": "frequent", "item": "sampled"}

    max_keywords: PositiveInt = 30
    """More distinct keywords than this is a format error."""

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        if side == "query":
            return Prompt(_QUERY, {})
        template = _ITEM + "".join(f"\n{{{name}}}" for name in ("attributes", "description") if name in record.fields)
        history = []
        for title, description, keywords in _ITEM_EXAMPLES:
            history += [("user", fill(template, {"text": title, "description": description})), ("assistant", keywords)]
        return Prompt(template, {}, tuple(history))

    def parse(self, completion: str) -> Rewrite | FormatError:
        plain = len(completion) <= MAX_CHARACTERS and completion.isascii() and completion.isprintable()
        keywords = dict.fromkeys(map(_normalized, completion.split(",") if plain else _SEPARATOR.split(completion)))
        keywords.pop("", None)
        if len(keywords) > self.max_keywords:
            return FormatError(f"{len(keywords)} keywords are over the budget of {self.max_keywords}")
        if not plain and max(map(len, keywords), default=0) > MAX_CHARACTERS:
            return FormatError(f"a keyword has more than {MAX_CHARACTERS} characters")
        return tuple(keywords)

    def write(self, rewrite: Rewrite) -> str:
        return rewrite if isinstance(rewrite, str) else ", ".join(rewrite)

    def from_user_input(self, typed: Rewrite) -> Rewrite | FormatError:
        return self.parse(self.write(typed))

    def original(self, record: Record) -> Rewrite:
        return ()

    def max_parts(self) -> int | None:
        return self.max_keywords

    def drop_unfinished(self, completion: str) -> str:
        """The text after the last separator may be only the beginning of a keyword."""
        return ",".join(_SEPARATOR.split(completion)[:-1])
