from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from qrl.api import Dataset, Draft, InputPath, Queries, Record, Row, UserError, as_id, as_text, read_table, suggest
from qrl_plugins.datasets.drafts import TEXT
from qrl_plugins.datasets.readers.cells import as_lines
from qrl_plugins.datasets.readers.columns import JUDGMENTS
from qrl_plugins.datasets.readers.judgments import Tally, judgment_rows
from qrl_plugins.datasets.readers.records import distinct
from qrl_plugins.datasets.readers.studies import read_studies

_QUERIES = {"id": ["_id"], "text": ["text"], "answers": ["metadata.answers", "metadata.answer", "answers"]}


class Beir(Dataset):
    """A folder in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

    name = "beir"

    path: InputPath
    train_split: str = "train"
    eval_split: str = "test"

    def queries(self) -> Queries:
        if not self._qrels(self.eval_split).exists():
            names = [path.name.partition(".")[0] for path in self.path.glob("qrels/*.tsv*")]
            raise UserError(
                f"data.eval_split: there is no {self._qrels(self.eval_split)}; {suggest(self.eval_split, names)}"
            )
        notes: Counter[str] = Counter()
        rows = read_table(self._file("queries.jsonl"), _QUERIES, ["id", "text"])
        known = {query.id: query for query in distinct(((at, _query(row, at)) for at, row in rows), notes, "queries")}
        tally, splits = Tally({}, notes), []
        for path in map(self._qrels, (self.train_split, self.eval_split)):
            named = {}
            for place, row in judgment_rows(path, JUDGMENTS) if path.exists() else ():
                if (key := as_id(row.get("query_id"), place)) in known:
                    named[key] = known[key]
                    tally.add(key, row, place)
                else:
                    notes["judgments name an unknown query, and are left out"] += 1
            splits.append(list(named.values()))
        return Queries(splits[0], splits[1], *tally.result(), notes)

    def items(self) -> Iterator[Record]:
        return read_studies(self.item_files())

    def files(self) -> Mapping[str, Path]:
        paths = [
            *self.item_files(),
            self._file("queries.jsonl"),
            *map(self._qrels, (self.train_split, self.eval_split)),
        ]
        return {path.name: path for path in paths if path.exists()}

    def item_files(self) -> Sequence[Path]:
        return [self._file("corpus.jsonl")]

    @classmethod
    def draft(cls, files: Sequence[Path]) -> Draft | None:
        return Draft({"type": "beir", "path": files[0]}, TEXT) if files and (files[0] / "qrels").is_dir() else None

    def _qrels(self, split: str) -> Path:
        return self._file(f"qrels/{split}.tsv")

    def _file(self, name: str) -> Path:
        zipped = self.path / f"{name}.gz"
        return zipped if zipped.exists() and not (self.path / name).exists() else self.path / name


def _query(row: Row, place: str) -> Record:
    text = as_text(row["text"])
    return Record(as_id(row["id"], place), text, {"query": text}, answers=tuple(as_lines(row.get("answers"))))
