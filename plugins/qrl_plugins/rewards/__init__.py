"""Built-in rewards."""

from qrl.api import Reward, hookimpl
from qrl_plugins.rewards.clean_keywords import CleanKeywords
from qrl_plugins.rewards.f1 import F1
from qrl_plugins.rewards.marginal_f1 import MarginalF1
from qrl_plugins.rewards.marginal_ndcg import MarginalNdcg
from qrl_plugins.rewards.ndcg import Ndcg
from qrl_plugins.rewards.screening import Screening
from qrl_plugins.rewards.tiered_rank import TieredRank
from qrl_plugins.rewards.tiered_recall import TieredRecall
from qrl_plugins.rewards.transposed_f1 import TransposedF1
from qrl_plugins.rewards.workload import Workload


@hookimpl
def qrl_rewards() -> list[type[Reward]]:
    return [
        TieredRecall,
        TieredRank,
        Screening,
        Workload,
        Ndcg,
        F1,
        MarginalF1,
        MarginalNdcg,
        TransposedF1,
        CleanKeywords,
    ]
