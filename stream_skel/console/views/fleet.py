"""What needs attention, and then every source."""

import re

from stream_skel.console.views.common import (
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    Rows,
    by_urgency,
    last_seen,
    page_asked,
    sources,
)
from stream_skel.console.views.silence import fleet_time, silences
from stream_skel.monitoring.paging import DRIFTED
from stream_skel.pipeline import commands
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import SourceStatus

NEEDY_ROWS = 6
"""Of each kind of trouble, so that a hundred of one kind do not push the others out of sight."""
UNANSWERED_COUNTED = 100

Drifts = dict[str | None, dict[str, float]]


def drifting(ask: Ask) -> Drifts:
    """The sources that have drifted far, furthest first, with the features that did."""
    drifts = ask(commands.ListDrift(DRIFTED)).drifts
    return dict(sorted(drifts, key=lambda pair: -max(map(abs, pair[1].values()))))


def _troubles(statuses: list[SourceStatus], drifts: Drifts) -> dict[str, set[str | None]]:
    """The sources that have each kind of trouble, gravest first."""
    # As in the alert rules, a source with no normal of its own may come and go.
    lasting = {status.name for status in statuses if not status.light}
    return {
        "silent": lasting & set(silences(statuses)),
        "alerting": {status.name for status in statuses if status.alerts},
        "proposals": {status.name for status in statuses if status.proposals},
        "sensors": {status.name for status in statuses if status.sensors},
        "drifting": set(drifts),
    }


def by_need(statuses: list[SourceStatus], drifts: Drifts) -> list[SourceStatus]:
    """Those in trouble first, and then by name, with pump-2 before pump-10."""
    troubles = _troubles(statuses, drifts).values()

    def rank(status: SourceStatus) -> tuple[list[bool], str]:
        name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), (status.name or "").casefold())
        return [status.name not in troubled for troubled in troubles], name

    return sorted(statuses, key=rank)


def _search(statuses: list[SourceStatus], search: str) -> list[SourceStatus]:
    """Those that have every word. An exact name comes first, then names that hold it whole."""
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
    open_ = by_urgency(ask(commands.ListAlerts(open=True)).alerts)
    drifts = drifting(ask)
    statuses = by_need(sources(ask), drifts)
    troubles = _troubles(statuses, drifts)
    # Open alerts may be unanswered too. A round limit keeps the query, and its last answer, alike.
    limit = (len(open_) // UNANSWERED_COUNTED + 2) * UNANSWERED_COUNTED
    unanswered = ask(commands.ListAlerts(unanswered=True, limit=limit)).alerts

    search, show = arguments.get("search", "").strip(), arguments.get("show", "")
    chosen = [s for s in statuses if s.name in troubles[show]] if show in troubles else statuses
    if search:
        chosen = _search(chosen, search)

    return {
        "silent": Rows([s for s in statuses if s.name in troubles["silent"]], 1, NEEDY_ROWS),
        "open": Rows(open_, 1, NEEDY_ROWS),
        "last_seen": last_seen(statuses),
        "latest": fleet_time(statuses),
        "over": Rows([alert for alert in unanswered if not alert.is_open], 1, NEEDY_ROWS),
        "unanswered": len(unanswered),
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
        "silences": silences(statuses),
    }
