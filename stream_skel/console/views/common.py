"""What the views share."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from stream_skel.console.words import instant
from stream_skel.errors import SkelError
from stream_skel.pipeline.alerts.records import Alert, worst_first
from stream_skel.pipeline.commands import ListAlerts, ListSources, Query, Result, ShowSettings
from stream_skel.pipeline.settings import Settings, Silence
from stream_skel.pipeline.status import SourceStatus
from stream_skel.readings.times import parse_time

Ask = Callable[[Query], Result]
Arguments = Mapping[str, str]
"""The query string of a page's address."""
Content = dict[str, Any]
Incident = list[Alert]
"""The most urgent, which stands for them all, comes first."""
View = Callable[[Ask, Arguments], Content]

ROWS_A_PAGE = 50
FEW = 8
"""The rows of a list that shares its page, so that it pushes nothing else out of sight."""


class MissingError(SkelError):
    """There is no such source, alert or class."""


def found(result: Result) -> Result:
    if result.error is not None:
        raise MissingError(result.error)
    return result


def sources(ask: Ask, name: str | None = None) -> list[SourceStatus]:
    return found(ask(ListSources(source=name))).sources


def last_seen(statuses: list[SourceStatus]) -> dict[str | None, str | None]:
    """The time of each source's latest reading, which is where its open alerts have got to."""
    return {status.name: status.last_seen for status in statuses}


def fleet_time(statuses: list[SourceStatus]) -> datetime | None:
    """The time of the latest reading. A few clocks that run into the future do not count."""
    times = [instant(status.last_seen) for status in statuses if status.last_seen]
    if not times:
        return None
    now = datetime.now(UTC)
    return max([statistics.median_high(times), *(time for time in times if time <= now)])


def by_urgency(alerts: Iterable[Alert]) -> list[Alert]:
    """The alerts, each once and the most urgent first.

    Open comes before resolved, critical before warning, unanswered before answered, and then the
    furthest out or the newest.
    """

    def rank(alert: Alert) -> tuple[bool, ...]:
        is_paging = alert.is_open and not alert.inactive
        is_critical = is_paging and alert.severity == "critical"
        return not alert.is_open, not is_paging, not is_critical, alert.answer is not None

    return sorted(worst_first({alert.id: alert for alert in alerts}.values()), key=rank)


def incidents(alerts: Iterable[Alert]) -> list[Incident]:
    """The alerts of each incident together, and the most urgent first."""
    grouped: dict[str, Incident] = {}
    for alert in by_urgency(alerts):
        grouped.setdefault(alert.incident or alert.id, []).append(alert)
    return list(grouped.values())


def newest(ask: Ask, count: int, **which: Any) -> list[Alert]:
    """The alerts of more than `count` of the newest incidents, or else of all."""
    limit = 2 * count
    while True:
        alerts = found(ask(ListAlerts(limit=limit, **which))).alerts
        if len(alerts) < limit or len(incidents(alerts)) > count:
            return alerts
        limit *= 4


def silences_ahead(ask: Ask, now: datetime | None) -> list[Silence]:
    """The announced silences that have not ended, soonest first."""
    kept = settings_of(ask).silences
    ahead = (each for each in kept if now is None or each.stop >= parse_time(now))
    return sorted(ahead, key=lambda each: each.start)


def settings_of(ask: Ask) -> Settings:
    settings = found(ask(ShowSettings())).settings
    assert settings is not None
    return settings


def page_asked(arguments: Arguments) -> int:
    text = arguments.get("page", "")
    return max(int(text), 1) if text.isdecimal() and len(text) < 7 else 1


class Rows:
    """One page of a long list."""

    def __init__(self, everything: Sequence[Any], page: int, size: int = ROWS_A_PAGE) -> None:
        self.total = len(everything)
        self.page = max(min(page, -(-self.total // size)), 1)
        self.before = (self.page - 1) * size
        self.shown = everything[self.before : self.before + size]
        self.after = self.total - self.before - len(self.shown)
