"""What comes out of a monitor."""

import functools
from typing import Any, Literal

import msgspec
import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.alerts.records import Account, Blame, Severity
from stream_skel.pipeline.settings import Settings
from stream_skel.readings import Batch

Position = dict[str, int]
_UNKNOWN = np.array([STATUSES.index("unknown")], np.int8)


EventKind = Literal[
    # Alerts
    "opened",
    "escalated",
    "inactive",
    "active",
    "named",
    "resolved",
    "answered",
    "undone",
    # The library of faults
    "taught",
    # What the engineer knows
    "configured",
    "silenced",
    "unsilenced",
    # Sources
    "warming",
    "ready",
    "idle",
    "dropped",
    "retired",
    "widened",
    "outage",
    # Sensors; a whole source that is silent or has recovered has no `sensor`
    "frozen",
    "silent",
    "garbled",
    "recovered",
    # Changes of the classes that readings and labels bring
    "proposed",
    "labelled",
    "expired",
    "added",
    # Commands, which also give "warming" and "ready"
    "accepted",
    "renamed",
    "merged",
    "dismissed",
    "forgotten",
    "flagged",
    "unflagged",
    # Commands that only a service has
    "adopted",
    "deployed",
]


class Event(msgspec.Struct, omit_defaults=True):
    """Something that happened to an alert, a source or a class."""

    kind: EventKind = msgspec.field(name="event")
    source: str | None
    """None where the model has no `by`."""
    label: Label | None = msgspec.field(name="class")
    message: str
    """The event as a sentence."""
    id: str | None = None
    """The alert's id."""
    severity: Severity | None = None
    incident: str | None = None
    """The alert's, which it shares with the alike alerts that opened with it; or that of a
    silent source, which it shares with those that stopped with it."""
    silence: str | None = None
    """The id of the silence that was announced or cancelled."""
    at: Position | None = None
    """The reading that caused it; a command's events have none."""
    time: str | None = None
    """That reading's time, or the command's, in ISO 8601."""
    carried: dict[str, Any] | None = None
    """That reading's carried fields."""
    who: str | None = None
    """Who gave the command."""
    sensor: str | None = None
    """The sensor that an event about a sensor's health concerns."""
    opened_at: Position | None = None
    into: Label | None = None
    nearest: Label | None = None
    readings: int | None = None
    features: dict[str, float] | None = None
    """An alert's shares of the blame, or what sets a proposal apart; largest first."""
    sensors: list[Blame] | None = None
    """An alert's blamed sensors, with their actual and expected values."""
    account: Account | None = None
    """What the source did, where an alert is on its behaviour."""
    answer: str | None = None
    """The kind of answer that was given or taken back."""
    answer_id: str | None = None
    """The id by which the answer behind the event is taken back."""
    fault: str | None = None
    """The id of the fault or proposal that it concerns."""
    likeliest: list[Label] | None = None
    """The named faults that an open alert with no name looks most like, best first."""


class Outcome:
    """The answers for a batch. The arrays have a place for every reading, refused or not."""

    settings: Settings
    """Those that it was judged by, which have the sensors' names and limits."""

    def __init__(self, batch: Batch, explain: bool = False) -> None:
        self.batch, size = batch, len(batch.times)
        self.decided = np.zeros(size, bool)
        """False where the reading was refused."""
        self.labels, self.status = np.empty(size, object), _UNKNOWN.repeat(size)
        """A class's name or None, and an index into `STATUSES`."""
        self.novelty = np.zeros(size)
        self.alerting, self.warming = np.zeros(size, bool), np.zeros(size, bool)
        self.silenced: np.ndarray | None = None
        """Where a reading lay in a silence, and so was not judged; None if none did."""
        self.faults: np.ndarray | None = None
        """The id of the fault or proposal that each label names; None if none does."""
        self.explanation = np.full((3, *batch.numbers.shape), np.nan) if explain else None
        """(3, n, d) each sensor's value as judged, its expected value and its band."""
        self.refusals = dict(batch.refusals)
        self.events: list[Event] = []
        self.taught: list[bytes] = []
        """Its labels' answers and its new troubles, packed, for a service's other monitors."""

    @functools.cached_property
    def _matches(self) -> np.ndarray:
        if (given := self.batch.labels) is None:
            return np.zeros(0, bool)
        judged = self.decided if self.silenced is None else self.decided & ~self.silenced
        return np.asarray(given.objects() == self.labels)[
            judged & ~self.warming & (given.codes >= 0)
        ]

    @property
    def labelled(self) -> int:
        """Readings that came with a label and were judged."""
        return len(self._matches)

    @property
    def correct(self) -> int:
        """Those whose decision, made before the label was learnt, named the label's class."""
        return int(self._matches.sum())
