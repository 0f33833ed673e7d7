"""Dividing a dataset's queries between training and evaluation."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field

from qrl.api import Dataset, InputPath, Record, Row, UserError, as_id, as_text, derive_seed, normalize, open_text
from qrl_plugins.datasets.readers.records import Account

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout", "heldout"), "test"),
}
"""The words that name a split in a column or in a file's name, each with the split that it means."""
_ID_HEADERS = {"id", "ids", "qid", "query_id", "topic_id"}


class SplitMarks:
    """The ids of the queries that the data itself assigns to training or holds out."""

    def __init__(self) -> None:
        self.training: set[str] = set()
        self.held_out: set[str] = set()
        self.origins: dict[str, None] = {}
        """Phrases that say where the held-out marks came from, in the order that they were met."""

    def hold_out(self, query_ids: Iterable[str], origin: str) -> None:
        self.held_out.update(query_ids)
        self.origins[origin] = None

    def read(self, query_id: str, row: Row, place: str) -> None:
        """Mark a query as the row's `split` column says, if it has one."""
        if "split" not in row:
            return
        value = as_text(row["split"])
        split = SPLIT_WORDS.get(re.sub(r"[ ._-]|set$", "", normalize(value)))
        if split is None:
            raise UserError(
                f"{place}: the split '{value}' should be one of {', '.join(SPLIT_WORDS)}. To leave the column unread,"
                ' set data.columns.split to ""'
            )
        if split == "train":
            self.training.add(query_id)
        else:
            self.hold_out([query_id], f"marked '{value}' in {place.rpartition(':')[0]}")


class Splitting(Dataset):
    """A dataset that can choose its own evaluation queries."""

    eval_ids: InputPath | None = None
    """A file of the evaluation queries' ids, one per line. Without it, a `split` column or a seeded split decides."""
    eval_share: float = Field(0.1, gt=0, lt=1)
    """The share of the queries that a seeded split holds out."""
    split_seed: int = 0

    def split(
        self, queries: Sequence[Record], marks: SplitMarks, account: Account, evaluation: Sequence[Record] | None = None
    ) -> tuple[list[Record], list[Record]]:
        """Return the training and the evaluation queries. `evaluation` holds those of a file of their own.

        Whatever chooses the evaluation queries, a query that any mark holds out is never trained on.
        """
        if evaluation is None:
            chosen, reason = self._choose(queries, marks)
            evaluation = [query for query in queries if query.id in chosen]
            queries = [query for query in queries if query.id not in chosen]
            account.sources.append(f"The evaluation queries are the {len(evaluation):,} {reason}.")
        elif self.eval_ids:
            account.sources.append(f"{self.eval_ids} is unused, because data.eval gives the evaluation queries.")
        train = [query for query in queries if query.id not in marks.held_out]
        if barred := len(queries) - len(train):
            account.notes["queries are marked as held out, and are left out of training"] = barred
        if both := len(marks.training & marks.held_out):
            account.notes["queries are marked both for training and as held out, and are not trained on"] = both
        return train, list(evaluation)

    def _choose(self, queries: Sequence[Record], marks: SplitMarks) -> tuple[set[str], str]:
        """Return the evaluation queries' ids, and a phrase that says how they were chosen."""
        if self.eval_ids:
            return _listed_ids(self.eval_ids, queries), f"that {self.eval_ids} lists"
        if marks.held_out:
            return marks.held_out, " or ".join(marks.origins)
        # Sampling wordings, not ids, keeps the queries that share a wording on one side.
        texts = sorted(
            {normalize(query.text) for query in queries}, key=lambda text: derive_seed(self.split_seed, text)
        )
        chosen = set(texts[: max(1, round(self.eval_share * len(texts)))])
        reason = f"drawn at random, with eval_share {self.eval_share:g} and split_seed {self.split_seed}"
        return {query.id for query in queries if normalize(query.text) in chosen}, reason


def _listed_ids(path: Path, queries: Sequence[Record]) -> set[str]:
    with open_text(path) as stream:
        listed = {as_id(word, str(path)) for word in re.findall(r'[^\s,;"]+', stream.read())}
    if unknown := {word for word in listed - {query.id for query in queries} if word.lower() not in _ID_HEADERS}:
        raise UserError(f"data.eval_ids: {path} names '{min(unknown)}', which is no query's id")
    return listed
