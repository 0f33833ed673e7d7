"""Built-in generators."""

from qrl.api import Generator, hookimpl
from qrl_plugins.generators.blocks import Blocks
from qrl_plugins.generators.boolean import Boolean
from qrl_plugins.generators.keywords import Keywords
from qrl_plugins.generators.terms import Terms
from qrl_plugins.generators.text import Text


@hookimpl
def qrl_generators() -> list[type[Generator]]:
    return [Boolean, Blocks, Text, Keywords, Terms]
