import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from qrl.api import Draft, InputPath, Queries, Record, Row, UserError, as_id, as_text, digest, read_table
from qrl_plugins.datasets.drafts import LIVE_BOOLEAN, LOCAL_BOOLEAN, first_row, named_like
from qrl_plugins.datasets.readers.cells import as_date, as_ids, as_lines, as_number, day_comes_first
from qrl_plugins.datasets.readers.records import Splitting, distinct
from qrl_plugins.datasets.readers.studies import read_studies, study_files

_NAMES = {
    "P": ("population", "patients", "patient", "participants"),
    "I": ("intervention", "interventions", "exposure"),
    "C": ("comparison", "comparator", "control"),
    "O": ("outcome", "outcomes"),
}
_INCLUDED = (
    "publication_pmids",
    "trial_nctids",
    "label",
    "pmids",
    "pmid",
    "nct_ids",
    "included_pmids",
    "included_studies",
)
TOPICS = {
    "id": ("id", "topic_id", "review_id", "query_id"),
    **{
        letter: (f"pico.{letter}", letter, *names, f"{letter} {names[0]}", f"{names[0]} {letter}")
        for letter, names in _NAMES.items()
    },
    "input": ("input", "question", "query"),
    "included": (*_INCLUDED, "included", "studies", "relevant"),
    "date": ("pub_date", "date", "search_date", "publication_date"),
    "weight": ("weight",),
}
_LABEL = re.compile(
    rf"(?:^|[\n;|]|\s(?=[PICO]:))\s*([PICO]|{'|'.join(name for names in _NAMES.values() for name in names)})\s*:",
    re.IGNORECASE,
)


class Pico(Splitting):
    """Review questions as population, intervention, comparison and outcome, with the studies that they included."""

    name = "pico"

    train: InputPath
    """A table of topics, or one of DeepRetrieval's files."""
    eval: InputPath | None = None
    """Without it, `eval_ids` or a seeded split of `train`."""
    corpus: Annotated[
        list[InputPath], BeforeValidator(lambda one: one if isinstance(one, list) else [one] * bool(one))
    ] = Field([])
    """A file, a folder or a list of them: tables, PubMed XML, MEDLINE or the trials zip. A live backend needs none."""
    headings: InputPath | None = None
    """A table of `_id` and `mesh`, for a corpus that keeps its MeSH headings apart."""

    def queries(self) -> Queries:
        judgments: dict[str, dict[str, int]] = {}
        notes: Counter[str] = Counter()
        topics = list(distinct(_topics(self.train, judgments), notes, "topics"))
        if self.eval is None:
            return Queries(*self.split(topics), judgments, notes=notes)
        return Queries(topics, list(distinct(_topics(self.eval, judgments), notes, "topics")), judgments, notes=notes)

    def items(self) -> Iterator[Record]:
        rows = read_table(self.headings, {"id": ["_id"], "mesh": ["mesh"]}, ["id", "mesh"]) if self.headings else ()
        headings = {as_id(row["id"], place): "\n".join(as_lines(row["mesh"])) for place, row in rows}
        for study in read_studies(study_files(self.corpus)):
            yield replace(study, fields={**study.fields, "mesh": headings[study.id]}) if study.id in headings else study

    def query(self, typed: str | Mapping[str, str]) -> Record:
        if isinstance(typed, str):
            return _record("", _labelled(typed))
        fields = {_letter(name): text for name, text in typed.items()}
        if unknown := fields.keys() - {*_NAMES, "DATE"}:
            raise UserError(f"a question has no field '{min(unknown).lower()}'; choose from P, I, C, O and date")
        return replace(_record("", fields), date=as_date(fields.get("DATE"), "date"))

    def read_query_table(self, path: Path) -> Iterator[Record]:
        return distinct(_topics(path, {}, judged=False))

    @classmethod
    def draft(cls, files: Sequence[Path]) -> Draft | None:
        rows = {
            path: row
            for path in files
            if path.is_file() and (row := first_row(path, TOPICS, [("P", "I", "input"), "included"]))
        }
        if not (rows := {path: row for path, row in rows.items() if "input" not in row or "P:" in str(row["input"])}):
            return None
        held_out = named_like(list(rows), "eval", "dev", "test") if len(rows) > 1 else None
        train, *rest = (path for path in rows if path != held_out)
        data: dict[str, object] = {"type": "pico", "train": train, "eval": held_out or next(iter(rest), None)}
        data["corpus"] = corpus = [path for path in files if path not in rows]
        service = "clinicaltrials" if "NCT" in str(rows[train]["included"]) else "pubmed"
        method = LOCAL_BOOLEAN if corpus else LIVE_BOOLEAN.replace("SERVICE", service)
        if service == "clinicaltrials":
            method = method.replace("k: 100", "k: 100, dates: false")
        hints = [] if data["eval"] else ["A tenth of the topics is held out for evaluation. Or add eval: FILE."]
        return Draft({key: value for key, value in data.items() if value}, method, hints)

    def files(self) -> Mapping[str, Path]:
        return {**super().files(), **{f"corpus.{n}": path for n, path in enumerate(study_files(self.corpus))}}

    def item_files(self) -> Sequence[Path]:
        return [*study_files(self.corpus), *filter(None, [self.headings])]


def _labelled(text: str) -> dict[str, str]:
    """`P: … I: …`, on one line or several. Text without a label stands for the population."""
    first, *rest = _LABEL.split(text)
    fields = {"P": first}
    for label, value in zip(rest[::2], rest[1::2], strict=True):
        letter = _letter(label)
        fields[letter] = f"{fields.get(letter, '')} {value}"
    return fields


def _letter(name: str) -> str:
    return next((letter for letter, names in _NAMES.items() if name.lower() in names), name.upper())


def _record(key: str, given: Row) -> Record:
    fields = {letter: " ".join(as_text(given.get(letter)).split()) for letter in _NAMES}
    return Record(key, " ".join(filter(None, fields.values())), fields)


def _topics(path: Path, judgments: dict[str, dict[str, int]], judged: bool = True) -> Iterator[tuple[str, Record]]:
    rows = list(read_table(path, TOPICS, [(*_NAMES, "input"), *["included"] * judged]))
    day_first = day_comes_first(row.get("date") for _, row in rows)
    for place, row in rows:
        record = _record("", row if row.keys() & _NAMES.keys() else _labelled(as_text(row["input"])))
        if not record.text:
            raise UserError(f"{place}: a topic should have text under P, I, C or O")
        date = as_date(row.get("date"), place, day_first)
        topic = as_id(row["id"], place) if "id" in row else digest([record.fields, date])[:10]
        relevant = dict.fromkeys(as_ids(row.get("included"), place), 1)
        # A spreadsheet may give each study a row of its own.
        if "id" in row and isinstance(row.get("included"), list) and judgments.get(topic, relevant) != relevant:
            raise UserError(f"{place}: the id '{topic}' is already used by a topic with other studies")
        judgments[topic] = judgments.get(topic, {}) | relevant
        yield place, replace(record, id=topic, date=date, weight=as_number(row.get("weight", 1), place))
