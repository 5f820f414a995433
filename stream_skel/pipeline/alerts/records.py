"""An alert, as users and the console see it."""

from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from stream_skel.model.records import Label

AnswerKind = Literal["normal", "fault", "close"]
Severity = Literal["warning", "critical"]


class Moment(msgspec.Struct, frozen=True):
    """One point in a source's stream."""

    reading: int
    """How many readings the source had sent before it."""
    time: str | None = None
    """In ISO 8601; None where the readings have no time."""
    at: dict[str, int] | None = None
    """The reading's position, as in its event; None where a command brought it about."""


class Figure(msgspec.Struct, frozen=True):
    """What is out, where that is not the sensor's value."""

    kind: str
    """`noise` is the size of its steps and `offset` its mean distance from what is expected, both
    in its own units. `length` is the readings for which it has stayed at one level. `rate` is the
    share of the readings that are strange."""
    actual: float
    usual: float


class Forecast(msgspec.Struct, frozen=True):
    """When a sensor that worsens steadily will reach a value. Times are in ISO 8601."""

    value: float
    is_hard_limit: bool
    """If not, it is about where the alert becomes critical."""
    likeliest: Moment
    earliest: Moment
    latest: Moment


class Blame(msgspec.Struct, frozen=True):
    """One blamed sensor. Its values are in its own units, and None where it sent none."""

    name: str
    trouble: str
    """One of `TROUBLES`; or limit, past a hard one; or rate, for a surge of strange readings."""
    share: float
    actual: float | None = None
    expected: float | None = None
    """Like `actual`, at its latest reading while the alert is open, and then at its worst."""
    word: str | None = None
    """A text feature has no values, but its commonest word among the strange readings."""
    first_actual: float | None = None
    first_expected: float | None = None
    since: Moment | None = None
    """The reading at which it was first blamed, and had those values."""
    unit: str | None = None
    figure: Figure | None = None
    limit: float | None = None
    """The hard limit that it has passed."""
    forecast: Forecast | None = None


def shown(value: object) -> str:
    """An intruder chooses the values, so none may pass for a further line or field of a page."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() and " " not in text else repr(text)


def in_a_line(example: Mapping[str, object]) -> str:
    """One of an account's events."""
    return " ".join(f"{name}={shown(value)}" for name, value in example.items())


class Account(msgspec.Struct, frozen=True):
    """What a source of events has done."""

    words: str
    examples: list[dict[str, str | float | None]]
    """A few of its events, each with its time."""


class Reply(msgspec.Struct, frozen=True):
    """An operator's answer to an alert, or an undo."""

    kind: AnswerKind | Literal["undo"]
    name: Label | None = None
    when: str | None = None
    who: str | None = None
    id: str = ""
    stands: bool = True
    """False once it is taken back or replaced."""
    undoes: tuple[str, ...] = ()
    """The ids of the answers that an undo takes back."""


class Curve(msgspec.Struct, frozen=True):
    """One sensor at each point of a trace. Normal is `expected` plus or minus `band`."""

    actual: list[float | None]
    expected: list[float | None]
    band: list[float | None]


class Trace(msgspec.Struct, frozen=True):
    """The most blamed sensors from a little before the alert. A long alert's points are sparse."""

    readings: list[int]
    """Comparable with `Moment.reading`."""
    times: list[str | None]
    sensors: dict[str, Curve]


class Alert(msgspec.Struct, frozen=True):
    """An episode of trouble in one source."""

    id: str
    source: str | None
    label: Label | None
    """A named fault, or else the class or proposal behind it; None if its readings are unknown."""
    opened: Moment
    resolved: Moment | None
    readings: int
    """How long it has lasted."""
    sensors: list[Blame]
    """Worst first. While it is open, those in trouble now."""
    severity: Severity = "warning"
    incident: str = ""
    """Shared by the alike alerts of other sources that opened with it."""
    first: str | None = None
    """The sensor that went first, even if it has recovered."""
    size: float = 0.0
    """How many times its limit its worst sensor is out: now, or at its worst if it is resolved."""
    answer: Reply | None = None
    """The latest answer that stands."""
    answers: list[Reply] = []
    """All that was said, oldest first, with the undos."""
    fault: str | None = None
    """The id of its fault or proposal. It stays the same when that is named or renamed."""
    sender: str | None = None
    """For the model that many sources share, the one that sent most of the strange readings."""
    trace: Trace | None = None
    """A list of alerts leaves it out."""
    like: list[str] = []
    """The ids of the source's earlier alerts that look like it. A list leaves them out."""
    likeliest: list[Label] = []
    """The named faults that it looks most like, best first, even where none is sure enough to be
    its label. There are none once someone has named it, and a list has them only for an open alert
    with no name."""
    account: Account | None = None
    """Of an alert on a source's behaviour, at its worst."""
    inactive: bool = False
    """Whether it is open, but its source of events has gone."""
    further_escalations: int = 0
    """How often it has escalated since it became critical."""

    @property
    def is_open(self) -> bool:
        return self.resolved is None

    @property
    def urgency(self) -> str:
        """Its severity, unless it is inactive."""
        return "inactive" if self.inactive else self.severity

    @property
    def features(self) -> dict[str, float]:
        """Each blamed sensor's share, as in the events."""
        return {sensor.name: sensor.share for sensor in self.sensors}


def newest_first(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda a: (a.opened.time or "", a.opened.reading), reverse=True)


def worst_first(alerts: Iterable[Alert]) -> list[Alert]:
    """Open before resolved, critical before warning, and then the furthest out."""
    return sorted(
        newest_first(alerts),
        key=lambda a: (
            not a.is_open,
            a.is_open and (a.inactive, a.severity != "critical", -a.size),
        ),
    )


class Fault(msgspec.Struct, frozen=True):
    """A named fault of the library."""

    name: Label
    aliases: list[Label]
    examples: list[str]
    """The ids of the alerts that taught it."""
    sensors: dict[str, str]
    """How its most telling sensors depart from normal: higher, lower or noisier."""
    id: str = ""
