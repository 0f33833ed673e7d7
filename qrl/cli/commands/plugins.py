"""`qrl plugins` lists the installed plugins, their options, or the JSON Schema of a recipe."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BeforeValidator
from pydantic.json_schema import models_json_schema

from qrl.cli.commands.common import answer
from qrl.core.errors import UserError, suggest
from qrl.display.results import say, table, warn
from qrl.hooks.base import Plugin
from qrl.hooks.registry import KINDS, Registry
from qrl.recipe.loading import shipped_recipes
from qrl.recipe.schema import Recipe
from qrl.recipe.side import Side


def plugins(name: str | None, schema: bool, as_json: bool) -> None:
    registry = Registry()
    for entry, cause in registry.broken.items():
        warn(f"{entry} failed to load: {cause}")
    for clash in registry.clashes.values():
        warn(clash)
    everything = [plugin for named in registry.plugins.values() for plugin in named.values()]
    if schema:
        answer(recipe_schema(everything), True, print)
    elif name is None:
        listing = {
            kind: {key: _summary(plugin) for key, plugin in named.items()} for kind, named in registry.plugins.items()
        }
        answer(listing, as_json, _show_all)
    elif chosen := [plugin for plugin in everything if plugin.name == name]:
        answer({plugin.kind: plugin.model_json_schema() for plugin in chosen}, as_json, lambda _: _show_options(chosen))
    else:
        raise UserError(f"no plugin is called '{name}'; {suggest(name, {plugin.name for plugin in everything})}")


def recipe_schema(installed: list[type[Plugin]]) -> dict[str, Any]:
    """A recipe's JSON Schema, in which each kind of plugin stands for the installed ones."""
    models: list[Any] = [Recipe, Side, *installed, *KINDS.values()]
    references, document = models_json_schema([(model, "validation") for model in models])
    definitions = document["$defs"]

    def definition(model: Any) -> Any:
        return definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]

    def allow_also(holder: dict[str, Any], key: str, other: dict[str, Any]) -> None:
        holder[key] = {"anyOf": [holder[key], other], "description": holder[key].get("description", "")}

    for plugin in installed:
        definition(plugin).setdefault("properties", {})["type"] = {"const": plugin.name}
        definition(plugin).pop("required", None)  # An override may supply it.
    # A frozen query side needs no other key.
    definition(Side)["anyOf"] = [{"required": definition(Side).pop("required")}, {"required": ["frozen"]}]
    for base in KINDS.values():
        own = [plugin for plugin in installed if plugin.kind == base.kind]
        local = {"type": "string", "pattern": r"\.py:\w+$"}
        definition(base).clear()
        definition(base)["anyOf"] = [
            {"enum": [plugin.name for plugin in own]},
            *(references[plugin, "validation"] for plugin in own),
            local,
            {"type": "object", "properties": {"type": local}, "required": ["type"]},
        ]
    for model in models:
        for name, field in model.model_fields.items():
            properties, key = definition(model).get("properties", {}), field.alias or name
            # A validator that runs before a list's own lets a recipe write one entry in place of the list.
            if key in properties and any(isinstance(step, BeforeValidator) for step in field.metadata):
                choices = properties[key].get("anyOf", [properties[key]])
                for entry in [choice["items"] for choice in choices if "items" in choice]:
                    allow_also(properties, key, entry)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **definition(Recipe), "$defs": definitions}


def _summary(plugin: type[Plugin]) -> str:
    return (plugin.__doc__ or "").strip().partition("\n")[0]


def _show_all(listing: Mapping[str, Mapping[str, str]]) -> None:
    table(["kind", "name", ""], ([kind, name, text] for kind, named in listing.items() for name, text in named.items()))
    say(f"Shipped recipes: {', '.join(shipped_recipes())}")


def _show_options(chosen: Iterable[type[Plugin]]) -> None:
    for plugin in chosen:
        say(f"{plugin.kind} {plugin.name}: {_summary(plugin)}")
        table(
            ["option", "default", ""],
            (
                [
                    field.alias or name,
                    "required" if field.is_required() else str(field.get_default(call_default_factory=True)),
                    field.description or "",
                ]
                for name, field in plugin.model_fields.items()
            ),
        )
