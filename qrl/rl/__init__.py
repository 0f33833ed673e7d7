"""Training on torch: one RL loop for any policy, and in `lm`, the language model that is the default policy.

Each name is imported when it is first used, because torch takes seconds to load and transformers takes more.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_EXPORTS = {
    "qrl.core.scores": ("Scores",),
    "qrl.rl.allocator": ("keep_freed_memory",),
    "qrl.rl.batches": ("batch_at",),
    "qrl.rl.checkpoints": ("Checkpoints",),
    "qrl.rl.hardware": ("Hardware", "choose_hardware", "release_memory"),
    "qrl.rl.health": ("Assessor",),
    "qrl.rl.lm.chat": ("Chat",),
    "qrl.rl.lm.cost": ("estimate",),
    "qrl.rl.lm.loading": ("require_whole",),
    "qrl.rl.lm.memory": ("Footprint", "fit_job"),
    "qrl.rl.lm.policy": ("TextRollouts",),
    "qrl.rl.lm.sampler": ("open_sampler",),
    "qrl.rl.lm.saving": ("merge_adapters", "save_model"),
    "qrl.rl.lm.sft": ("fine_tune",),
    "qrl.rl.lm.stage": ("TextScorer", "reinforce_lm"),
    "qrl.rl.lm.token_sampling": ("Completion",),
    "qrl.rl.loop": ("UNVALIDATED", "Stage", "reinforce"),
    "qrl.rl.objectives": ("group_advantages",),
    "qrl.rl.optimizer": ("Optimizer",),
    "qrl.rl.policy": ("Critic", "Policy", "Rollouts"),
    "qrl.rl.weight_files": ("reading", "saving"),
}

if TYPE_CHECKING:
    from qrl.core.scores import Scores as Scores
    from qrl.rl.allocator import keep_freed_memory as keep_freed_memory
    from qrl.rl.batches import batch_at as batch_at
    from qrl.rl.checkpoints import Checkpoints as Checkpoints
    from qrl.rl.hardware import Hardware as Hardware
    from qrl.rl.hardware import choose_hardware as choose_hardware
    from qrl.rl.hardware import release_memory as release_memory
    from qrl.rl.health import Assessor as Assessor
    from qrl.rl.lm.chat import Chat as Chat
    from qrl.rl.lm.cost import estimate as estimate
    from qrl.rl.lm.loading import require_whole as require_whole
    from qrl.rl.lm.memory import Footprint as Footprint
    from qrl.rl.lm.memory import fit_job as fit_job
    from qrl.rl.lm.policy import TextRollouts as TextRollouts
    from qrl.rl.lm.sampler import open_sampler as open_sampler
    from qrl.rl.lm.saving import merge_adapters as merge_adapters
    from qrl.rl.lm.saving import save_model as save_model
    from qrl.rl.lm.sft import fine_tune as fine_tune
    from qrl.rl.lm.stage import TextScorer as TextScorer
    from qrl.rl.lm.stage import reinforce_lm as reinforce_lm
    from qrl.rl.lm.token_sampling import Completion as Completion
    from qrl.rl.loop import UNVALIDATED as UNVALIDATED
    from qrl.rl.loop import Stage as Stage
    from qrl.rl.loop import reinforce as reinforce
    from qrl.rl.objectives import group_advantages as group_advantages
    from qrl.rl.optimizer import Optimizer as Optimizer
    from qrl.rl.policy import Critic as Critic
    from qrl.rl.policy import Policy as Policy
    from qrl.rl.policy import Rollouts as Rollouts
    from qrl.rl.weight_files import reading as reading
    from qrl.rl.weight_files import saving as saving
else:
    __all__ = [name for names in _EXPORTS.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'qrl.rl' has no attribute '{name}'")
