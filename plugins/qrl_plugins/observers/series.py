"""The naming of the curves that observers plot."""

from qrl.api import Event


def series(event: Event) -> tuple[str, int]:
    """Return the name of the curve that an event's metrics belong to, and their step on it."""
    return (f"{event.stage}-{event.side}-{event.phase}", event.step) if event.side else ("stages", event.stage)
