"""A label-free rule for Boolean queries. It is both a baseline and a warm start's target."""

import re
from collections.abc import Mapping, Sequence

from qrl.api import Hits, Record, Request, Search, TrainingError, Unscorable
from qrl_plugins.search.words import content_words

FIELDS = ("P", "I")
SLOT = re.compile(r"\{([^{}]+)\}(\[\w+\])?")
"""In a query's form: the names of some fields in braces, and perhaps a field tag for their words."""


def rare_word_queries(
    records: Sequence[Record], search: Search, fields: Sequence[str] = FIELDS, words: int = 2
) -> dict[str, str]:
    """OR the rarest words of each field, and AND the fields. A record without such fields has its text as one."""
    texts = [[record.fields[name] for name in fields if name in record.fields] or [record.text] for record in records]
    return {
        key: " AND ".join(f"({' OR '.join(group)})" for group in groups if group)
        for key, groups in _rarest(records, texts, search, words).items()
        if any(groups)
    }


def fill_form(form: str, records: Sequence[Record], search: Search, words: int) -> dict[str, str]:
    """Put the rarest words of each slot's fields into `form`. A record with no word for some slot gets no query."""
    slots = [names.split() for names, _ in SLOT.findall(form)]
    texts = [["; ".join(record.fields.get(name, "") for name in names) for names in slots] for record in records]

    def fill(groups: Sequence[Sequence[str]]) -> str:
        remaining = iter(groups)
        return SLOT.sub(lambda slot: _any_of([word + (slot[2] or "") for word in next(remaining)]), form)

    return {key: fill(groups) for key, groups in _rarest(records, texts, search, words).items() if all(groups)}


def _any_of(terms: Sequence[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({' OR '.join(terms)})"


def _rarest(
    records: Sequence[Record], texts: Sequence[Sequence[str]], search: Search, words: int
) -> Mapping[str, list[list[str]]]:
    """For each of a record's texts, the words that have the fewest hits but have some, in the text's order."""
    candidates = {record.id: list(map(content_words, own)) for record, own in zip(records, texts, strict=True)}
    # A word is counted as of its query's date, so that later records play no part.
    dated = {(word, record.date): None for record in records for group in candidates[record.id] for word in group}
    found = search([Request(Record("", word, date=date), word) for word, date in dated])
    if failed := next((hits for hits in found if isinstance(hits, Unscorable)), None):
        raise TrainingError(f"cannot count the words' hits: {failed.reason}")
    counts = {key: hits.total for key, hits in zip(dated, found, strict=True) if isinstance(hits, Hits)}

    def rarest_of(group: Sequence[str], date: str | None) -> list[str]:
        present = {word: count for word in group if (count := counts[word, date])}
        rarest = sorted(present, key=present.__getitem__)[:words]
        return [word for word in group if word in rarest]

    return {record.id: [rarest_of(group, record.date) for group in candidates[record.id]] for record in records}
