"""An alert's events, each with its sentence."""

import math
from typing import Any

from stream_skel.model.records import Label
from stream_skel.pipeline import events
from stream_skel.pipeline.alerts.records import Alert, Blame, Figure
from stream_skel.pipeline.records import Event, EventKind
from stream_skel.pipeline.stage import Answer

_SPOKEN = 3  # sensors in a sentence
ANSWERS = {"normal": "marked normal", "fault": "named {name!r}", "close": "closed"}


def _digits(actual: float, expected: float) -> int:
    """Enough to tell the two apart."""
    if actual == expected or expected == 0:
        return 4
    return min(max(4, 3 + round(math.log10(abs(expected) / abs(actual - expected) or 1))), 15)


def _value(value: float, blame: Blame, digits: int = 4) -> str:
    return f"{value:.{digits}g}" + ("" if blame.unit is None else f" {blame.unit}")


def figure_in_words(figure: Figure, blame: Blame) -> str:
    actual, usual = figure.actual, figure.usual
    if figure.kind == "noise":
        return f"moves by {_value(actual, blame, 2)} a reading, usually {usual:.2g}"
    if figure.kind == "length":
        return f"has stayed there for {actual:,.0f} readings, usually at most {usual:,.0f}"
    if figure.kind == "rate":
        return f"is strange in {actual:.0%} of the readings, usually {usual:.0%}"
    return f"is {_value(abs(actual), blame, 2)} too {'high' if actual > 0 else 'low'} on average"


def what_is_out(blame: Blame) -> str:
    """Such as "is 31.2 bar, expected 41.05"; empty where it has sent nothing."""
    figure = blame.figure and figure_in_words(blame.figure, blame)
    if blame.word is not None:
        return f"is {blame.word!r}"
    if blame.actual is None:
        return figure or ""
    if blame.limit is not None:
        digits = _digits(blame.actual, blame.limit)
        return f"is {_value(blame.actual, blame, digits)}, with a limit of {blame.limit:.{digits}g}"
    if blame.expected is None:
        return f"is {_value(blame.actual, blame, 6)}"
    if figure and blame.trouble != "rate":
        return f"is {_value(blame.actual, blame)} and {figure}"
    digits = _digits(blame.actual, blame.expected)
    return f"is {_value(blame.actual, blame, digits)}, expected {blame.expected:.{digits}g}"


def what_is_ahead(blame: Blame) -> str:
    """Such as "will reach its limit of 95 at about ..."; empty where nothing is foreseen."""
    if (ahead := blame.forecast) is None:
        return ""
    moments = ahead.likeliest, ahead.earliest, ahead.latest
    likeliest, earliest, latest = (
        f"reading {each.reading:,}" if each.time is None else f"{each.time[:16]}Z"
        for each in moments
    )
    goal = "reach its limit of" if ahead.is_hard_limit else "be critical near"
    return f"will {goal} {_value(ahead.value, blame)} at about {likeliest} ({earliest} to {latest})"


def describe(blame: Blame) -> str:
    """Such as "pressure is 31.2 bar, expected 41.05 (level)"."""
    now = " ".join(filter(None, [blame.name, what_is_out(blame), f"({blame.trouble})"]))
    return ", and ".join(filter(None, [now, what_is_ahead(blame)]))


def _subject(alert: Alert) -> str:
    if alert.label is not None:
        return f"class {alert.label!r}"
    return "unknown readings" if alert.account is None else "its behaviour"


def _event(kind: EventKind, alert: Alert, text: str, **fields: Any) -> Event:
    blamed = {"features": alert.features, "sensors": alert.sensors}
    own = {"id": alert.id, "severity": alert.severity, "incident": alert.incident}
    fields |= {"account": alert.account, "fault": alert.fault, "likeliest": alert.likeliest or None}
    return events.event(kind, alert.source, alert.label, text, **own, **blamed, **fields)


def _to_blame(alert: Alert) -> str:
    if alert.account is not None:
        return f": {alert.account.words}"
    return "; to blame: " + "; ".join(map(describe, alert.sensors[:_SPOKEN]))


def opened(alert: Alert) -> Event:
    text = f"alert opened for {_subject(alert)}"
    if alert.likeliest:
        text += f" (perhaps {' or '.join(map(repr, alert.likeliest))})"
    if alert.sender is not None:
        text += f", mostly from {alert.sender}"
    if alert.sensors:
        text += _to_blame(alert)
        if all(sensor.trouble == "rate" for sensor in alert.sensors):
            text += "; such readings come far more often than usual"
    return _event("opened", alert, text)


def escalated(alert: Alert) -> Event:
    text = f"alert {alert.id} has got much worse, and is {alert.severity}{_to_blame(alert)}"
    return _event("escalated", alert, text)


def inactive(alert: Alert, silence: str) -> Event:
    text = f"alert {alert.id} is inactive, since its source has sent nothing for {silence}"
    return _event("inactive", alert, text)


def active(alert: Alert) -> Event:
    return _event("active", alert, f"alert {alert.id} is active again, since its source is back")


def named(alert: Alert, name: Label | None) -> Event:
    looks = "no longer looks like a named fault" if name is None else f"looks like {name!r}"
    return _event("named", alert, f"alert {alert.id} {looks}")


def resolved(alert: Alert, why: str | None = None) -> Event:
    text = f"alert for {_subject(alert)} resolved after {alert.readings:,} readings"
    text += "" if why is None else f": {why}"
    return _event("resolved", alert, text, opened_at=alert.opened.at, readings=alert.readings)


def answer_in_words(answer: Answer) -> str:
    return ANSWERS[answer.kind].format(name=answer.name)


def answered(alert: Alert, answer: Answer) -> Event:
    text = f"alert {alert.id} {answer_in_words(answer)}"
    return _event("answered", alert, text, answer=answer.kind)


def undone(alert: Alert, answer: Answer) -> Event:
    text = f"alert {alert.id} is no longer {answer_in_words(answer)}"
    return _event("undone", alert, text, answer=answer.kind)
