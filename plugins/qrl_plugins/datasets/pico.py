from collections.abc import Iterator, Sequence
from pathlib import Path

from qrl.api import Dataset, InputPath, Queries, Record, UserError, as_id, read_jsonl, require
from qrl_plugins.datasets.records import as_date, distinct

FIELDS = ("P", "I", "C", "O")
RELEVANT = ("publication_pmids", "trial_nctids")


class Pico(Dataset):
    """Review questions as population, intervention, comparison and outcome, with the studies that they included."""

    name = "pico"

    train: InputPath
    """JSON Lines with `id`, `pico`, `publication_pmids` or `trial_nctids`, and optionally `pub_date`."""
    eval: InputPath
    corpus: InputPath
    """JSON Lines with `_id`, `title`, `text`, and optionally `metadata.year`."""

    def queries(self) -> Queries:
        judgments: dict[str, dict[str, int]] = {}
        train, held_out = (list(distinct(_topics(path, judgments))) for path in (self.train, self.eval))
        return Queries(train, held_out, judgments)

    def items(self) -> Iterator[Record]:
        return distinct(_studies(self.corpus))

    def item_files(self) -> Sequence[Path]:
        return [self.corpus]


def _topics(path: Path, judgments: dict[str, dict[str, int]]) -> Iterator[tuple[str, Record]]:
    for place, row in read_jsonl(path):
        topic, pico = as_id(require(row, "id", place), place), require(row, "pico", place)
        given = {key.upper(): value for key, value in pico.items()} if isinstance(pico, dict) else {}
        fields = {name: " ".join(str(given.get(name) or "").split()) for name in FIELDS}
        if not any(fields.values()):
            raise UserError(f"{place}: 'pico' should hold text under P, I, C or O")
        included = require(row, next((key for key in RELEVANT if key in row), RELEVANT[0]), place)
        if not isinstance(included, list):
            raise UserError(f"{place}: the included studies should be a list of ids, not {included!r}")
        relevant = {as_id(study, place): 1 for study in included}
        if judgments.setdefault(topic, relevant) != relevant:
            raise UserError(f"{place}: the id '{topic}' is already used by a topic with other studies")
        yield place, Record(topic, " ".join(filter(None, fields.values())), fields, as_date(row.get("pub_date"), place))


def _studies(path: Path) -> Iterator[tuple[str, Record]]:
    for place, row in read_jsonl(path):
        if "title" not in row:
            require(row, "text", place)
        fields = {name: str(row.get(name) or "") for name in ("title", "text")}
        metadata = row.get("metadata")
        year = as_date(metadata.get("year"), place) if isinstance(metadata, dict) else None
        yield place, Record(as_id(require(row, "_id", place), place), fields["title"], fields, year)
