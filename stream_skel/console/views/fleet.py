"""What needs attention, and then every source."""

import re
from collections.abc import Callable

from stream_skel.console.views.common import ROWS_A_PAGE, Arguments, Ask, Content, Rows, page_asked
from stream_skel.monitoring.paging import DRIFTED
from stream_skel.pipeline import commands
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import SourceStatus

NEEDY_ROWS = 6
"""Of each kind of trouble, so that a hundred of one kind do not push the others out of sight."""
UNANSWERED_COUNTED = 100


def drifting(status: SourceStatus) -> list[tuple[str, float]]:
    """The sensors that have drifted far, furthest first."""
    far = [(name, move) for name, move in status.drift.items() if abs(move) > DRIFTED]
    return sorted(far, key=lambda item: -abs(item[1]))


FILTERS: dict[str, Callable[[SourceStatus], object]] = {
    "alerting": lambda status: status.alerts,
    "proposals": lambda status: status.proposals,
    "sensors": lambda status: status.sensors,
    "drifting": drifting,
}
"""The kinds of trouble, gravest first."""


def by_need(statuses: list[SourceStatus]) -> list[SourceStatus]:
    """Those in trouble first, and then by name, with pump-2 before pump-10."""

    def rank(status: SourceStatus) -> tuple[list[bool], str]:
        name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), (status.name or "").casefold())
        return [not has(status) for has in FILTERS.values()], name

    return sorted(statuses, key=rank)


def _matches(status: SourceStatus, words: list[str]) -> bool:
    names = [status.name, *status.alerts.values(), *status.sensors]
    text = " ".join(str(name) for name in names if name is not None).casefold()
    return all(word in text for word in words)


def fleet(ask: Ask, arguments: Arguments, rows: int = ROWS_A_PAGE) -> Content:
    statuses = by_need(ask(commands.ListSources()).sources)
    open_ = ask(commands.ListAlerts(open=True, limit=NEEDY_ROWS)).alerts
    unanswered = ask(commands.ListAlerts(unanswered=True, limit=UNANSWERED_COUNTED)).alerts
    past = [alert for alert in unanswered if not alert.is_open]

    search, show = arguments.get("search", "").strip(), arguments.get("show", "")
    chosen = list(filter(FILTERS[show], statuses)) if show in FILTERS else statuses
    if words := search.casefold().split():
        chosen = [status for status in chosen if _matches(status, words)]

    drifts = [(status, moves) for status in statuses if (moves := drifting(status))]
    drifts.sort(key=lambda pair: -abs(pair[1][0][1]))
    return {
        "open": open_[:NEEDY_ROWS],
        "open_count": sum(len(status.alerts) for status in statuses),
        "unanswered": Rows(past, 1, NEEDY_ROWS),
        "unanswered_is_capped": len(unanswered) >= UNANSWERED_COUNTED,
        "proposals": Rows([(s, each) for s in statuses for each in s.proposals], 1, NEEDY_ROWS),
        "sensors": Rows(
            [(s, *item) for s in statuses for item in s.sensors.items()], 1, NEEDY_ROWS
        ),
        "drifts": Rows(drifts, 1, NEEDY_ROWS),
        "sources": Rows(chosen, page_asked(arguments), rows),
        "source_count": sum(status.name != SHARED for status in statuses),
        "search": search,
        "show": show if show in FILTERS else "",
        "drifting": drifting,
    }
