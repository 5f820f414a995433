"""Which alerts of different sources are one incident: those that open together and look alike.

The monitors of a service do not talk as they read. So an incident's id is made from when it began
and what it blames, and each monitor that meets the same trouble arrives at the same id.
"""

import hashlib

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Alert, Blame
from stream_skel.pipeline.library.signature import Signature, alike
from stream_skel.pipeline.records import Event
from stream_skel.readings.times import NO_TIME, SECOND
from stream_skel.storage import Document

_TOGETHER = 8
"""Alerts open together within so many of their readings' intervals,"""
_SOONEST = 64 * SECOND
"""or within this if that is longer, since sources' clocks and delays differ."""
_REMEMBERED = 64


class Opening(msgspec.Struct):
    """An alert as it opened. The first of an incident stands for it."""

    id: str
    """That of the incident which it would begin."""
    time: int
    reach: int
    """The microseconds within which another opens together with it."""
    look: list[str]
    signature: Signature
    alerts: dict[str, str]
    """By source."""

    @classmethod
    def of(cls, alert: Alert, signature: Signature, times: np.ndarray) -> "Opening | None":
        """`times` are those of the source's latest readings. With none, it stays alone."""
        if alert.source is None or not len(times) or times[-1] == NO_TIME:
            return None
        steps = np.abs(np.diff(times[times != NO_TIME]))
        reach, time = _SOONEST, int(times[-1])
        while len(steps) and reach < _TOGETHER * np.median(steps):
            reach *= 2  # so that sources with about the same pace have just the same
        look = sorted(map(_look, alert.sensors))
        digest = hashlib.sha256(repr((time // (2 * reach), reach, look)).encode()).hexdigest()
        return cls(
            f"incident-{digest[:10]}", time, reach, look, signature, {alert.source: alert.id}
        )

    def takes(self, other: "Opening") -> bool:
        """A further alert of one source is a different trouble, and so never joins."""
        if not self.alerts.keys().isdisjoint(other.alerts):
            return False
        if other.id == self.id:
            return True
        if abs(other.time - self.time) > min(self.reach, other.reach):
            return False
        if other.look == self.look:
            return True
        return not set(self.look).isdisjoint(other.look) and alike(
            [self.signature], [other.signature]
        )


def _look(blame: Blame) -> str:
    if blame.actual is None or blame.expected is None or blame.trouble in ("noise", "duration"):
        return f"{blame.name} {blame.word or blame.trouble}"
    return f"{blame.name} {'high' if blame.actual > blame.expected else 'low'}"


class Incidents:
    """A monitor's latest incidents, which later alerts may join."""

    def __init__(self) -> None:
        self._latest: list[Opening] = []
        self.waiting: dict[str, Opening] = {}
        """By id, the alerts that the present batch has opened."""

    def __bool__(self) -> bool:
        return bool(self._latest)

    def group(self, events: list[Event]) -> dict[str, str]:
        """Put the waiting alerts in incidents, in their events' order. Gives each one's."""
        waiting, self.waiting = self.waiting, {}
        found: dict[str, str] = {}
        for event in events if waiting else ():
            if event.id in waiting:
                found[event.id] = self._join(event.id, waiting.pop(event.id))
            if event.id in found:
                event.incident = found[event.id]
        return found

    def _join(self, alert: str, opening: Opening) -> str:
        having = [each for each in self._latest if opening.alerts.items() <= each.alerts.items()]
        for incident in having or reversed(self._latest):  # a replay meets its alerts again
            if having or incident.takes(opening):
                incident.alerts |= opening.alerts
                return incident.id
        if any(incident.id == opening.id for incident in self._latest):
            opening.id = alert
        self._latest = [*self._latest[1 - _REMEMBERED :], opening]
        return opening.id

    def to_state(self) -> Document:
        return {"incidents": msgspec.to_builtins(self._latest)}

    def restore(self, state: Document) -> None:
        self._latest = msgspec.convert(state["incidents"], list[Opening])
