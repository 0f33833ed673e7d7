"""A label-free rule for Boolean queries. It is both a baseline and a warm start's target."""

from collections.abc import Sequence

from qrl.api import Hits, Record, Request, Search, TrainingError, Unscorable
from qrl_plugins.search.words import content_words

FIELDS = ("P", "I")


def rare_word_queries(
    records: Sequence[Record], search: Search, fields: Sequence[str] = FIELDS, words: int = 2
) -> dict[str, str]:
    """OR the rarest words of each field, and AND the fields. A record without such fields has its text as one."""
    candidates = {
        record.id: [content_words(record.fields[name]) for name in fields if name in record.fields]
        or [content_words(record.text)]
        for record in records
    }
    # A word is counted as of its query's date, so that later records play no part.
    dated = {(word, record.date): None for record in records for group in candidates[record.id] for word in group}
    found = search([Request(Record("", word, date=date), word) for word, date in dated])
    if failed := next((hits for hits in found if isinstance(hits, Unscorable)), None):
        raise TrainingError(f"cannot count the words' hits: {failed.reason}")
    counts = {key: hits.total for key, hits in zip(dated, found, strict=True) if isinstance(hits, Hits)}
    queries = {}
    for record in records:
        clauses = []
        for group in candidates[record.id]:
            present = {word: count for word in group if (count := counts[word, record.date])}
            if rarest := sorted(present, key=present.__getitem__)[:words]:
                clauses.append(f"({' OR '.join(word for word in group if word in rarest)})")
        if clauses:
            queries[record.id] = " AND ".join(clauses)
    return queries
