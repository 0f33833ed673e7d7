"""The plugins that take results out of a run."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path

from qrl.core.jobs import ExportJob
from qrl.core.types import (
    Event,
)
from qrl.hooks.base import Plugin


class Exporter(Plugin):
    """Writes a run's rewrites as files for a search engine."""

    kind = "exporter"

    @abstractmethod
    def export(self, job: ExportJob) -> None: ...


class Observer(Plugin):
    """Receives a run's progress events, for example to log them."""

    kind = "observer"

    @abstractmethod
    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        """Return the function that receives each event. Functions passed to `on_exit` are called when the run stops."""
