"""What the observers on optional libraries share."""

from importlib.util import find_spec
from typing import Self

from pydantic import ValidationInfo, model_validator

from qrl.api import Event, Observer


class OptionalObserver(Observer):
    """Its name is also that of its library, and of the extra that installs it."""

    @model_validator(mode="after")
    def _installed(self, info: ValidationInfo) -> Self:
        if (info.context or {}).get("check_paths", True) and find_spec(self.name) is None:
            raise ValueError(f"{self.name} is not installed: pip install {self.name}")
        return self


def series(event: Event) -> tuple[str, int]:
    """The curve that an event belongs to, and its place on it."""
    return (f"{event.stage}-{event.side}-{event.phase}", event.step) if event.side else ("stages", event.stage)
