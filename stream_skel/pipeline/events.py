"""The events that readings bring about, each with its sentence."""

from typing import Any

from stream_skel.model.records import Change, Label
from stream_skel.pipeline.records import Event, EventKind, Position

_APART = 3  # features named for a proposal

_CHANGES = {
    "proposed": "new class {name!r} proposed from {size} readings",
    "labelled": "labels made proposal {name!r} the class {into!r}",
    "expired": "proposal {name!r} gave way to a newer one",
    "added": "a label added the class {name!r}",
}


def event(
    kind: EventKind, source: str | None, label: Label | None, text: str, **fields: Any
) -> Event:
    return Event(kind, source, label, text if source is None else f"{source}: {text}", **fields)


def _readings_of(label: Label | None) -> str:
    return "unknown readings" if label is None else f"class {label!r}"


def opened(
    source: str | None, label: Label | None, id: str, at: Position, blame: dict[str, float]
) -> Event:
    text = f"alert opened for {_readings_of(label)}"
    if blame:
        text += "; to blame: " + ", ".join(f"{name} {share:.0%}" for name, share in blame.items())
    return event("opened", source, label, text, id=id, at=at, features=blame)


def resolved(
    source: str | None,
    label: Label | None,
    id: str | None,
    at: Position | None,
    blame: dict[str, float],
    opened_at: Position | None,
    readings: int,
) -> Event:
    text = f"alert for {_readings_of(label)} resolved after {readings:,} readings"
    fields = {"id": id, "at": at, "opened_at": opened_at, "readings": readings, "features": blame}
    return event("resolved", source, label, text, **fields)


def changed(source: str | None, change: Change, at: Position) -> Event:
    text = _CHANGES[change.kind].format(**change._asdict())
    apart = {str(name): round(sd, 2) for name, sd in list((change.apart or {}).items())[:_APART]}
    if apart:
        text += f"; against {change.nearest!r}: "
        text += ", ".join(f"{name} {sd:+.3g} sd" for name, sd in apart.items())
    return event(
        change.kind, source, change.name, text, at=at, into=change.into,
        nearest=change.nearest, readings=change.size or None, features=apart or None,
    )  # fmt: skip
