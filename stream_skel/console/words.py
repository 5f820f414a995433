"""Figures, times and states in an engineer's words: the templates' filters."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from stream_skel.monitoring.paging import rounded
from stream_skel.pipeline.alerts.records import Alert, Blame, Moment, Reply
from stream_skel.pipeline.alerts.sentences import figure_in_words
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.readings.times import iso

_TROUBLES = {
    "noise": "noisier or quieter than usual",
    "sensor": "the sensor itself looks faulty",
    "duration": "has stayed at this level for too long",
    "limit": "past a hard limit",
    "rate": "strange readings come more often than usual",
}
_BESIDE = {"relation": " for what the other sensors read", "clock": " for this time of day"}
_SENSOR_STATES = {
    "frozen": "stuck on one value",
    "silent": "has gone silent",
    "garbled": "sends text or an error code",
}
_UNITS = {"d": "days", "h": "hours", "min": "minutes", "s": "seconds"}


def count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


def value(number: float | str | None, beside: float | None = None) -> str:
    """A sensor's value, with the digits that tell it from the one `beside` it."""
    if number is None or isinstance(number, str):
        return "no value" if number is None else number
    return f"{rounded(number, beside):,.15g}"


def amount(number: float | None, blame: Blame, beside: float | None = None) -> str:
    """A blamed sensor's value, with its unit."""
    return value(number, beside) + (f"\N{NO-BREAK SPACE}{blame.unit}" if blame.unit else "")


def sigmas(move: float) -> str:
    return (f"{move:+z,.1f}" if abs(move) < 1e6 else f"{move:+.0e}") + "\N{NO-BREAK SPACE}σ"


def instant(time: str) -> datetime:
    return datetime.fromisoformat(time).astimezone(UTC)


def when(moment: Moment | datetime | str | int | None) -> str:
    """A time in UTC; or, where readings have none, a place in the stream."""
    if isinstance(moment, int):
        return when(iso(moment))
    if isinstance(moment, Moment):
        return when(moment.time) if moment.time else f"reading {moment.reading + 1:,}"
    if moment is None:
        return "–"
    time = instant(moment) if isinstance(moment, str) else moment
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def lasted(alert: Alert, latest: str | None) -> str:
    """How long an alert went on. `latest` is the time of its source's last reading."""
    end = latest if alert.resolved is None else alert.resolved.time
    span = instant(end) - instant(alert.opened.time) if alert.opened.time and end else timedelta()
    return duration(span) or count(alert.readings, "reading")


def duration(span: timedelta) -> str:
    """A span of time in its two largest units; empty for less than a second."""
    left = timedelta(seconds=max(round(span.total_seconds()), 0))
    parts: list[str] = []
    for unit, name in _UNITS.items():
        whole, left = divmod(left, timedelta(**{name: 1}))
        if whole or parts:
            parts.append(f"{whole} {unit}")
    return " ".join(part for part in parts[:2] if not part.startswith("0 "))


def trouble(blame: Blame) -> str:
    if blame.trouble in _TROUBLES:
        return _TROUBLES[blame.trouble]
    if blame.actual is None or blame.expected is None:
        return "drifting" if blame.trouble == "drift" else "at an unusual level"
    offset = blame.figure if blame.figure and blame.figure.kind == "offset" else None
    high = offset.actual > 0 if offset else blame.actual > blame.expected
    if blame.trouble == "drift":
        return "drifting up" if high else "drifting down"
    return ("too high" if high else "too low") + _BESIDE.get(blame.trouble, "")


def answer(reply: Reply) -> str:
    if reply.kind == "fault":
        return f"Named “{reply.name}”"
    return {"normal": "False alarm", "close": "Closed", "undo": "Taken back"}[reply.kind]


def source(name: str | None) -> str:
    return {None: "All readings", SHARED: "The shared model"}.get(name) or str(name)


def fault(label: object) -> str:
    return "Unknown trouble" if label is None else str(label)


FILTERS: dict[str, Callable[..., str]] = {
    "sensor_state": _SENSOR_STATES.__getitem__,
    "thousands": "{:,}".format,
    "shift": "{:,.2f}\N{NO-BREAK SPACE}σ".format,
    "exactly": lambda number: "" if number is None else str(number).removesuffix(".0"),
    "counted": count,
    **{f.__name__: f for f in (value, amount, sigmas, when, lasted, trouble)},
    **{f.__name__: f for f in (figure_in_words, answer, source, fault)},
}
