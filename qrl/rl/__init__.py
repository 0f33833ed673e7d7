"""Training and sampling on torch. Importing this package loads torch and transformers."""

from qrl.rl.hardware import Hardware, choose_hardware
from qrl.rl.health import Health, describe
from qrl.rl.learner import Rollout
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.cost import estimate
from qrl.rl.lm.network import merge_adapters, save_model
from qrl.rl.lm.sampler import open_sampler
from qrl.rl.lm.sft import fine_tune
from qrl.rl.lm.token_sampling import Completion
from qrl.rl.loop import reinforce
from qrl.rl.objectives import group_advantages

__all__ = [
    "Chat",
    "Completion",
    "Hardware",
    "Health",
    "Rollout",
    "choose_hardware",
    "describe",
    "estimate",
    "fine_tune",
    "group_advantages",
    "merge_adapters",
    "open_sampler",
    "reinforce",
    "save_model",
]
