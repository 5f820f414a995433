"""Which events of alerts open, escalate or end an incident."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

_AS_STAGE = {"inactive": "resolved", "active": "opened"}
"""An alert pages only while its source is there."""


class Page(NamedTuple):
    stage: str
    """One of opened, escalated and resolved."""
    incident: str
    event: dict[str, Any]
    """The event that caused the page, as in its JSON."""


@dataclass
class _Incident:
    offsets: dict[int, int] = field(default_factory=dict)
    """The offset of its first event on each partition."""
    escalations: dict[str, int] = field(default_factory=dict)
    """How often each of its open alerts has escalated."""
    most_escalations: int = 0
    critical: bool = False


class Incidents:
    """The open incidents of a service, whose events may come on several partitions."""

    def __init__(self) -> None:
        self._open: dict[str, _Incident] = {}

    def oldest(self, otherwise: int, partition: int = 0) -> int:
        """The offset from which a partition's events would rebuild this."""
        firsts = (incident.offsets.get(partition, otherwise) for incident in self._open.values())
        return min(firsts, default=otherwise)

    def note(self, offset: int, event: dict[str, Any], partition: int = 0) -> Page | None:
        kind, alert = _AS_STAGE.get(event["event"], event["event"]), event.get("id")
        if alert is None and event.get("incident"):  # a source has stopped, or is back or gone
            kind, alert = "opened" if kind == "silent" else "resolved", str(event["source"])
        if alert is None or kind not in ("opened", "escalated", "resolved"):
            return None
        name = event.get("incident") or alert
        known = self._open.get(name)
        if kind == "opened" and known and alert in known.escalations:
            known = None  # the model was replaced by one that counts its alerts anew
        incident = self._open[name] = known or _Incident()
        incident.offsets.setdefault(partition, offset)
        if kind == "resolved":
            incident.escalations.pop(alert, None)
            if incident.escalations:
                return None
            del self._open[name]
            return Page(kind, name, event)
        count = incident.escalations[alert] = incident.escalations.get(alert, 0) + (
            kind == "escalated"
        )
        critical = event.get("severity") == "critical"
        worse = count > incident.most_escalations or critical > incident.critical
        incident.most_escalations = max(incident.most_escalations, count)
        incident.critical |= critical
        if known is None:
            return Page(kind, name, event)
        return Page("escalated", name, event) if worse else None
