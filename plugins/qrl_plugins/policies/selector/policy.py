"""The `selector` policy's options and defaults. It imports torch only to train."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from pydantic import Field, NonNegativeFloat, PositiveInt

from qrl.api import (
    DEFAULT_ENCODER,
    ChosenPart,
    Cost,
    Encoder,
    Generator,
    Group,
    Language,
    Policy,
    Preferences,
    Record,
    RewriteFn,
    Sampling,
    Scores,
    SideContext,
    SideName,
    StageJob,
    StartJob,
    UserError,
    Watch,
    Workload,
    suggest,
)
from qrl_plugins.policies.selector.guided import tuned_rule
from qrl_plugins.policies.selector.sheets import SheetMaker

if TYPE_CHECKING:
    from qrl_plugins.policies.selector.rewriting import Rewriter

STANDARDISING_INPUTS = 1024
START_WITH = ("words", "spelling", "shopper_words", "concepts")
FOLLOWED = "similar_queries"
TRAINING = {"learning_rate": 2e-3, "weight_decay": 0.01, "scale_advantages": False}
BUDGETS: Mapping[tuple[SideName, str], Mapping[str, float]] = {
    ("query", "terms"): {"steps": 1000, "max_epochs": 15, "batch_size": 32, "group_size": 32, "validate_every": 200},
    ("query", "keywords"): {"steps": 300, "batch_size": 16, "group_size": 16, "validate_every": 150},
    ("query", "blocks"): {"steps": 500, "batch_size": 32, "group_size": 8, "learning_rate": 4e-3, "temperature": 2.0},
    ("item", "terms"): {"steps": 600, "batch_size": 32, "group_size": 8, "validate_every": 75},
    ("item", "keywords"): {"steps": 200, "batch_size": 32, "group_size": 8, "learning_rate": 1e-3},
}
"""By side, and by language."""
ON_A_SERVICE = {
    "train": {"steps": 200, "batch_size": 32, "group_size": 4, "validate_every": 100, "learning_rate": 1e-3},
    "policy": {"follow": FOLLOWED},
}
"""For queries' terms. From the typed words alone, so few samples can teach the policy to add none at all."""
COSTS: Mapping[tuple[SideName, str], float] = {
    ("query", "terms"): 5e-5,
    ("query", "keywords"): 8e-4,
    ("item", "terms"): 5e-6,
    ("item", "keywords"): 3e-5,
}


