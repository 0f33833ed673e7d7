"""The `beir` dataset: a folder in the layout of the BEIR benchmark."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qrl.api import (
    Dataset,
    Draft,
    InputPath,
    Presentation,
    Queries,
    Record,
    Row,
    UserError,
    as_id,
    as_text,
    read_table,
    suggest,
)
from qrl_plugins.datasets.methods import SELECTED_TERMS, TEXT
from qrl_plugins.datasets.readers.cells import as_lines
from qrl_plugins.datasets.readers.columns import JUDGMENTS, with_own_names
from qrl_plugins.datasets.readers.grades import Tally
from qrl_plugins.datasets.readers.judgments import judgment_rows
from qrl_plugins.datasets.readers.records import Account, distinct
from qrl_plugins.datasets.readers.studies import read_studies
from qrl_plugins.datasets.splitting import SPLIT_WORDS

_QUERIES = {"id": ["_id"], "text": ["text"], "answers": ["metadata.answers", "metadata.answer", "answers"]}
_QRELS = with_own_names(JUDGMENTS, {"split": ""})
_PARTS = ("corpus.jsonl", "queries.jsonl", "qrels")


class Beir(Dataset):
    """A folder in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

    name = "beir"
    presentation = Presentation(item="document", items="documents", example="vitamin D and bone health")

    path: InputPath
    train_split: str = "train"
    """The name of the qrels file whose queries are trained on. It may be absent, for evaluation alone."""
    eval_split: str = "test"
    """The name of the qrels file whose queries are evaluated."""

    def queries(self) -> Queries:
        names = _split_names(self.path)
        if not self._qrels(self.eval_split).exists():
            raise UserError(
                f"data.eval_split: there is no {self._qrels(self.eval_split)}; {suggest(self.eval_split, names)}"
            )
        account = Account()
        table = read_table(self._file("queries.jsonl"), _QUERIES, ["id", "text"])
        records = ((place, _query(row, place)) for place, row in table)
        known = {query.id: query for query in distinct(records, account.notes, "queries")}
        account.sources += [table.describe("queries"), f"The items are read from {self.item_files()[0]}."]
        tally = Tally({}, account)
        train = self._read_split(self.train_split, "training", known, tally, account)
        evaluation = self._read_split(self.eval_split, "evaluation", known, tally, account)
        if others := [str(self._qrels(name)) for name in names if name not in (self.train_split, self.eval_split)]:
            account.sources.append(f"Unused files: {', '.join(others)}.")
        if unjudged := len(known.keys() - {query.id for query in (*train, *evaluation)}):
            account.notes["queries are in neither split, and are left out"] = unjudged
        return Queries(train, evaluation, *tally.result(), account.notes, account.sources)

    def items(self) -> Iterator[Record]:
        return read_studies(self.item_files())

    def files(self) -> Mapping[str, Path]:
        qrels = map(self._qrels, (self.train_split, self.eval_split))
        return {path.name: path for path in (*self.item_files(), self._file("queries.jsonl"), *qrels) if path.exists()}

    def item_files(self) -> Sequence[Path]:
        return [self._file("corpus.jsonl")]

    @classmethod
    def draft(cls, files: Sequence[Path], options: Mapping[str, Any]) -> Draft | None:
        """Recognise the folder, or its parts given one by one."""
        named = {path: path.parent if path.name.removesuffix(".gz") in _PARTS else path for path in files}
        folders = {folder.resolve() for folder in named.values() if _split_names(folder)}
        folders = {folder for folder in folders if any(folder.glob("corpus.jsonl*"))}
        if not folders:
            return None
        if len(folders) > 1:
            raise UserError(f"{' and '.join(map(str, sorted(folders)))} are separate BEIR sets; give one of them")
        [folder] = folders
        data: dict[str, object] = {"type": cls.name, "path": folder}
        splits = {SPLIT_WORDS.get(name.lower()): name for name in _split_names(folder)}
        for key, name in (("train_split", splits.get("train")), ("eval_split", splits.get("test", splits.get("dev")))):
            if name and name != cls.model_fields[key].default:
                data[key] = name
        unused = [
            f"{path} is unused: it is no part of the BEIR set." for path in files if named[path].resolve() != folder
        ]
        return Draft(data, TEXT, sources=unused, selector_methods={"terms": SELECTED_TERMS})

    def _read_split(
        self, name: str, purpose: str, known: Mapping[str, Record], tally: Tally, account: Account
    ) -> list[Record]:
        """Add a split's judgments to `tally`, and return the queries that they name."""
        path, judged = self._qrels(name), {}
        if not path.exists():
            account.sources.append(f"There are no {purpose} queries, because there is no {path}.")
            return []
        for place, row in judgment_rows(path, _QRELS, account):
            if (grade := tally.read_grade(row, place)) is None:
                continue
            if (key := as_id(row.get("query_id"), place)) in known:
                judged[key] = known[key]
                tally.add(key, row, grade, place)
            else:
                account.notes["judgments name an unknown query, and are left out"] += 1
        account.sources.append(f"The {purpose} queries are the {len(judged):,} that {path} judges.")
        return list(judged.values())

    def _qrels(self, split: str) -> Path:
        return self._file(f"qrels/{split}.tsv")

    def _file(self, name: str) -> Path:
        zipped = self.path / f"{name}.gz"
        return zipped if zipped.exists() and not (self.path / name).exists() else self.path / name


def _split_names(folder: Path) -> list[str]:
    return sorted({path.name.partition(".tsv")[0] for path in folder.glob("qrels/[!.]*.tsv*")})


def _query(row: Row, place: str) -> Record:
    """BEIR's evaluation drops the hit that has the query's id, since some sets put their queries in the corpus."""
    key, text = as_id(row["id"], place), as_text(row["text"])
    return Record(key, text, {"query": text}, answers=tuple(as_lines(row.get("answers"))), excluded=(key,))
