"""Built-in policies."""

from qrl.api import Policy, hookimpl
from qrl_plugins.policies.lm import LanguageModel


@hookimpl
def qrl_policies() -> list[type[Policy]]:
    return [LanguageModel]
