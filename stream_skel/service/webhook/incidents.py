"""Which events of alerts open, escalate or end an incident."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

_AS_STAGE = {"inactive": "resolved", "active": "opened"}
"""An alert pages only while its source is there."""


class Page(NamedTuple):
    """What the webhook is told: an incident has opened, got worse or ended."""

    stage: str
    """One of opened, escalated and resolved."""
    incident: str
    event: dict[str, Any]
    """The event that caused the page, as in its JSON."""


@dataclass
class _Incident:
    offsets: dict[int, int] = field(default_factory=dict)
    """The offset of its first event in each partition."""
    levels: dict[str, int] = field(default_factory=dict)
    """How often each of its open alerts has paged as critical."""
    highest: int = 0


class Incidents:
    """The open incidents, each of which may have alerts in several partitions."""

    def __init__(self) -> None:
        self._open: dict[str, _Incident] = {}

    def oldest(self, partition: int, otherwise: int) -> int:
        """The offset from which a partition's events would rebuild its part of this."""
        offsets = (incident.offsets.get(partition, otherwise) for incident in self._open.values())
        return min(offsets, default=otherwise)

    def note(self, partition: int, offset: int, event: dict[str, Any]) -> Page | None:
        kind, alert = _AS_STAGE.get(event["event"], event["event"]), event.get("id")
        if alert is None and event.get("incident"):  # a source has stopped, or is back or gone
            kind, alert = "opened" if kind == "silent" else "resolved", str(event["source"])
        if alert is None or kind not in ("opened", "escalated", "resolved"):
            return None
        name = event.get("incident") or alert
        known = self._open.get(name)
        if kind == "opened" and known and alert in known.levels:
            known = None  # the model was replaced by one that counts its alerts anew
        incident = self._open[name] = known or _Incident()
        incident.offsets.setdefault(partition, offset)
        if kind == "resolved":
            incident.levels.pop(alert, None)
            if incident.levels:
                return None
            del self._open[name]
            return Page(kind, name, event)
        level = incident.levels.get(alert, 0) + (event.get("severity") == "critical")
        is_worse = level > incident.highest
        incident.levels[alert], incident.highest = level, max(level, incident.highest)
        if known is None:
            return Page(kind, name, event)
        return Page("escalated", name, event) if is_worse else None
