"""A recipe's keys, and the rules that join them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from qrl.core.metrics import SCREENING_METRICS, check_metric, is_workload
from qrl.core.options import InputPath, ModelName, Options, invalid, refuse_credentials
from qrl.core.settings import Sampling, Training
from qrl.core.types import SideName
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin, by_name
from qrl.hooks.baseline import Baseline
from qrl.hooks.dataset import Dataset
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.suggester import Suggester
from qrl.hooks.training import Sampler, Trainer
from qrl.recipe.choosing import ONE_OR_MORE, as_options, build, chosen, plugin_class, registry_of
from qrl.recipe.pairing import check_pairing
from qrl.recipe.side import Side, with_defaults, with_frozen_queries

REWARD = "reward"
"""The name under which the query side's mean reward serves as a metric."""

MetricName = Annotated[str, AfterValidator(check_metric)]


class Recipe(Options):
    """Everything that decides a run."""

    model: ModelName | None = None
    """The pretrained model that the policies start from: a Hugging Face name or a folder."""
    data: Annotated[SerializeAsAny[Dataset], chosen(Dataset)]
    backend: Annotated[SerializeAsAny[Backend], chosen(Backend)]
    train: Training = Training()
    sides: dict[SideName, Side]
    """Trained in the order given."""
    rounds: PositiveInt = 1
    shared_model: bool = False
    """One model writes for both sides, and every stage trains it."""
    start_from: InputPath | None = None
    """A finished stage of another run, such as `RUN/stages/2`, whose models replace the warm start."""
    keep_checkpoint: bool = True
    """Keep the last stage's optimiser state, so that a larger budget goes on from there and does not redo the stage."""
    validation: NonNegativeFloat = 0.1
    """The share of the training queries, or from 1 up their number, that chooses the best checkpoint."""
    primary_metric: (
        Annotated[str, AfterValidator(lambda name: name if name == REWARD else check_metric(name))] | None
    ) = None
    """The metric that chooses the best checkpoint, or `reward`. By default it follows the query side's reward."""
    metrics: Annotated[Annotated[list[MetricName], Field(min_length=1)] | None, ONE_OR_MORE] = None
    """What evaluation reports. By default, the backend's choice."""
    baselines: Annotated[list[Annotated[SerializeAsAny[Baseline], chosen(Baseline)]] | None, ONE_OR_MORE] = None
    """What evaluation compares with. By default, the backend's choice."""
    seed: NonNegativeInt = 0
    sampling: Sampling = Sampling()
    """Decoding for indexing, validation and evaluation."""
    trainer: Annotated[SerializeAsAny[Trainer], chosen(Trainer, "torch")] = Field({}, validate_default=True)
    sampler: Annotated[SerializeAsAny[Sampler], chosen(Sampler, "torch")] = Field({}, validate_default=True)
    exporter: Annotated[SerializeAsAny[Exporter], chosen(Exporter, "jsonl")] = Field({}, validate_default=True)
    observers: Annotated[list[Annotated[SerializeAsAny[Observer], chosen(Observer)]], ONE_OR_MORE] = Field([])

    _default_baselines: list[Baseline] = PrivateAttr()
    _default_suggesters: dict[SideName, list[Suggester]] = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _without_credentials(cls, tree: Any) -> Any:
        refuse_credentials(tree)
        return tree

    @field_validator("sides", mode="before")
    @classmethod
    def _inherit(cls, sides: Any, info: ValidationInfo) -> Any:
        if not isinstance(sides, dict):
            return sides
        train = info.data.get("train", Training()).model_dump(exclude_unset=True)
        return {
            name: with_defaults(name, side, train, info) if isinstance(side, dict) else side
            for name, side in with_frozen_queries(sides, info).items()
        }

    @field_validator("sampler", mode="before")
    @classmethod
    def _follow_trainer(cls, sampler: Any, info: ValidationInfo) -> Any:
        """A sampler with the trainer's name takes the trainer's options, such as its device, unless it has its own."""
        trainer = info.data.get("trainer")
        with suppress(PydanticCustomError):  # A sampler that cannot be found is reported under its own key.
            twin = plugin_class(sampler, Sampler, info, "torch")
            if trainer is not None and twin.name == trainer.name:
                return {key: value for key, value in trainer if key in twin.model_fields} | as_options(sampler)
        return sampler

    @model_validator(mode="after")
    def _check_sides(self, info: ValidationInfo) -> Self:
        if "query" not in self.sides:
            raise invalid("this key is required, since evaluation runs queries", "sides.query")
        vars(self)["backend"] = self.backend.for_language(self.sides["query"].generator.language)
        self._default_suggesters = {}
        for name, side in self.sides.items():
            defaults = side.policy.default_suggesters(name, side.generator, side.language, side.needs_judgments())
            self._default_suggesters[name] = [build(choice, Suggester, info) for choice in defaults]
            # A run stores these, so that it outlives a change of defaults. Those with options follow the generator's.
            if side.suggesters is None and defaults and all(isinstance(choice, str) for choice in defaults):
                vars(side)["suggesters"] = self._default_suggesters[name]
            parts: dict[str, Sequence[Plugin]] = {
                "policy": [side.policy],
                "reward": side.reward,
                "warm_start": [side.warm_start],
                "suggesters": side.suggesters or (),
            }
            check_pairing(registry_of(info), self.backend, name, side.generator, parts)
            if name == "query" and side.frozen:
                self._check_frozen_queries()
            if side.generator.feedback and name == "item":
                raise invalid("only queries have search results to show", "sides.item.generator.feedback")
            if name in self.trained_sides() and not self.model_of(name):
                raise invalid("this key is required", "model")
            if name in self.trained_sides() and side.reads_suggestions() and not self.suggesters_of(name):
                problem = f"'{side.generator.name}' has no default suggester, so name one"
                raise invalid(problem, f"sides.{name}.suggesters")
        if self.backend.item_languages and "item" in self.sides:
            self._check_item_terms()
        starts = {(self.sides[name].policy.name, self.model_of(name)) for name in self.rl_sides()}
        if self.shared_model and (len(self.rl_sides()) < 2 or len(starts) > 1):
            raise invalid("this needs two sides that are not frozen and begin with the same model", "shared_model")
        names = self.backend.default_baselines(self.sides["query"].generator.language)
        self._default_baselines = [build(name, Baseline, info) for name in names]
        return self

    def _check_frozen_queries(self) -> None:
        if not self.rl_sides():
            raise invalid("nothing would be trained; add an item side that is not frozen", "sides.query.frozen")
        if self.sides["query"].rewrites:
            raise invalid("frozen queries are searched as they were typed", "sides.query.rewrites")

    def _check_item_terms(self) -> None:
        name, (query, item) = self.backend.name, (self.sides["query"], self.sides["item"])
        if query.generator.language != item.generator.language:
            raise invalid(
                f"with an item side, '{name}' needs '{item.generator.name}' here too", "sides.query.generator"
            )
        if item.rewrites and self.is_cross_fitted():
            problem = "they may have been made from the queries that give the rewards; freeze them, or use start_from"
            raise invalid(problem, "sides.item.rewrites")
        if self.backend.calls_service() and not item.frozen and any(reward.reads_hits for reward in item.reward):
            raise invalid(f"'{name}' cannot search the training queries, whose hits this reads", "sides.item.reward")

    def model_of(self, side: SideName) -> str:
        return self.sides[side].model or self.model or self.sides[side].policy.default_model or ""

    def suggesters_of(self, side: SideName) -> dict[str, Suggester]:
        named = self.sides[side].suggesters
        return by_name(self._default_suggesters[side] if named is None else named)

    def chosen_baselines(self) -> dict[str, Baseline]:
        return by_name(self._default_baselines if self.baselines is None else self.baselines)

    def checkpoint_metric(self) -> str:
        """The metric that chooses checkpoints. A sum of rewards, or one that is no metric, is measured as itself."""
        first, *others = self.sides["query"].reward
        followed = None if others else first.metric(self.backend.metrics())
        return self.primary_metric or self.backend.primary_metric() or followed or REWARD

    def reported_metrics(self) -> list[str]:
        """The retrieval metrics that evaluation reports. Systems are compared on the first."""
        main = self.checkpoint_metric()
        names = [main, *(self.metrics or (SCREENING_METRICS if is_workload(main) else self.backend.metrics()))]
        return [name for name in dict.fromkeys(names) if name != REWARD]

    def trained_sides(self) -> list[SideName]:
        """The sides that have a model."""
        return [name for name, side in self.sides.items() if not (side.frozen and (side.rewrites or name == "query"))]

    def queries_follow_items(self) -> bool:
        """Whether a query's rewrite depends on the items' rewrites, which its suggesters search."""
        has_both = "item" in self.sides and "query" in self.trained_sides()
        return has_both and self.sides["query"].reads_suggestions() and not self.backend.ranks_item_text

    def is_cross_fitted(self) -> bool:
        """Whether the items take their candidates from some of the training queries, and rewards from the others."""
        is_suggested = "item" in self.trained_sides() and self.sides["item"].reads_suggestions()
        return is_suggested and any(suggester.cross_fitted for suggester in self.suggesters_of("item").values())

    def rl_sides(self) -> list[SideName]:
        return [name for name, side in self.sides.items() if not side.frozen]

    def stages(self) -> dict[int, SideName]:
        """The side that each RL stage trains. They count from 1, since stage 0 is the warm start."""
        return dict(enumerate(self.rl_sides() * self.rounds, start=1))

    def plugins(self) -> dict[str, Plugin]:
        """Every plugin that the recipe names, by its dotted key."""
        sections: dict[str, Options] = {"": self} | {f"sides.{name}.": side for name, side in self.sides.items()}
        found: dict[str, Any] = {}
        for prefix, section in sections.items():
            for key, value in section:
                if isinstance(value, list):
                    found |= {f"{prefix}{key}.{index}": entry for index, entry in enumerate(value)}
                else:
                    found[prefix + key] = value
        return {key: value for key, value in found.items() if isinstance(value, Plugin)}

    def require_installed(self) -> None:
        for plugin in self.plugins().values():
            plugin.require_installed()
