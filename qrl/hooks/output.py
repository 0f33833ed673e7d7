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
    """Writes a run's keywords as a search engine's files."""

    kind = "exporter"

    @abstractmethod
    def export(self, job: ExportJob) -> None: ...


class Observer(Plugin):
    """Follows a run."""

    kind = "observer"

    @abstractmethod
    def open(self, run: Path, on_exit: Callable[[Callable[[], object]], object]) -> Callable[[Event], None]:
        """Return what receives each event. Functions passed to `on_exit` are called when the run stops."""
