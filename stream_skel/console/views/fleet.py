"""What needs attention, and then every source."""

import re
from datetime import datetime, timedelta

from stream_skel.console.views.common import (
    FEW,
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    Rows,
    by_urgency,
    fleet_time,
    incidents,
    last_seen,
    newest,
    page_asked,
    silences_ahead,
    sources,
)
from stream_skel.console.words import instant
from stream_skel.monitoring.paging import has_drifted
from stream_skel.pipeline import commands
from stream_skel.pipeline.proposals import pending
from stream_skel.pipeline.roll.calling import LEAST_PATIENCE
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import SourceStatus
from stream_skel.readings.times import parse_time

UNANSWERED_COUNTED = 100


def _troubles(statuses: list[SourceStatus]) -> dict[str, set[str | None]]:
    """The sources that have each kind of trouble, gravest first."""
    return {
        "silent": {status.name for status in statuses if status.silent},
        "alerting": {status.name for status in statuses if status.alerts},
        "proposals": {status.name for status in statuses if status.proposals},
        "sensors": {status.name for status in statuses if status.sensors},
        "drifting": {s.name for s in statuses if any(map(has_drifted, s.class_drift))},
    }


def _is_away(status: SourceStatus, latest: datetime | None) -> bool:
    """A source with no normal of its own may come and go, so it is never called silent."""
    if not (status.light and status.last_seen and latest):
        return False
    return latest - instant(status.last_seen) > timedelta(microseconds=LEAST_PATIENCE)


def by_priority(ask: Ask) -> list[SourceStatus]:
    """The silent sources, those with the worst alerts, those in lesser trouble, and then the rest
    by name, with pump-2 before pump-10."""
    statuses, urgent = sources(ask), by_urgency(ask(commands.ListAlerts(open=True)).alerts)
    places = {name: n for n, name in enumerate(dict.fromkeys(alert.source for alert in urgent))}
    troubles = _troubles(statuses).values()

    def rank(status: SourceStatus) -> tuple[int | str, ...]:
        name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), (status.name or "").casefold())
        is_heard, *is_free = (status.name not in troubled for troubled in troubles)
        return is_heard, places.get(status.name, len(places)), *is_free, name

    return sorted(statuses, key=rank)


def _search(statuses: list[SourceStatus], search: str) -> list[SourceStatus]:
    """The sources with every word of the search. An exact name is first, then whole words."""
    words = search.casefold().split()
    whole = re.compile(rf"(?<![^\W_]){re.escape(search)}(?![^\W_])", re.IGNORECASE)

    def matches(status: SourceStatus) -> bool:
        names = [status.name, *status.alerts.values(), *status.sensors]
        text = " ".join(str(name) for name in names if name is not None).casefold()
        return all(word in text for word in words)

    def rank(status: SourceStatus) -> tuple[bool, bool]:
        return not whole.fullmatch(status.name or ""), not whole.search(status.name or "")

    return sorted(filter(matches, statuses), key=rank)


def fleet(ask: Ask, arguments: Arguments, rows: int = ROWS_A_PAGE) -> Content:
    open_ = ask(commands.ListAlerts(open=True)).alerts
    statuses = by_priority(ask)
    troubles, latest = _troubles(statuses), fleet_time(statuses)
    # Open alerts may be unanswered too. A round count keeps the query, and its last answer, alike.
    counted = (len(open_) // UNANSWERED_COUNTED + 1) * UNANSWERED_COUNTED
    unanswered = incidents(newest(ask, counted, unanswered=True))
    announced = silences_ahead(ask, latest)
    drifts = [(s, drift) for s in statuses for drift in s.class_drift if has_drifted(drift)]

    search, show = arguments.get("search", "").strip(), arguments.get("show", "")
    chosen = [s for s in statuses if s.name in troubles[show]] if show in troubles else statuses
    if search:
        chosen = _search(chosen, search)

    return {
        "silent": Rows([s for s in statuses if s.name in troubles["silent"]], 1, FEW),
        "open": Rows(incidents(open_), 1, FEW),
        "open_alerts": {alert.id: alert for alert in open_},
        "announced": Rows(announced, 1, FEW),
        "silenced": {
            each.source for each in announced if latest and each.start <= parse_time(latest)
        },
        "last_seen": last_seen(statuses),
        "latest": latest,
        "over": Rows([each for each in unanswered if not each[0].is_open], 1, FEW),
        "unanswered": min(len(unanswered), counted),
        "unanswered_is_capped": len(unanswered) > counted,
        "proposals": Rows(pending(statuses), 1, FEW),
        "sensors": Rows([(s, name) for s in statuses for name in s.sensors], 1, FEW),
        "drifts": Rows(sorted(drifts, key=lambda pair: -pair[1].shift), 1, FEW),
        "sources": Rows(chosen, page_asked(arguments), rows),
        "source_count": sum(status.name != SHARED for status in statuses),
        "search": search,
        "show": show,
        "with_bad_sensors": len(troubles["sensors"]),
        "drifting": troubles["drifting"],
        "away": {status.name for status in statuses if _is_away(status, latest)},
    }
