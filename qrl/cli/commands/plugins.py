from collections.abc import Iterable, Mapping
from typing import Any

from pydantic.json_schema import models_json_schema

from qrl.cli.commands.common import answer
from qrl.cli.display import say, table, warn
from qrl.core.errors import UserError, suggest
from qrl.hooks.base import Plugin
from qrl.hooks.registry import KINDS, Registry
from qrl.recipe.loading import shipped_recipes
from qrl.recipe.schema import Recipe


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
            kind: {key: _summary(each) for key, each in named.items()} for kind, named in registry.plugins.items()
        }
        answer(listing, as_json, _show_all)
    elif chosen := [plugin for plugin in everything if plugin.name == name]:
        answer({plugin.kind: plugin.model_json_schema() for plugin in chosen}, as_json, lambda _: _show_options(chosen))
    else:
        raise UserError(f"no plugin is called '{name}'; {suggest(name, {plugin.name for plugin in everything})}")


def recipe_schema(installed: list[type[Plugin]]) -> dict[str, Any]:
    """A recipe's JSON Schema, in which each kind of plugin stands for the installed ones."""
    models: list[Any] = [Recipe, *installed, *KINDS]
    references, document = models_json_schema([(model, "validation") for model in models])
    definitions = document["$defs"]

    def definition(model: Any) -> Any:
        return definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]

    def also(holder: dict[str, Any], key: str, other: dict[str, Any]) -> None:
        holder[key] = {"anyOf": [holder[key], other], "description": holder[key].get("description", "")}

    for plugin in installed:
        definition(plugin).setdefault("properties", {})["type"] = {"const": plugin.name}
        definition(plugin).pop("required", None)  # An override may supply it.
    for base in KINDS:
        own = [plugin for plugin in installed if plugin.kind == base.kind]
        local = {"type": "string", "pattern": r"\.py:\w+$"}
        definition(base).clear()
        definition(base)["anyOf"] = [
            {"enum": [plugin.name for plugin in own]},
            *(references[plugin, "validation"] for plugin in own),
            local,
            {"type": "object", "properties": {"type": local}, "required": ["type"]},
        ]
    for each in definitions.values():
        for key in {"reward", "observers", "corpus"} & each.get("properties", {}).keys():
            if "items" in each["properties"][key]:
                also(each["properties"], key, each["properties"][key]["items"])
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
                    each.alias or name,
                    "required" if each.is_required() else str(each.get_default(call_default_factory=True)),
                    each.description or "",
                ]
                for name, each in plugin.model_fields.items()
            ),
        )
