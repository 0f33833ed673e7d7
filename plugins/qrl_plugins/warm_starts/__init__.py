"""Built-in warm starts."""

from qrl.api import WarmStart, hookimpl
from qrl_plugins.warm_starts.frequent import Frequent
from qrl_plugins.warm_starts.none import NoWarmStart
from qrl_plugins.warm_starts.rule import Rule
from qrl_plugins.warm_starts.sampled import Sampled
from qrl_plugins.warm_starts.searched import Searched
from qrl_plugins.warm_starts.template import Template


@hookimpl
def qrl_warm_starts() -> list[type[WarmStart]]:
    return [NoWarmStart, Template, Sampled, Frequent, Searched, Rule]
