"""The kinds of plugin. A plugin is a subclass with a `name`; its Pydantic fields are its options."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SerializerFunctionWrapHandler, model_serializer

from qrl.jobs import Estimate, RlJob, SftJob, Stage, WarmStartJob
from qrl.options import Options
from qrl.settings import Lengths, Sampling, Training
from qrl.types import (
    PLACEHOLDER,
    Complete,
    Corpus,
    Event,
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


class Plugin(Options):
    kind: ClassVar[str]
    name: ClassVar[str]
    flexible: ClassVar[tuple[str, ...]] = ()
    """The options that may change when a run resumes."""

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"type": self.name, **dump(self)}


class Dataset(Plugin):
    """Queries, items, judgments and splits."""

    kind = "dataset"

    @abstractmethod
    def queries(self) -> Queries: ...

    @abstractmethod
    def items(self) -> Iterable[Record]: ...

    def files(self) -> Mapping[str, Path]:
        """The files that it reads, by name, so that a refused resume can say which one changed."""
        return {name: value for name, value in self if isinstance(value, Path) and value.is_file()}

    def item_files(self) -> Sequence[Path]:
        """The files that alone decide `items()`, if any. Hashing them spares reading the records to check an index."""
        return ()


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

    def render(self, record: Record, side: SideName) -> Prompt:
        default = self.default_prompt(record, side)
        template = self.prompt or default.template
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


class Sampler(Plugin):
    """Generates in bulk, outside training."""

    kind = "sampler"

    @abstractmethod
    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete: ...


class Observer(Plugin):
    """Follows a run."""

    kind = "observer"

    @abstractmethod
    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        """Return what receives each event. Functions passed to `on_exit` are called when the run stops."""
