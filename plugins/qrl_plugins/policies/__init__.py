"""Built-in policies."""

from qrl.api import Policy, hookimpl
from qrl_plugins.policies.lm import LanguageModel
from qrl_plugins.policies.selector.policy import Selector


@hookimpl
def qrl_policies() -> list[type[Policy]]:
    return [LanguageModel, Selector]
