"""Where an event goes in a chart."""

from qrl.api import Event


def series(event: Event) -> tuple[str, int]:
    """The curve that an event belongs to, and its place on it."""
    return (f"{event.stage}-{event.side}-{event.phase}", event.step) if event.side else ("stages", event.stage)
