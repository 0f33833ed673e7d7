"""Turning `NAME` or `{type: NAME, …options}` in a recipe into a plugin."""

from typing import Any

from pydantic import BeforeValidator, ValidationInfo

from qrl.core.options import existing, invalid
from qrl.hooks.base import Plugin
from qrl.hooks.local import load_reference
from qrl.hooks.registry import Registry


def registry_of(info: ValidationInfo) -> Registry:
    assert info.context is not None
    registry: Registry = info.context["registry"]
    return registry


def as_options(choice: Any) -> dict[str, Any]:
    """A new `{type: NAME, …options}`, for which `NAME` alone is short."""
    return dict(choice) if isinstance(choice, dict) else {"type": choice}


def plugin_class[Kind: Plugin](
    choice: Any, base: type[Kind], info: ValidationInfo, default: str | None = None
) -> type[Kind]:
    """The installed plugin, or the one in a local file, that a recipe names."""
    registry = registry_of(info)
    installed = registry.plugins[base.kind]
    name = as_options(choice).get("type", default)
    if name is None:
        raise invalid(f"name a {base.kind}; choose from {', '.join(sorted(installed))}", "type")
    if callable(name) or isinstance(name, Plugin):
        raise invalid(f"a run must be able to load its {base.kind} again, so save it in a file and name FILE.py:NAME")
    if isinstance(name, str) and ".py:" in name:
        file, _, attribute = name.rpartition(":")
        found = load_reference(existing(type(name)(file), info), attribute, base)
    elif clash := registry.clashes.get((base.kind, str(name))):
        raise invalid(clash)
    elif isinstance(name, str) and name in installed:
        found = installed[name]
    else:
        raise invalid(f"unknown {base.kind} '{name}'; {registry.hint(base.kind, str(name))}")
    assert issubclass(found, base)
    return found


def build[Kind: Plugin](choice: Any, base: type[Kind], info: ValidationInfo, default: str | None = None) -> Kind:
    options = {key: value for key, value in as_options(choice).items() if key != "type"}
    return plugin_class(choice, base, info, default).model_validate(options, context=info.context)


def chosen(base: type[Plugin], default: str | None = None) -> BeforeValidator:
    """The validator of a recipe key that holds one plugin."""
    return BeforeValidator(lambda choice, info: build(choice, base, info, default))


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


ONE_OR_MORE = BeforeValidator(_as_list)
"""Lets a recipe write one value where a list is expected."""
