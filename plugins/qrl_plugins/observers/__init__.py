"""Built-in observers."""

from qrl.api import Observer, hookimpl
from qrl_plugins.observers.tensorboard import TensorBoard
from qrl_plugins.observers.wandb import WeightsAndBiases


@hookimpl
def qrl_observers() -> list[type[Observer]]:
    return [TensorBoard, WeightsAndBiases]
