"""The observer for Weights & Biases."""

from collections.abc import Callable
from pathlib import Path

from qrl.api import Event, Observer, UserError, digest
from qrl_plugins.observers.series import series


class WeightsAndBiases(Observer):
    """Sends each step's metrics, and no text, to Weights & Biases."""

    name = "wandb"
    requires = {"wandb": "wandb"}

    project: str = "qrl"
    """The project that the run is listed under."""
    offline: bool = False
    """Only write to `RUN/wandb`, for `wandb sync` to send later."""

    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        import wandb

        try:
            tracked = wandb.init(
                project=self.project,
                name=run.resolve().name,
                group=digest([str(run.resolve())])[:8],
                dir=run,
                mode="offline" if self.offline else None,
                settings=wandb.Settings(console="off"),
            )
        except wandb.Error as error:
            raise UserError(f"observers: wandb cannot start: {error}") from error
        on_exit(tracked.finish)
        defined = set()

        def observe(event: Event) -> None:
            if not event.metrics:
                return
            curve, step = series(event)
            if curve not in defined:
                defined.add(curve)
                tracked.define_metric(f"{curve}/*", step_metric=f"{curve}/step")
            tracked.log({f"{curve}/{name}": value for name, value in {**event.metrics, "step": step}.items()})

        return observe
