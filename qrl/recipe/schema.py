"""A recipe's keys, and the rules that join them."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from qrl.core.errors import suggest
from qrl.core.options import InputPath, ModelName, Options, existing, invalid
from qrl.core.settings import Sampling, Training
from qrl.core.types import SideName
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.local import load_reference
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.registry import Registry
from qrl.hooks.reward import Reward
from qrl.hooks.training import Sampler, Trainer, WarmStart


def _registry(info: ValidationInfo) -> Registry:
    assert info.context is not None
    registry: Registry = info.context["registry"]
    return registry


def _chosen(base: type[Plugin], default: str | None = None) -> BeforeValidator:
    """Build the plugin that `NAME` or `{type: NAME, …options}` chooses."""

    def build(value: Any, info: ValidationInfo) -> Plugin:
        if isinstance(value, base):
            return value
        registry = _registry(info)
        named = registry.plugins[base.kind]
        options = _options(value)
        name = options.pop("type", default)
        if name is None:
            raise invalid(f"name a {base.kind}; choose from {', '.join(sorted(named))}", "type")
        if isinstance(name, str) and ".py:" in name:
            file, _, attribute = name.rpartition(":")
            local = load_reference(existing(type(name)(file), info), attribute, base)
            return local.model_validate(options, context=info.context)
        if clash := registry.clashes.get((base.kind, str(name))):
            raise invalid(clash)
        if not isinstance(name, str) or name not in named:
            broken = "".join(f"\n  {entry} failed to load: {cause}" for entry, cause in registry.broken.items())
            raise invalid(f"unknown {base.kind} '{name}'; {suggest(str(name), named)}{broken}")
        return named[name].model_validate(options, context=info.context)

    return BeforeValidator(build)


def _options(chosen: Any) -> dict[str, Any]:
    """A new `{type: NAME, …options}`, which `NAME` alone is short for."""
    return dict(chosen) if isinstance(chosen, dict) else {"type": chosen}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def layer(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Training settings `top` over `base`. A budget in epochs replaces one in steps."""
    return {**base, **({"steps": None} if "epochs" in top else {}), **top}


ChosenReward = Annotated[SerializeAsAny[Reward], _chosen(Reward)]
ChosenObserver = Annotated[SerializeAsAny[Observer], _chosen(Observer)]


class Side(Options):
    """A set of inputs, a model that rewrites them, and a reward."""

    generator: Annotated[SerializeAsAny[Generator], _chosen(Generator)]
    reward: Annotated[list[ChosenReward], BeforeValidator(_listed), Field(min_length=1)]
    """One reward, or a list of them to add by `weight`."""
    format_reward: float | None = None
    """Added once to a well-formed completion's reward. By default, that of the first reward."""
    format_penalty: float | None = None
    """A malformed completion's whole reward. By default, that of the first reward."""
    warm_start: Annotated[SerializeAsAny[WarmStart], _chosen(WarmStart)] = Field("none", validate_default=True)
    """By default, the generator's choice."""
    model: ModelName | None = None
    """In place of the recipe's model."""
    rewrites: InputPath | None = None
    """Existing rewrites to start from, as JSON Lines."""
    frozen: bool = False
    """No RL for this side. It keeps its `rewrites` as they are, or without them what its warm start writes."""
    train: Training = Training()
    """Keys that differ from the recipe's `train`."""


