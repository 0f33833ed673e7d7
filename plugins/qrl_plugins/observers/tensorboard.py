"""The observer for TensorBoard."""

from collections.abc import Callable
from pathlib import Path

from qrl.api import Event, Observer
from qrl_plugins.observers.series import series


class TensorBoard(Observer):
    """Writes each step's metrics to `RUN/tensorboard`."""

    name = "tensorboard"
    requires = {"tensorboard": "tensorboard"}

    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        from torch.utils.tensorboard import SummaryWriter

        writer = SummaryWriter(run / "tensorboard")
        on_exit(writer.close)

        def observe(event: Event) -> None:
            curve, step = series(event)
            for name, value in event.metrics.items():
                writer.add_scalar(f"{curve}/{name}", value, step)

        return observe
