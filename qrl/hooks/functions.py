"""A plain function as a reward or a suggester. Its first parameter is the input, and the others are its options."""

import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from pydantic import Field, PositiveInt, create_model

from qrl.core.errors import Outage
from qrl.core.jobs import RewardContext
from qrl.core.types import Candidate, RewardFn, Sample, Suggest, Unscorable
from qrl.hooks.base import Plugin
from qrl.hooks.reward import Reward
from qrl.hooks.suggester import Suggester, SuggesterContext


def function_reward(function: Callable[..., Any]) -> type[Plugin]:
    """Wrap a function of one `Sample`."""

    class FunctionReward(Reward):
        name = function.__name__
        sides = ("query", "item")

        threads: PositiveInt = 1
        """How many samples are scored at once, for a function that waits on a service."""

        def needs_judgments(self) -> bool:
            return False

        def prepare(self, stage: RewardContext) -> RewardFn:
            bound = _bind(function, self)

            def score(sample: Sample) -> Any:
                try:
                    return bound(sample)
                except Outage as error:
                    return Unscorable(str(error))

            def score_all(samples: Sequence[Sample]) -> list[Any]:
                with ThreadPoolExecutor(self.threads) as pool:
                    return list((pool.map if self.threads > 1 else map)(score, samples))

            return score_all

    return _with_options(FunctionReward, function)


def function_suggester(function: Callable[..., Any]) -> type[Plugin]:
    """Wrap a function of one `Record` that returns or yields texts or `Candidate`s."""

    class FunctionSuggester(Suggester):
        name = function.__name__

        def open(self, context: SuggesterContext) -> Suggest:
            bound = _bind(function, self)
            return lambda records: [
                [Candidate(found) if isinstance(found, str) else found for found in bound(record)] for record in records
            ]

    return _with_options(FunctionSuggester, function)


def _options(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function, eval_str=True).parameters.values())[1:]


def _bind(function: Callable[..., Any], plugin: Plugin) -> Callable[[Any], Any]:
    return partial(function, **{option.name: getattr(plugin, option.name) for option in _options(function)})


def _with_options(base: type[Plugin], function: Callable[..., Any]) -> type[Plugin]:
    fields: dict[str, Any] = {
        option.name: (
            Any if option.annotation is option.empty else option.annotation,
            Field() if option.default is option.empty else option.default,
        )
        for option in _options(function)
    }
    plugin: type[Plugin] = create_model(
        function.__name__, __base__=base, __module__=function.__module__, __doc__=function.__doc__, **fields
    )
    return plugin
