"""What needs attention, and then every source."""

import re
import statistics
from datetime import timedelta

from stream_skel.console.views.common import (
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    Rows,
    page_asked,
    sources,
)
from stream_skel.console.words import instant
from stream_skel.monitoring.paging import DRIFTED
from stream_skel.pipeline import commands
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import SourceStatus

NEEDY_ROWS = 6
"""Of each kind of trouble, so that a hundred of one kind do not push the others out of sight."""
UNANSWERED_COUNTED = 100
SILENCE = timedelta(minutes=10)
"""As in the rule StreamSkelSourceSilent."""


Drifts = dict[str | None, dict[str, float]]


def drifting(ask: Ask) -> Drifts:
    """The sources that have drifted far, furthest first, with the features that did."""
    drifts = ask(commands.ListDrift(DRIFTED)).drifts
    return dict(sorted(drifts, key=lambda pair: -max(map(abs, pair[1].values()))))


def _troubles(status: SourceStatus, drifts: Drifts) -> dict[str, bool]:
    """Whether a source has each kind of trouble, gravest first."""
    return {
        "alerting": bool(status.alerts),
        "proposals": bool(status.proposals),
        "sensors": bool(status.sensors),
        "drifting": status.name in drifts,
    }


def by_need(statuses: list[SourceStatus], drifts: Drifts) -> list[SourceStatus]:
    """Those in trouble first, and then by name, with pump-2 before pump-10."""

    def rank(status: SourceStatus) -> tuple[list[bool], str]:
        name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), (status.name or "").casefold())
        return [not has for has in _troubles(status, drifts).values()], name

    return sorted(statuses, key=rank)


def _silences(statuses: list[SourceStatus]) -> dict[str | None, timedelta]:
    """The sources whose last reading is much older than most, and by how much.

    The readings' times may be of any day, so the clock cannot tell.
    """
    seen = {status.name: instant(status.last_seen) for status in statuses if status.last_seen}
    seen.pop(SHARED, None)
    usual = statistics.median_high(seen.values()) if seen else None
    return {name: usual - last for name, last in seen.items() if usual and usual - last > SILENCE}


def _matches(status: SourceStatus, words: list[str]) -> bool:
    names = [status.name, *status.alerts.values(), *status.sensors]
    text = " ".join(str(name) for name in names if name is not None).casefold()
    return all(word in text for word in words)


def fleet(ask: Ask, arguments: Arguments, rows: int = ROWS_A_PAGE) -> Content:
    open_ = ask(commands.ListAlerts(open=True, limit=NEEDY_ROWS)).alerts
    drifts = drifting(ask)
    statuses = by_need(sources(ask), drifts)
    open_count = sum(len(status.alerts) for status in statuses)
    # Open alerts may be unanswered too. A round limit keeps the query, and its last answer, alike.
    limit = (open_count // UNANSWERED_COUNTED + 2) * UNANSWERED_COUNTED
    unanswered = ask(commands.ListAlerts(unanswered=True, limit=limit)).alerts
    past = [alert for alert in unanswered if not alert.is_open]

    search, show = arguments.get("search", "").strip(), arguments.get("show", "")
    chosen = [s for s in statuses if _troubles(s, drifts).get(show)] if show else statuses
    if words := search.casefold().split():
        chosen = [status for status in chosen if _matches(status, words)]

    return {
        "open": open_[:NEEDY_ROWS],
        "open_count": open_count,
        "last_seen": {status.name: status.last_seen for status in statuses if status.alerts},
        "unanswered": Rows(past, 1, NEEDY_ROWS),
        "unanswered_is_capped": len(unanswered) >= limit,
        "proposals": Rows([(s, each) for s in statuses for each in s.proposals], 1, NEEDY_ROWS),
        "sensors": Rows(
            [(s, *item) for s in statuses for item in s.sensors.items()], 1, NEEDY_ROWS
        ),
        "drifts": Rows(list(drifts.items()), 1, NEEDY_ROWS),
        "sources": Rows(chosen, page_asked(arguments), rows),
        "source_count": sum(status.name != SHARED for status in statuses),
        "search": search,
        "show": show,
        "drifting": drifts,
        "silences": _silences(statuses),
    }
