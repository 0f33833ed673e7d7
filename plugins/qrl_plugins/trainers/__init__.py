"""Built-in trainers."""

from qrl.api import Trainer, hookimpl
from qrl_plugins.trainers.torch import TorchTrainer
from qrl_plugins.trainers.verl.trainer import Verl


@hookimpl
def qrl_trainers() -> list[type[Trainer]]:
    return [TorchTrainer, Verl]
