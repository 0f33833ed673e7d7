"""The keys of one side of a recipe, and their defaults."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, SerializeAsAny, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from qrl.core.options import InputPath, ModelName, Options, invalid
from qrl.core.settings import Training
from qrl.core.types import SideName
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.policy import Policy
from qrl.hooks.reward import Reward
from qrl.hooks.suggester import Suggester
from qrl.hooks.training import WarmStart
from qrl.recipe.choosing import ONE_OR_MORE, as_options, build, chosen, plugin_class, registry_of

DEFAULT_POLICY = "lm"


class Side(Options):
    """A set of inputs, a policy that rewrites them, and a reward."""

    policy: Annotated[SerializeAsAny[Policy], chosen(Policy, DEFAULT_POLICY)] = Field({}, validate_default=True)
    generator: Annotated[SerializeAsAny[Generator], chosen(Generator)]
    suggesters: Annotated[list[Annotated[SerializeAsAny[Suggester], chosen(Suggester)]] | None, ONE_OR_MORE] = None
    """What offers candidates to the policy. By default, the policy's choice for the generator."""
    reward: Annotated[list[Annotated[SerializeAsAny[Reward], chosen(Reward)]], ONE_OR_MORE, Field(min_length=1)]
    """One reward, or a list of them to add by `weight`."""
    format_reward: float | None = None
    """Added once to a well-formed rewrite's reward. By default, that of the first reward."""
    format_penalty: float | None = None
    """A malformed completion's whole reward. By default, that of the first reward."""
    warm_start: Annotated[SerializeAsAny[WarmStart], chosen(WarmStart, "none")] = Field({}, validate_default=True)
    """By default, the policy's choice for the generator."""
    model: ModelName | None = None
    """In place of the recipe's model."""
    rewrites: InputPath | None = None
    """Existing rewrites to start from, as JSON Lines."""
    frozen: bool = False
    """No RL for this side. Queries are searched as typed. Items keep their `rewrites`, or else their warm start's."""
    train: Training = Training()
    """Keys that differ from the recipe's `train`."""

    _language: Language = PrivateAttr()

    @model_validator(mode="after")
    def _find_language(self, info: ValidationInfo) -> Self:
        defined = registry_of(info).plugins[Language.kind].get(self.generator.language, Language)
        assert issubclass(defined, Language)
        self._language = defined.model_validate(self.generator.language_options())
        return self

    @property
    def language(self) -> Language:
        return self._language

    def reads_suggestions(self) -> bool:
        return self.policy.reads_suggestions(self.generator)

    def needs_judgments(self) -> bool:
        return any(reward.needs_judgments() for reward in self.reward)


def layer(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Training settings `top` over `base`. A budget replaces the one below it, with that one's limit."""
    replaced = {"steps": None, "max_epochs": None} if top.keys() & {"epochs", "steps"} else {}
    return {**base, **replaced, **top}


def with_frozen_queries(sides: dict[Any, Any], info: ValidationInfo) -> dict[Any, Any]:
    """A query side that says only `frozen: true` follows the item side, whose reward says how queries are scored."""
    match sides:
        case {"query": {"frozen": True} as query, "item": {"generator": generator, "reward": reward} as item}:
            defaults = {
                "policy": item.get("policy", {}),
                "generator": as_options(generator).get("type"),
                "reward": "ndcg",
            }
            with suppress(ValueError, IndexError):  # A mistake is reported under the item side's own key.
                first = build(reward[0] if isinstance(reward, list) else reward, Reward, info)
                defaults["reward"] = first.query_reward()
            return sides | {"query": defaults | query}
        case {"query": {"frozen": True}} if "item" not in sides:
            raise invalid("nothing would be trained; add an item side", "query.frozen")
    return sides


def with_defaults(name: SideName, side: dict[str, Any], train: Mapping[str, Any], info: ValidationInfo) -> Any:
    """A side's keys as written, over the recipe's `train`, over the defaults of its policy."""
    defaults: Mapping[str, Any] = {}
    with suppress(PydanticCustomError):  # A plugin that cannot be found is reported under its own key.
        policy = plugin_class(side.get("policy", {}), Policy, info, DEFAULT_POLICY)
        generator = plugin_class(side.get("generator"), Generator, info)
        defaults = policy.side_defaults(name, generator)
        if (backend := info.data.get("backend")) and backend.requests_per_second():
            service = policy.service_defaults(name, generator)
            defaults = {**defaults, "train": {**defaults.get("train", {}), **service.get("train", {})}}
            side = side | {"policy": {**service.get("policy", {}), **as_options(side.get("policy", {}))}}
    side = {"train": {}, "warm_start": {}, **side}
    if isinstance(side["train"], dict):
        side["train"] = layer(layer(defaults.get("train", {}), train), side["train"])
    if isinstance(side["warm_start"], dict):
        side["warm_start"] = {**defaults.get("warm_start", {}), **side["warm_start"]}
    return side