class Selector(Policy):
    """A small network weighs the candidates that suggesters offer. The recipe's `model` is their sentence encoder."""

    name = "selector"
    languages = ("terms", "keywords", "blocks")
    default_model = DEFAULT_ENCODER
    changeable_on_resume = ("device", "checkpoint_seconds")

    candidates: PositiveInt = 96
    """The most candidates that are weighed for one input."""
    start_with: list[str] = Field(list(START_WITH))
    """The suggesters whose candidates, if they score at least 0.5, make up the rewrite before training."""
    follow: str | None = None
    """A suggester whose scores also raise the candidates' weights before training."""
    cost: NonNegativeFloat | None = None
    """Training takes n times this off the reward for a rewrite's nth term or keyword, so useless ones are dropped."""
    width: PositiveInt = 64
    """The size of the network's hidden layers."""
    max_tokens: PositiveInt = 128
    """How much of a text the encoder reads."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """Where the encoder runs. The network itself is small enough for the CPU."""
    checkpoint_seconds: NonNegativeFloat = 20
    """The most training that a crash may lose. 0 saves every step."""

    @classmethod
    def side_defaults(cls, side: SideName, generator: type[Generator]) -> Mapping[str, Any]:
        return {"train": TRAINING | dict(BUDGETS.get((side, generator.language), {}))}

    @classmethod
    def service_defaults(cls, side: SideName, generator: type[Generator]) -> Mapping[str, Any]:
        return ON_A_SERVICE if (side, generator.language) == ("query", "terms") else {}

    def default_suggesters(
        self, side: SideName, generator: Generator, language: Language, judged: bool
    ) -> Sequence[Any]:
        usual = language.selector_suggesters.get(side, ())
        return usual if judged else language.unjudged_suggesters.get(side, usual)

    def encoder(self, model: str, saved: Path | None, watch: Watch, caches: bool) -> Encoder:
        return Encoder(str(saved or model), self.device, self.max_tokens, watch, caches=caches)

    def plan(self, job: StartJob | StageJob) -> str | None:
        side = job.side
        if side.warm_start.name != "none":
            raise UserError(f"sides.{side.name}.warm_start: a selector starts from a rule, and takes no warm start")
        if side.training.lora:
            raise UserError(f"sides.{side.name}.train.lora: a selector has no language model to adapt")
        return None

    def start(self, job: StartJob) -> None:
        import torch

        from qrl_plugins.policies.selector.network import Network

        if len(job.lessons) > 1:
            raise UserError("shared_model: the two sides' candidates have different features, so each needs a selector")
        used = job.side.suggesters
        for option, names in {"start_with": self.start_with, "follow": filter(None, [self.follow])}.items():
            if unknown := [name for name in names if name not in (*used, *START_WITH, FOLLOWED)]:
                key = f"sides.{job.side.name}.policy.{option}"
                raise UserError(f"{key}: this side has no suggester '{unknown[0]}'; {suggest(unknown[0], used)}")
        torch.manual_seed(job.seed)
        sample = job.inputs[:: len(job.inputs) // STANDARDISING_INPUTS + 1]
        network = Network.standardising(list(self._sheets(job.side)(sample)), self.width)
        if self.follow:
            network.follow(self.follow)
        network.save(job.out)

    def train(self, job: StageJob) -> None:
        from qrl_plugins.policies.selector.training import train

        cost = COSTS.get((job.side.name, job.side.generator.language), 0) if self.cost is None else self.cost
        train(job, self._sheets(job.side), cost, self.checkpoint_seconds)

    def load(self, side: SideContext, model: str, sampling: Sampling) -> AbstractContextManager[RewriteFn]:
        return nullcontext(self._rewriter(side, model))

    def preferences(self, side: SideContext, model: str, record: Record) -> Preferences:
        ((sheet, scores),) = self._rewriter(side, model).scored([record])
        return Preferences(sheet.texts, np.where(sheet.required, np.inf, scores).tolist())

    def chosen_parts(self, side: SideContext, model: str, records: Sequence[Record]) -> Sequence[Sequence[ChosenPart]]:
        return list(self._rewriter(side, model).chosen_parts(records))

    def guided(
        self, side: SideContext, inputs: Sequence[Record], score: Callable[[Sequence[Group]], Scores]
    ) -> RewriteFn | None:
        return tuned_rule(side, self._sheets(side), self.start_with, inputs, score) if inputs else None

    def estimate(self, side: SideContext, workload: Workload) -> Cost:
        """An encoder that the recipe names is tried. The rates are rough, for two cores and the default encoder."""
        samples = workload.rounds * workload.steps * side.training.batch_size * side.training.group_size
        # A generator with a rule encodes nothing, and keeps only a sample of the corpus.
        words = 0 if side.generator.has_rule else workload.corpus_words()
        if workload.warm_start_inputs and workload.model != DEFAULT_ENCODER:
            self.encoder(workload.model, None, lambda _: None, caches=False).texts([], "query")
        return Cost(
            seconds=30 + words / 6000 + 0.004 * (workload.rounds + 1) * len(workload.inputs) + 5e-5 * samples,
            memory=1_200_000_000 + 200 * words + 12_000 * min(len(workload.inputs), 60_000),
            available_memory=psutil.virtual_memory().total,
            model_bytes=100_000,
            checkpoint_bytes=400_000,
            hardware="cpu",
            suggester_bytes=150_000_000 + 100 * words,
        )

    def _rewriter(self, side: SideContext, model: str) -> "Rewriter":
        from qrl_plugins.policies.selector.frozen import FILE, FrozenNetwork
        from qrl_plugins.policies.selector.rewriting import Rewriter

        if not Path(model, FILE).exists():
            raise UserError(
                f"'{model}' is not a trained selector. start_from needs one, and --prompted a language model"
            )
        return Rewriter(FrozenNetwork.load(model, side), side, self._sheets(side), side.revisits)

    def _sheets(self, side: SideContext) -> SheetMaker:
        return SheetMaker(side, self.candidates, self.start_with)
