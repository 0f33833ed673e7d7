"""Training and sampling on torch. Importing this package loads torch and transformers."""

from qrl.rl.cost import estimate
from qrl.rl.hardware import Hardware, choose_hardware
from qrl.rl.loop import reinforce
from qrl.rl.sampler import open_sampler
from qrl.rl.sft import fine_tune

__all__ = ["Hardware", "choose_hardware", "estimate", "fine_tune", "open_sampler", "reinforce"]
