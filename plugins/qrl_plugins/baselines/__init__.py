"""Built-in baselines."""

from qrl.api import Baseline, hookimpl
from qrl_plugins.baselines.bm25 import Bm25, LearnedRanker, TunedBm25
from qrl_plugins.baselines.rare_words import RareWords


@hookimpl
def qrl_baselines() -> list[type[Baseline]]:
    return [Bm25, TunedBm25, LearnedRanker, RareWords]
