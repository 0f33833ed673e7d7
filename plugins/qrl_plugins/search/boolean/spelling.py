"""The spelling that records and queries are both given before they are compared."""

import re
import unicodedata
from functools import cache, lru_cache

_GREEK = re.compile("[\u0386-\u03ce]")
_GREEK_NAME = re.compile(r"GREEK \w+ LETTER (?:FINAL )?(\w+)")
WORD_WITH_WILDCARDS = re.compile(r"\**[^\W_](?:[^\W_]|\*)*")


def composed(text: str) -> str:
    """Join each accent to its letter, which a tokenizer would split, and replace what UTF-8 cannot encode."""
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode())


def standard_spelling(text: str) -> str:
    """Compose the text, and spell out its Greek letters as PubMed does, so that TNF-alpha has only one spelling."""
    return text if text.isascii() else _GREEK.sub(lambda match: _letter_name(match[0]), composed(text))


@cache
def _letter_name(letter: str) -> str:
    name = _GREEK_NAME.match(unicodedata.name(letter, ""))
    return name[1].lower().replace("lamda", "lambda") if name else letter


def patterns(text: str) -> list[str]:
    """Return the words of a text, with their wildcards."""
    return WORD_WITH_WILDCARDS.findall(text)


@lru_cache(100_000)
def heading_key(name: str) -> str:
    """Return a value that is matched whole, such as a heading, without its case, accents or punctuation."""
    decomposed = unicodedata.normalize("NFKD", standard_spelling(name).casefold().replace("&", " and "))
    return " ".join(patterns("".join(letter for letter in decomposed if not unicodedata.combining(letter))))
