"""Built-in suggesters."""

from qrl.api import Suggester, hookimpl
from qrl_plugins.suggesters.clauses import Clauses
from qrl_plugins.suggesters.index_keywords import IndexKeywords


@hookimpl
def qrl_suggesters() -> list[type[Suggester]]:
    return [Clauses, IndexKeywords]
