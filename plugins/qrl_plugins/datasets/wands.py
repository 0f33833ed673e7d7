import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field, field_validator

from qrl.api import Dataset, InputPath, Judgments, Queries, Record, UserError, as_id, derive_seed, open_text
from qrl_plugins.datasets.records import distinct
from qrl_plugins.datasets.tables import read_table

FILES = ("query.csv", "product.csv", "label.csv")
GRADES = {"exact": 2, "partial": 1, "irrelevant": 0}


class Wands(Dataset):
    """Product search in the layout of Wayfair's WANDS. Exact and Partial matches are relevant."""

    name = "wands"

    path: InputPath
    """The folder of query.csv, product.csv and label.csv."""
    eval_ids: InputPath | None = None
    """The evaluation queries' ids, one per line. Without it, a seeded split."""
    eval_share: float = Field(0.1, gt=0, lt=1)
    split_seed: int = 0

    @field_validator("path")
    @classmethod
    def _complete(cls, path: Path) -> Path:
        if path.exists() and (missing := [name for name in FILES if not (path / name).is_file()]):
            raise ValueError(f"{path} should be a folder with {', '.join(FILES)}, but lacks {', '.join(missing)}")
        return path

    def queries(self) -> Queries:
        # query_class is an annotation of the answer, so it is never read.
        rows = read_table(self.path / "query.csv", ("query_id", "query"))
        queries = list(
            distinct(
                (at, Record(as_id(row["query_id"], at), row["query"], {"query": row["query"]})) for at, row in rows
            )
        )
        held_out = self._held_out([query.id for query in queries])
        return Queries(
            [query for query in queries if query.id not in held_out],
            [query for query in queries if query.id in held_out],
            self._judgments(),
        )

    def items(self) -> Iterator[Record]:
        rows = read_table(self.path / "product.csv", ("product_id", "product_name"))
        return distinct((place, _product(row, place)) for place, row in rows)

    def files(self) -> Mapping[str, Path]:
        return {**super().files(), **{name: self.path / name for name in FILES}}

    def item_files(self) -> Sequence[Path]:
        return [self.path / "product.csv"]

    def _held_out(self, ids: Sequence[str]) -> set[str]:
        if self.eval_ids is None:
            shuffled = sorted(ids, key=lambda key: derive_seed(self.split_seed, key))
            return set(shuffled[: max(1, round(self.eval_share * len(ids)))])
        with open_text(self.eval_ids) as stream:
            chosen = {as_id(word, str(self.eval_ids)) for word in re.findall(r'[^\s,;"]+', stream.read())} - {
                "query_id"
            }
        if unknown := sorted(chosen - set(ids)):
            raise UserError(f"data.eval_ids: {self.eval_ids} names '{unknown[0]}', which is no query_id in query.csv")
        return chosen

    def _judgments(self) -> Judgments:
        """Where a pair is labelled twice, the higher grade counts."""
        judgments: dict[str, dict[str, int]] = defaultdict(dict)
        for place, row in read_table(self.path / "label.csv", ("query_id", "product_id", "label")):
            grade = GRADES.get(row["label"].casefold())
            if grade is None:
                raise UserError(f"{place}: the label '{row['label']}' should be Exact, Partial or Irrelevant")
            if grade:
                grades, product = judgments[as_id(row["query_id"], place)], as_id(row["product_id"], place)
                grades[product] = max(grade, grades.get(product, 0))
        return dict(judgments)


def _product(row: Mapping[str, str], place: str) -> Record:
    fields = {
        "title": row["product_name"],
        "category": row.get("product_class", ""),
        "description": row.get("product_description", ""),
    }
    return Record(as_id(row["product_id"], place), fields["title"], fields)
