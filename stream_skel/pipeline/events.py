"""Making an event, with its sentence."""

from typing import Any

from stream_skel.model.records import Label
from stream_skel.pipeline.records import Event, EventKind


def event(
    kind: EventKind, source: str | None, label: Label | None, text: str, **fields: Any
) -> Event:
    return Event(kind, source, label, text if source is None else f"{source}: {text}", **fields)
