"""Merging the rows of a product feed, one for each variant, into products with searchable text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import unescape

from qrl.api import Row, as_text

_LINK = re.compile(r"\b(?:https?://|www\.|gid://)\S+")
_MARKUP = re.compile(r"(?i)</\w+>|<(?:br|p|div|span|ul|li|hr|img|meta|b|strong|h\d)(?:\s[^<>]*)?/?>|<!--")
_ENTITY = re.compile(r"&#?\w+;")
_PUNCTUATION = " ,;:/|-\u2013\u2014"


@dataclass(slots=True)
class Variant:
    """What one row of a feed says, in terms that every format shares."""

    place: str
    row: Row
    """The row, for the columns that the user has named."""
    product: str
    """The id of the item that it is part of."""
    ids: dict[str, str]
    """The ids by which judgments may name it, by their kind."""
    title: str = ""
    html: str = ""
    """The description, which may have markup."""
    category: str = ""
    """A name, or a path such as `Home > Desks`."""
    options: list[tuple[str, str]] = field(default_factory=list)
    """Names with values, such as ("Size", "XL")."""
    attributes: list[str] = field(default_factory=list)
    """Values that need no name, such as a brand or a tag."""
    codes: list[str] = field(default_factory=list)
    hidden: str = ""
    """Why shoppers cannot find it, as the end of a sentence about products, such as "are archived"."""


def visible(variants: Iterable[Variant]) -> list[Variant]:
    return [variant for variant in variants if not variant.hidden]


def product_fields(variants: Sequence[Variant]) -> dict[str, str]:
    """Return a product's texts. Whatever any of its variants could be searched by is in them, once."""
    title, endings = _shared_title(_distinct(_plain(variant.title) for variant in variants))
    paths = [_distinct(path.split(">")) for path in _distinct(_plain(variant.category) for variant in variants)]
    category = paths[0][-1] if paths and paths[0] else ""
    options: dict[str, list[str]] = {}
    for name, value in (option for variant in variants for option in variant.options):
        options.setdefault(name, []).append(value)
    listed = {value.casefold() for values in options.values() for value in values}
    others = [
        *(text for variant in variants for text in variant.attributes),
        *(name for path in paths for name in path if name != category),
        *(ending for ending in endings if not listed.issuperset(re.findall(r"\w+", ending.casefold()))),
    ]
    attributes = [
        *(text for text in _distinct(map(_plain, _distinct(others))) if text.casefold() not in listed),
        *(_plain(f"{name}: {', '.join(_distinct(values))}".removeprefix(": ")) for name, values in options.items()),
    ]
    descriptions = map(_shown, _distinct(variant.html for variant in variants))
    return {
        "title": title,
        "category": category,
        "attributes": "\n".join(attributes),
        "description": "\n".join(_distinct(line for text in descriptions for line in text.splitlines())),
        "codes": "\n".join(_distinct(code for variant in variants for code in variant.codes)),
    }


def _html_text(html: str) -> str:
    """Return what a browser would show, without web addresses and the bullets of lists."""
    from inscriptis import get_text  # type: ignore[import-untyped]

    return re.sub(r"(?m)^ +[*+o-] ", "", _LINK.sub("", as_text(get_text(html))))


def _shown(text: str) -> str:
    """A text with a closing or a common tag, even an escaped one, is HTML. In any other, a `<` is a sign."""
    if not _MARKUP.search(text):
        text = _ENTITY.sub(lambda entity: unescape(entity[0]), text)
    return _html_text(text) if _MARKUP.search(text) else _LINK.sub("", text)


def _plain(text: str) -> str:
    return " ".join(_shown(text).split())


def _distinct(texts: Iterable[str]) -> list[str]:
    """Drop empty texts, and those that differ from an earlier one only in case or spacing."""
    first: dict[str, str] = {}
    for text in (" ".join(text.split()) for text in dict.fromkeys(texts)):
        first.setdefault(text.casefold(), text)
    return list(filter(None, first.values()))


def _shared_title(titles: Sequence[str]) -> tuple[str, list[str]]:
    """Return the words that all the variants' titles have, and the rest of each. Too few give the first title."""
    if len(titles) < 2:
        return "".join(titles), []

    def key(word: str) -> str:
        return word.strip(_PUNCTUATION).casefold()

    words = [title.split() for title in titles]
    shared = set.intersection(*(set(map(key, own)) for own in words))
    if 2 * len(shared - {""}) < len(set(map(key, words[0])) - {""}):
        shared = set(map(key, words[0]))
    title = " ".join(word for word in words[0] if key(word) in shared).strip(_PUNCTUATION)
    return title, _distinct(" ".join(word for word in own if key(word) not in shared) for own in words)
