"""The kinds of plugin. A plugin is a subclass with a `name`; its Pydantic fields are its options."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from qrl.core.errors import UserError, missing_extra
from qrl.core.jobs import Estimate, ExportJob, RlJob, SftJob, Stage, WarmStartJob
from qrl.core.options import Options
from qrl.core.settings import Lengths, Sampling, Training
from qrl.core.types import (
    PLACEHOLDER,
    Complete,
    Corpus,
    Event,
    Feedback,
    FormatError,
    Grade,
    Hits,
    Judgments,
    Prompt,
    Queries,
    Record,
    Rewrite,
    Search,
    SideName,
    fill,
)
from qrl.io.cells import as_id, as_text
from qrl.io.files import open_text
from qrl.io.tables import file_kind, read_table


class Plugin(Options):
    kind: ClassVar[str]
    name: ClassVar[str]
    reference: ClassVar[str | None] = None
    """`FILE.py:NAME`, if a recipe named it so."""
    requires: ClassVar[Mapping[str, str]] = {}
    """Each optional module that it needs, to the extra that installs it."""
    flexible: ClassVar[tuple[str, ...]] = ()
    """The options that may change when a run resumes."""

    def require_installed(self) -> None:
        for module, extra in self.requires.items():
            if find_spec(module) is None:
                raise missing_extra(extra, f"the {self.kind} '{self.name}'")

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"type": self.reference or self.name, **dump(self)}


@dataclass(frozen=True)
class Draft:
    """A new recipe's own parts."""

    data: Mapping[str, Any]
    method: str
    """YAML for `backend` and `sides`."""
    hints: Sequence[str] = ()
    """Comments under `data`."""
    sources: Sequence[str] = ()
    """Sentences that say which file and column were taken for what, and what was left unused."""


class Dataset(Plugin):
    """Queries, items, judgments and splits."""

    kind = "dataset"

    @abstractmethod
    def queries(self) -> Queries: ...

    @abstractmethod
    def items(self) -> Iterable[Record]: ...

    def query(self, typed: str | Mapping[str, str]) -> Record:
        """A query from a user's text, or fields, with the fields that this dataset's queries have."""
        fields = {"query": typed} if isinstance(typed, str) else {"query": typed.get("text", ""), **typed}
        return Record("", fields["query"], fields)

    def read_queries(self, path: Path) -> Iterator[Record]:
        """Queries to rewrite: one on each line of a .txt file, or else a table."""
        if file_kind(path) == ".txt":
            with open_text(path) as stream:
                lines = ((str(number), as_text(line)) for number, line in enumerate(stream, start=1))
                yield from (replace(self.query(line), id=number) for number, line in lines if line)
        else:
            yield from self.read_query_table(path)

    def read_query_table(self, path: Path) -> Iterator[Record]:
        rows = read_table(path, {"id": ["query_id", "_id", "id"], "query": ["query", "text"]}, ["query"])
        for number, (place, row) in enumerate(rows, start=1):
            yield replace(self.query(as_text(row["query"])), id=as_id(row.get("id", number), place))

    @classmethod
    def draft(cls, files: Sequence[Path]) -> Draft | None:
        """What `qrl init recipe` should write, if these files are this dataset's."""
        return None

    def files(self) -> Mapping[str, Path]:
        """The files that it reads, by name, so that a refused resume can say which one changed."""
        return {key: path for key, path in self.paths().items() if path.is_file()}

    def item_files(self) -> Sequence[Path]:
        """The files that alone decide `items()`, if any. Hashing them spares reading the records to check an index."""
        return ()

    def item_options(self) -> object:
        """As JSON, the options that change how `item_files()` are read."""
        return None


class Example(Options):
    """A worked example, shown to the model as an earlier turn."""

    fields: dict[str, str]
    completion: str


