"""A label-free rule for Boolean queries. It is both a baseline and a warm start's target."""

from collections.abc import Sequence

from qrl.api import Hits, Record, Request, Search, TrainingError, Unscorable
from qrl_plugins.search.words import content_words

FIELDS = ("P", "I")


def rare_word_queries(
    records: Sequence[Record], search: Search, fields: Sequence[str] = FIELDS, words: int = 2
) -> dict[str, str]:
    """OR the rarest words of each field that the corpus has, and AND the fields. Without such fields, use the text."""
    candidates = {
        record.id: [content_words(record.fields[name]) for name in fields if name in record.fields]
        or [content_words(record.text)]
        for record in records
    }
    vocabulary = sorted({word for groups in candidates.values() for group in groups for word in group})
    found = search([Request(Record("", word), word) for word in vocabulary])
    if failed := next((hits for hits in found if isinstance(hits, Unscorable)), None):
        raise TrainingError(f"cannot count the words' hits: {failed.reason}")
    counts = {
        word: hits.total for word, hits in zip(vocabulary, found, strict=True) if isinstance(hits, Hits) and hits.total
    }
    queries = {}
    for key, groups in candidates.items():
        clauses = []
        for group in groups:
            rarest = sorted((word for word in group if word in counts), key=counts.__getitem__)[:words]
            if rarest:
                clauses.append(f"({' OR '.join(word for word in group if word in rarest)})")
        if clauses:
            queries[key] = " AND ".join(clauses)
    return queries
