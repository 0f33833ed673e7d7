"""Plugins without ceremony: a function as a reward, and `FILE.py:NAME` in place of an installed package."""

import inspect
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt, create_model

from qrl.core.errors import Outage, suggest
from qrl.core.jobs import RewardContext
from qrl.core.options import invalid
from qrl.core.types import RewardFn, Sample, Unscorable
from qrl.hooks.base import Plugin
from qrl.hooks.reward import Reward
from qrl.io.hashing import file_digest


def as_plugin(offered: Any, base: type[Plugin]) -> type[Plugin]:
    if base is Reward and inspect.isfunction(offered):
        return _function_reward(offered)
    if not (isinstance(offered, type) and issubclass(offered, base)):
        raise TypeError(f"{offered!r} is no subclass of qrl.api.{base.__name__}")
    if not hasattr(offered, "name"):
        raise TypeError(f"{offered.__name__} has no name")
    if inspect.isabstract(offered):
        raise TypeError(f"{offered.__name__} lacks {', '.join(sorted(offered.__abstractmethods__))}")
    return offered


def _function_reward(function: Callable[..., Any]) -> type[Reward]:
    """Its first parameter is a sample, and the others are its options."""
    _, *parameters = inspect.signature(function, eval_str=True).parameters.values()

    class FunctionReward(Reward):
        name = function.__name__
        sides = ("query", "item")

        threads: PositiveInt = 1
        """Samples graded at once, for a function that waits on a service."""

        def needs_judgments(self) -> bool:
            return False

        def prepare(self, stage: RewardContext) -> RewardFn:
            options = {each.name: getattr(self, each.name) for each in parameters}

            def grade(sample: Sample) -> Any:
                try:
                    return function(sample, **options)
                except Outage as error:
                    return Unscorable(str(error))

            def grade_all(samples: Any) -> list[Any]:
                with ThreadPoolExecutor(self.threads) as pool:
                    return list((pool.map if self.threads > 1 else map)(grade, samples))

            return grade_all

    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            Field() if each.default is each.empty else each.default,
        )
        for each in parameters
    }
    made: type[Reward] = create_model(
        function.__name__, __base__=FunctionReward, __module__=function.__module__, __doc__=function.__doc__, **fields
    )
    return made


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