class Generator(Plugin, Lengths):
    """Turns an input into a prompt, and a completion into a rewrite."""

    kind = "generator"
    language: ClassVar[str]
    """What its rewrites are. The backend must read the same."""
    warm_starts: ClassVar[Mapping[SideName, str]] = {}
    """The default warm start of each side."""

    prompt: str | None = None
    """The user's message. `{name}` stands for a field of the input, and `{text}` for its own text."""
    system: str | None = None
    examples: list[Example] | None = None
    feedback: NonNegativeInt = 0
    """Show a query's prompt this many suggestions from a search of the corpus, at `{feedback}` or else at its end."""

    @abstractmethod
    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        """The prompt that the options above adjust."""

    @abstractmethod
    def parse(self, completion: str) -> Rewrite | FormatError: ...

    @abstractmethod
    def write(self, rewrite: Rewrite) -> str:
        """A completion that `parse` reads as `rewrite`."""

    @abstractmethod
    def original(self, record: Record) -> Rewrite:
        """What is searched when nothing rewrites the input."""

    def read(self, typed: Rewrite) -> Rewrite | FormatError:
        """A rewrite as a person gave it, on the command line or in a file."""
        return typed

    def open_feedback(self, corpus: Corpus, train: Sequence[Record], judgments: Judgments) -> Feedback:
        """Prepare to suggest. `judgments` covers `train` alone."""
        raise UserError(f"the generator '{self.name}' makes no suggestions; leave out its feedback")

    def follow(self, record: Record) -> Rewrite:
        """The rewrite that takes every suggestion in the record's `feedback` field."""
        return self.original(record)

    def describe(self, rewrites: Iterable[Rewrite]) -> Mapping[str, float]:
        """Figures to log for a side's rewrites after each stage."""
        return {}

    def present(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        """For each service that could run the rewrite, its `query`, `link` and `notes`; or why it cannot run."""
        return {}

    def render(self, record: Record, side: SideName) -> Prompt:
        default = self.default_prompt(record, side)
        template = self.prompt or default.template
        if self.feedback and "{feedback}" not in template:
            template += "\nSuggestions, with their hits:\n{feedback}"
        history = [turn for turn in default.history if turn[0] == "system" and self.system is None]
        if self.system:
            history.append(("system", self.system))
        if self.prompt is None and self.examples is None:
            history += [turn for turn in default.history if turn[0] != "system"]
        for example in self.examples or ():
            history += [("user", fill(template, example.fields)), ("assistant", example.completion)]
        fields = {"text": record.text, **record.fields}
        shown = {name: fields.get(name, "") for name in PLACEHOLDER.findall(template)}
        return Prompt(template, shown, tuple(history), default.thinking)


class Backend(Plugin):
    """Searches one side with the other's rewrites."""

    kind = "backend"
    languages: ClassVar[tuple[str, ...]]
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    """The sides whose rewrites it uses. With `item`, it is also opened over the queries."""

    @abstractmethod
    def open(self, corpus: Corpus) -> Search: ...

    def metrics(self) -> Sequence[str]:
        """What evaluation reports. The first chooses the best checkpoint."""
        return ("f1", "precision", "recall", "ndcg@10")

    def baselines(
        self, corpus: Corpus, queries: Sequence[Record], train: Sequence[Record], judgments: Judgments
    ) -> Mapping[str, Sequence[Hits]]:
        """Other systems' hits for `queries`. They may be tuned on `train`, which is all that `judgments` covers."""
        return {}

    def unreachable(self, corpus: Corpus, queries: Sequence[Record], judgments: Judgments) -> Mapping[str, list[str]]:
        """The relevant ids that no rewrite could find, once for each query that wants them, by reason."""
        known = {item.id for item in corpus.read()}
        return {"are missing from the corpus": [key for q in queries for key in judgments[q.id] if key not in known]}

    def open_terms(self) -> Callable[[Record, Rewrite], tuple[Rewrite, Sequence[str]]]:
        """Return what gives a rewrite as it may be shown or exported, with the terms that it is matched on."""
        return lambda record, rewrite: (rewrite, ())

    def requests_per_second(self) -> float | None:
        """The limit of the service that it calls, if any."""
        return None


class Reward(Plugin):
    """Grades well-formed completions. A side adds its rewards by weight."""

    kind = "reward"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The rewrites that it can grade, or None for any."""
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    format_reward: ClassVar[float] = 0.0
    """With `format_penalty`, the default of a side whose first reward this is."""
    format_penalty: ClassVar[float] = 0.0

    weight: float = 1.0

    @abstractmethod
    def prepare(self, stage: Stage) -> Grade: ...

    def needs_judgments(self) -> bool:
        """Whether an input with nothing relevant has nothing to learn from it. If so, RL leaves those out."""
        return True


class WarmStart(Plugin):
    """Makes the targets of the supervised training that comes before RL."""

    kind = "warm_start"
    languages: ClassVar[tuple[str, ...] | None] = None
    sides: ClassVar[tuple[SideName, ...]] = ("query", "item")

    epochs: NonNegativeFloat = 2
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-4
    limit: PositiveInt | None = None
    """Learn from a seeded sample of this many inputs."""

    @abstractmethod
    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        """A rewrite for each input that should be learnt from."""


class Trainer(Plugin):
    """Runs a stage."""

    kind = "trainer"

    @abstractmethod
    def fit(self, job: SftJob) -> None: ...

    @abstractmethod
    def train(self, job: RlJob) -> None: ...

    @abstractmethod
    def estimate(self, model: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training) -> Estimate:
        """Check the model and the prompts, and forecast the cost, without loading weights."""

    def plan(self, job: RlJob | SftJob) -> str | None:
        """Refuse a job that it could not run. Returns the command that it would run, if there is one."""
        return None


class Sampler(Plugin):
    """Generates in bulk, outside training."""

    kind = "sampler"

    chunk: PositiveInt = 256
    """Prompts handed over at once. An interruption loses at most these."""

    @abstractmethod
    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete: ...

    def close(self, complete: Complete) -> None:
        """Free what `open` took, where dropping `complete` does not."""


class Exporter(Plugin):
    """Writes a run's keywords as a search engine's files."""

    kind = "exporter"

    @abstractmethod
    def export(self, job: ExportJob) -> None: ...


class Observer(Plugin):
    """Follows a run."""

    kind = "observer"

    @abstractmethod
    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        """Return what receives each event. Functions passed to `on_exit` are called when the run stops."""
