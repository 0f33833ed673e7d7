"""Refusing a recipe whose plugins do not fit together, and naming those that would."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qrl.core.errors import suggest
from qrl.core.options import invalid
from qrl.core.terms import WeightedTerms
from qrl.core.types import SideName
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.registry import Registry

_QUERY_LANGUAGE = "_query_language"


def check_pairing(
    registry: Registry, backend: Backend, side: SideName, generator: Generator, parts: Mapping[str, Sequence[Plugin]]
) -> None:
    """`parts` holds the side's other plugins, by their key in the recipe."""

    def require(key: str, plugin: Plugin, fits: Callable[[Any], bool], problem: str) -> None:
        if not fits(plugin):
            fitting = [name for name, other in registry.plugins[plugin.kind].items() if fits(other)]
            raise invalid(f"{problem}; {suggest(plugin.name, fitting)}", key)

    def read_as(language: str, plugin: Any) -> str:
        """A plugin that only reads rewrites may take them as those of a wider language."""
        wider = getattr(registry.plugins[Language.kind].get(language), "subset_of", None)
        return (
            wider if wider and plugin.kind in ("backend", "reward") and language not in plugin.languages else language
        )

    def suits_side(part: Any) -> bool:
        on_side = side in getattr(part, "sides", (side,))
        return on_side and (part.languages is None or read_as(generator.language, part) in part.languages)

    problem = f"'{backend.name}' cannot use the rewrites of sides.{side}"
    require("backend", backend, lambda other: side in other.sides, problem)
    if side == "item" and (languages := backend.item_languages):
        problem = f"the backend '{backend.name}' cannot give items what '{generator.name}' writes"
        require("sides.item.generator", generator, lambda other: other.language in languages, problem)
    problem = f"the backend '{backend.name}' cannot search what '{generator.name}' writes"
    require(
        f"sides.{side}.generator",
        generator,
        lambda other: _searches(backend, read_as(other.language, backend)),
        problem,
    )
    for key, plugins in parts.items():
        for part in plugins:
            problem = f"'{part.name}' does not suit the {side} side with the generator '{generator.name}'"
            require(f"sides.{side}.{key}", part, suits_side, problem)
    if side == "query":
        vars(backend)[_QUERY_LANGUAGE] = read_as(generator.language, backend)


def query_language(backend: Backend) -> str | None:
    """The language of the queries in the recipe that `backend` is part of."""
    return vars(backend).get(_QUERY_LANGUAGE)


def _searches(backend: Backend, language: str) -> bool:
    """A backend that reads free text can search weighted terms too, by their words alone."""
    return language in backend.languages or (language == WeightedTerms.LANGUAGE and "text" in backend.languages)
