"""Checking what a module offers as a plugin, and loading `FILE.py:NAME` without an installed package."""

import inspect
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from qrl.core.errors import suggest
from qrl.core.options import invalid
from qrl.hooks.base import Plugin
from qrl.hooks.functions import function_reward, function_suggester
from qrl.hooks.reward import Reward
from qrl.hooks.suggester import Suggester
from qrl.io.hashing import file_digest

_FROM_FUNCTION = {Reward.kind: function_reward, Suggester.kind: function_suggester}


def as_plugin(offered: Any, base: type[Plugin]) -> type[Plugin]:
    """The plugin class for what a hook or a file offers. Raises TypeError if it is not a complete plugin."""
    if inspect.isfunction(offered) and base.kind in _FROM_FUNCTION:
        return _FROM_FUNCTION[base.kind](offered)
    if not (isinstance(offered, type) and issubclass(offered, base)):
        raise TypeError(f"{offered!r} is no subclass of qrl.api.{base.__name__}")
    if not hasattr(offered, "name"):
        raise TypeError(f"{offered.__name__} has no name")
    if inspect.isabstract(offered):
        raise TypeError(f"{offered.__name__} lacks {', '.join(sorted(offered.__abstractmethods__))}")
    return offered


def load_reference(path: Path, name: str, base: type[Plugin]) -> type[Plugin]:
    """The class or function `name` of a Python file. The file is run once for as long as it stays the same."""
    try:
        key = f"qrl_local_{file_digest(path)}"
        if key not in sys.modules:
            spec = spec_from_file_location(key, path)
            assert spec is not None
            sys.modules[key] = module = module_from_spec(spec)
            try:
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except BaseException:
                del sys.modules[key]
                raise
        defined = {
            own: value for own, value in vars(sys.modules[key]).items() if getattr(value, "__module__", "") == key
        }
        plugin = as_plugin(defined[name], base) if name in defined else None
    except Exception as error:
        raise invalid(f"{path} failed to load: {type(error).__name__}: {error}") from error
    if plugin is None:
        raise invalid(f"{path} defines no '{name}'; {suggest(name, defined)}")
    plugin.reference = f"{path}:{name}"
    return plugin
