"""Built-in baselines."""

from qrl.api import Baseline, hookimpl
from qrl_plugins.baselines.bm25 import Bm25, LearnedRanker, TunedBm25
from qrl_plugins.baselines.dense import Dense, Hybrid
from qrl_plugins.baselines.query_field import QueryField
from qrl_plugins.baselines.rare_words import RareWords
from qrl_plugins.baselines.rm3 import Rm3
from qrl_plugins.baselines.spelling import SpellingFix


@hookimpl
def qrl_baselines() -> list[type[Baseline]]:
    return [Bm25, TunedBm25, LearnedRanker, RareWords, Rm3, SpellingFix, QueryField, Dense, Hybrid]
