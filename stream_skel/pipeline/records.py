"""What comes out of a monitor."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Account, Blame, Severity
from stream_skel.pipeline.settings import Settings
from stream_skel.readings import Batch, Refusal

Position = dict[str, int]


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
    """The id of an alert's fault or proposal."""


@dataclass(slots=True)
class Outcome:
    """The answers for a batch. The arrays have a place for every reading, refused or not."""

    batch: Batch
    decided: np.ndarray
    """(n,) false where the reading was refused."""
    labels: np.ndarray
    """(n,) objects: a class's name or None."""
    status: np.ndarray
    """(n,) indexes into `STATUSES`."""
    novelty: np.ndarray
    alerting: np.ndarray
    warming: np.ndarray
    labelled: int
    """Readings that came with a label and were judged."""
    correct: int
    """Those whose decision, made before the label was learnt, named the label's class."""
    refusals: dict[int, Refusal]
    events: list[Event]
    silenced: np.ndarray | None = None
    """(n,) where a reading lay in a silence, and so was not judged; None if none did."""
    explanation: np.ndarray | None = None
    """(3, n, d) each sensor's value as judged, its expected value and its band, if asked for."""
    settings: Settings | None = None
    """Those that it was judged by, which have the sensors' names and limits."""

    @property
    def sources(self) -> np.ndarray | None:
        """(n,) objects: the sources' names, or None where the model has no `by`."""
        return None if self.batch.sources is None else self.batch.sources.objects()
