"""An alert's events, each with its sentence."""

import math
from typing import Any

from stream_skel.model.records import Label
from stream_skel.pipeline import events
from stream_skel.pipeline.alerts.records import Alert, Blame
from stream_skel.pipeline.records import Event, EventKind
from stream_skel.pipeline.stage import Answer

_SPOKEN = 3  # sensors in a sentence
_ANSWERS = {"normal": "marked normal", "fault": "named {name!r}", "close": "closed"}


def _digits(actual: float, expected: float) -> int:
    """Enough to tell the two apart."""
    if actual == expected or expected == 0:
        return 4
    return min(max(4, 3 + round(math.log10(abs(expected) / abs(actual - expected) or 1))), 15)


def describe(blame: Blame) -> str:
    """Such as "pressure is 31.2, expected 41.05 (level)"."""
    if blame.word is not None:
        return f"{blame.name} is {blame.word!r} ({blame.trouble})"
    if blame.actual is None:
        return f"{blame.name} ({blame.trouble})"
    if blame.expected is None:
        return f"{blame.name} is {blame.actual:.6g} ({blame.trouble})"
    digits = _digits(blame.actual, blame.expected)
    actual, expected = (f"{value:.{digits}g}" for value in (blame.actual, blame.expected))
    return f"{blame.name} is {actual}, expected {expected} ({blame.trouble})"


def _class(label: Label | None) -> str:
    return "unknown readings" if label is None else f"class {label!r}"


def _event(kind: EventKind, alert: Alert, text: str, **fields: Any) -> Event:
    blamed = {"features": alert.features, "sensors": alert.sensors}
    return events.event(kind, alert.source, alert.label, text, id=alert.id, **blamed, **fields)


def opened(alert: Alert) -> Event:
    text = f"alert opened for {_class(alert.label)}"
    if alert.sender is not None:
        text += f", mostly from {alert.sender}"
    if alert.sensors:
        text += "; to blame: " + "; ".join(map(describe, alert.sensors[:_SPOKEN]))
        if all(sensor.trouble == "rate" for sensor in alert.sensors):
            text += "; such readings come far more often than usual"
    return _event("opened", alert, text)


def named(alert: Alert, name: Label | None) -> Event:
    looks = "no longer looks like a named fault" if name is None else f"looks like {name!r}"
    return _event("named", alert, f"alert {alert.id} {looks}")


def resolved(alert: Alert, why: str | None = None) -> Event:
    text = f"alert for {_class(alert.label)} resolved after {alert.readings:,} readings"
    text += "" if why is None else f": {why}"
    return _event("resolved", alert, text, opened_at=alert.opened.at, readings=alert.readings)


def answer_in_words(answer: Answer) -> str:
    return _ANSWERS[answer.kind].format(name=answer.name)


def answered(alert: Alert, answer: Answer) -> Event:
    text = f"alert {alert.id} {answer_in_words(answer)}"
    return _event("answered", alert, text, answer=answer.kind)


def undone(alert: Alert, answer: Answer) -> Event:
    text = f"alert {alert.id} is no longer {answer_in_words(answer)}"
    return _event("undone", alert, text, answer=answer.kind)
