"""The `pico` dataset: the questions of systematic reviews, and a corpus of studies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from qrl.api import (
    Draft,
    InputPath,
    Part,
    Presentation,
    Queries,
    Record,
    UserError,
    as_text,
    file_kind,
    open_text,
    warn,
)
from qrl_plugins.datasets.pico_draft import draft_pico
from qrl_plugins.datasets.readers.cells import as_date
from qrl_plugins.datasets.readers.columns import with_own_names
from qrl_plugins.datasets.readers.headings import Headings
from qrl_plugins.datasets.readers.pico_labels import PARTS, join_part_lines, named_parts, split_labelled
from qrl_plugins.datasets.readers.records import Account
from qrl_plugins.datasets.readers.seed_files import read_seed_file
from qrl_plugins.datasets.readers.studies import read_studies, study_files, study_parts
from qrl_plugins.datasets.readers.study_ids import DOI_PREFIX, study_link
from qrl_plugins.datasets.readers.topics import TOPICS, TopicColumn, TopicReader, listing, question
from qrl_plugins.datasets.splitting import Splitting


def _as_list(value: object) -> object:
    if isinstance(value, list):
        return value
    return [value] if value else []


class Pico(Splitting):
    """Review questions as population, intervention, comparison and outcome, with the studies that they included."""

    name = "pico"
    presentation = Presentation(
        query="topic",
        queries="topics",
        item="study",
        items="studies",
        example="P: children with asthma I: inhaled steroids",
        parts={letter: names[0].capitalize() for letter, names in PARTS.items()},
        screened=True,
    )

    train: InputPath | None = None
    """A table of topics, or one of DeepRetrieval's files. Rewriting by rule and searching need none."""
    eval: InputPath | None = None
    """A table of the evaluation topics. Without it, `eval_ids`, a `split` column or a seeded split chooses them."""
    corpus: Annotated[list[InputPath], BeforeValidator(_as_list)] = Field([])
    """A file or folder of studies, or a list of them. A live backend needs none."""
    headings: InputPath | None = None
    """A table of `_id` and `mesh`, for a corpus that keeps its MeSH headings apart."""
    columns: dict[TopicColumn, str] = Field({})
    """Your names for the topics' columns, where they are not the usual ones. An empty name leaves a column unread."""

    def queries(self) -> Queries:
        if self.train is None:
            raise UserError("data.train: this key is required, to name a table of past reviews with their studies")
        reader = self._reader()
        account, named = reader.account, [str(column) for column, name in self.columns.items() if name]
        topics = reader.read(self.train, "training topics" if self.eval else "topics", named)
        evaluation = reader.read(self.eval, "evaluation topics", named) if self.eval else None
        train, evaluation = self.split(topics, reader.marks, account, evaluation)
        account.sources.append("Every included study is relevant, with the grade 1.")
        if self.corpus:
            account.sources.append(f"The studies are read from {listing(list(map(str, self.corpus)))}.")
        if self.headings:
            account.sources.append(f"Their MeSH headings are read from {self.headings}.")
        judgments = self._resolve_dois(reader.judgments, account)
        return Queries(train, evaluation, judgments, notes=account.notes, sources=account.sources)

    def items(self) -> Iterator[Record]:
        studies = read_studies(study_files(self.corpus))
        return map(Headings(self.headings).add, studies) if self.headings else studies

    def item_parts(self) -> Sequence[Part]:
        if type(self).items is not Pico.items:  # A subclass's items need not be those of the files.
            return ()
        parts = study_parts(study_files(self.corpus))
        return list(map(Headings(self.headings).add_to_part, parts)) if self.headings else parts

    def query(self, typed: str | Mapping[str, str]) -> Record:
        if isinstance(typed, str):
            return question(split_labelled(typed), "question")
        fields = named_parts(typed.items())
        date = as_date(fields.pop("date", None), "date")
        return replace(question(fields, "question"), date=date)

    def read_queries(self, path: Path) -> Iterator[Record]:
        """In a .txt file, a question may also have a line for each of its labelled parts."""
        if file_kind(path) != ".txt":
            return self.read_query_table(path)
        with open_text(path) as stream:
            questions = join_part_lines(map(as_text, stream))
        return (replace(self.query(text), id=str(number)) for number, text in questions.items())

    def read_query_table(self, path: Path) -> Iterator[Record]:
        return self._reader().read_questions(path)

    def read_titled_seeds(self, path: Path) -> Mapping[str, str]:
        return read_seed_file(path)

    @classmethod
    def draft(cls, files: Sequence[Path], options: Mapping[str, Any]) -> Draft | None:
        return draft_pico(files, options)

    def item_link(self, item_id: str) -> str | None:
        return study_link(item_id)

    def files(self) -> Mapping[str, Path]:
        return {**super().files(), **{f"corpus.{n}": path for n, path in enumerate(study_files(self.corpus))}}

    def item_files(self) -> Sequence[Path]:
        return [*study_files(self.corpus), *filter(None, [self.headings])]

    def _reader(self) -> TopicReader:
        return TopicReader(with_own_names(TOPICS, self.columns))

    def _resolve_dois(self, judgments: dict[str, dict[str, int]], account: Account) -> dict[str, dict[str, int]]:
        """Replace each DOI with the id of the corpus's record for it. Any other stays, and so counts as missed."""
        wanted = {key for studies in judgments.values() for key in studies if key.startswith(DOI_PREFIX)}
        if not wanted:
            return judgments
        ids = {}
        for study in read_studies(study_files(self.corpus)):
            for doi in (study.id.lower().removeprefix(DOI_PREFIX), *study.fields.get("doi", "").split()):
                if (key := DOI_PREFIX + doi) in wanted:
                    wanted.remove(key)
                    ids[key] = study.id
            if not wanted:
                break
        if wanted:
            account.notes["DOIs are in no record of the corpus, and count as missed"] = len(wanted)
            warn(f"no record of the corpus has {listing(sorted(wanted))}; give PMIDs instead, or they count as missed")
        return {topic: {ids.get(key, key): 1 for key in studies} for topic, studies in judgments.items()}
