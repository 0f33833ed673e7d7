"""What every dataset does with the records that it has read: dropping repeats, and splitting."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pydantic import Field

from qrl.api import Dataset, InputPath, Record, UserError, as_id, derive_seed, normalize, open_text

_ID_HEADERS = {"id", "ids", "qid", "query_id", "topic_id"}


def distinct(
    records: Iterable[tuple[str, Record]], notes: Counter[str] | None = None, what: str = ""
) -> Iterator[Record]:
    """Drop exact repeats, and refuse an id that two different records use."""
    seen: dict[str, int] = {}
    for place, record in records:
        content = hash((record.text, tuple(record.fields.items()), record.date, record.weight, record.answers))
        if record.id not in seen:
            seen[record.id] = content
            yield record
        elif seen[record.id] != content:
            raise UserError(f"{place}: the id '{record.id}' is already used by a different record")
        elif notes is not None:
            notes[f"{what} are repeats, and are read once"] += 1


class Splitting(Dataset):
    """A dataset that can choose its own evaluation queries."""

    eval_ids: InputPath | None = None
    """The evaluation queries' ids, one per line. Without it, a seeded split."""
    eval_share: float = Field(0.1, gt=0, lt=1)
    split_seed: int = 0

    def split(self, queries: Sequence[Record]) -> tuple[list[Record], list[Record]]:
        """The training and the evaluation queries. A seeded split keeps those with the same wording together."""
        if self.eval_ids is None:
            texts = sorted(
                {normalize(query.text) for query in queries}, key=lambda text: derive_seed(self.split_seed, text)
            )
            chosen = set(texts[: max(1, round(self.eval_share * len(texts)))])
            held_out = {query.id for query in queries if normalize(query.text) in chosen}
        else:
            with open_text(self.eval_ids) as stream:
                held_out = {as_id(word, str(self.eval_ids)) for word in re.findall(r'[^\s,;"]+', stream.read())}
            unknown = held_out - {query.id for query in queries}
            if unknown := {word for word in unknown if word.lower() not in _ID_HEADERS}:
                raise UserError(f"data.eval_ids: {self.eval_ids} names '{min(unknown)}', which is no query's id")
        return [each for each in queries if each.id not in held_out], [each for each in queries if each.id in held_out]