class Recipe(Options):
    """Everything that decides a run."""

    model: ModelName
    data: Annotated[SerializeAsAny[Dataset], _chosen(Dataset)]
    backend: Annotated[SerializeAsAny[Backend], _chosen(Backend)]
    train: Training = Training()
    sides: dict[SideName, Side]
    """Trained in the order given."""
    rounds: PositiveInt = 1
    shared_model: bool = False
    """One model writes for both sides, and every stage trains it."""
    start_from: InputPath | None = None
    """A finished stage of another run, such as `RUN/stages/2`, whose models replace the warm start."""
    validation: NonNegativeFloat = 0.1
    """The share of the training queries, or from 1 up their number, that chooses the best checkpoint."""
    seed: NonNegativeInt = 0
    sampling: Sampling = Sampling()
    """Decoding for indexing, validation and evaluation."""
    trainer: Annotated[SerializeAsAny[Trainer], _chosen(Trainer, "torch")] = Field({}, validate_default=True)
    sampler: Annotated[SerializeAsAny[Sampler], _chosen(Sampler, "torch")] = Field({}, validate_default=True)
    exporter: Annotated[SerializeAsAny[Exporter], _chosen(Exporter, "jsonl")] = Field({}, validate_default=True)
    observers: Annotated[list[ChosenObserver], BeforeValidator(_listed)] = Field([])

    @field_validator("sides", mode="before")
    @classmethod
    def _inherit(cls, sides: Any, info: ValidationInfo) -> Any:
        """Give each side the recipe's training settings and its generator's warm start."""
        if not isinstance(sides, dict):
            return sides
        shared = info.data.get("train", Training()).model_dump(exclude_unset=True)
        completed = dict(sides)
        for name, side in sides.items():
            if not isinstance(side, dict):
                continue
            side = completed[name] = {"train": {}, "warm_start": {}, **side}
            if isinstance(side["train"], dict):
                side["train"] = layer(shared, side["train"])
            if isinstance(side["warm_start"], dict):
                generator = _registry(info).plugins["generator"].get(str(_options(side.get("generator")).get("type")))
                default = getattr(generator, "warm_starts", {}).get(name, "none")
                side["warm_start"] = {"type": default, **side["warm_start"]}
        return completed

    @field_validator("sampler", mode="before")
    @classmethod
    def _follow_trainer(cls, sampler: Any, info: ValidationInfo) -> Any:
        """A sampler with the trainer's name takes the trainer's options, such as its device, unless it has its own."""
        trainer = info.data.get("trainer")
        options = _options(sampler)
        twin = _registry(info).plugins["sampler"].get(str(options.get("type", "torch")))
        if trainer is None or twin is None or twin.name != trainer.name:
            return sampler
        return {key: value for key, value in trainer if key in twin.model_fields} | options

    @model_validator(mode="after")
    def _paired(self, info: ValidationInfo) -> Self:
        def refuse(key: str, problem: str, plugin: Plugin, fitting: Iterable[str]) -> Exception:
            return invalid(f"{problem}; {suggest(plugin.name, fitting)}", key)

        plugins: dict[str, dict[str, Any]] = _registry(info).plugins
        backend = self.backend
        if "query" not in self.sides:
            raise invalid("this key is required, since evaluation runs queries", "sides.query")
        for name, side in self.sides.items():
            language = side.generator.language
            if name not in backend.sides:
                fitting = (key for key, other in plugins["backend"].items() if name in other.sides)
                raise refuse("backend", f"'{backend.name}' cannot use the rewrites of sides.{name}", backend, fitting)
            if language not in backend.languages:
                fitting = (key for key, other in plugins["generator"].items() if other.language in backend.languages)
                problem = f"the backend '{backend.name}' cannot search what '{side.generator.name}' writes"
                raise refuse(f"sides.{name}.generator", problem, side.generator, fitting)
            parts: list[Reward | WarmStart] = [*side.reward, side.warm_start]
            for part in parts:
                if not _fits(part, name, language):
                    fitting = (key for key, other in plugins[part.kind].items() if _fits(other, name, language))
                    problem = f"'{part.name}' does not suit the {name} side with the generator '{side.generator.name}'"
                    raise refuse(f"sides.{name}.{part.kind}", problem, part, fitting)
            if side.frozen and name == "query":
                raise invalid("only items can be frozen, since unseen queries need a model", "sides.query.frozen")
            if side.generator.feedback and name == "item":
                raise invalid("only queries have search results to show", "sides.item.generator.feedback")
        if self.shared_model and (len(self.rl_sides()) < 2 or self.model_of("query") != self.model_of("item")):
            raise invalid("this needs two sides that are not frozen and begin with the same model", "shared_model")
        return self

    def model_of(self, side: SideName) -> str:
        return self.sides[side].model or self.model

    def trained_sides(self) -> list[SideName]:
        """The sides that have a model."""
        return [name for name, side in self.sides.items() if not (side.frozen and side.rewrites)]

    def rl_sides(self) -> list[SideName]:
        return [name for name, side in self.sides.items() if not side.frozen]

    def require_installed(self) -> None:
        for plugin in self.plugins():
            plugin.require_installed()

    def plugins(self) -> list[Plugin]:
        parts = [part for side in self.sides.values() for part in (side.generator, *side.reward, side.warm_start)]
        return [self.data, self.backend, *parts, self.trainer, self.sampler, self.exporter, *self.observers]

    def stages(self) -> dict[int, SideName]:
        """The side that each RL stage trains. They count from 1, since stage 0 is the warm start."""
        return dict(enumerate(self.rl_sides() * self.rounds, start=1))


def _fits(part: Reward | WarmStart, side: SideName, language: str) -> bool:
    return side in part.sides and (part.languages is None or language in part.languages)
