"""One alert, and the list of all."""

from stream_skel.console.pictures.sensors import of_alert
from stream_skel.console.views.common import (
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    Rows,
    by_urgency,
    found,
    last_seen,
    page_asked,
    sources,
)
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert, newest_first

LIKE_ROWS = 8


def _like(ask: Ask, alert: Alert, is_named: bool) -> list[Alert]:
    """The source's earlier alerts that look like it, and any source's with its fault's name."""
    own = ask(commands.ListAlerts(source=alert.source)).alerts if alert.like else []
    like = {other.id: other for other in own if other.id in alert.like}
    if is_named:
        namesakes = ask(commands.ListAlerts(label=alert.label, limit=LIKE_ROWS + 1)).alerts
        like |= {other.id: other for other in namesakes if other.id != alert.id}
    return newest_first(like.values())[:LIKE_ROWS]


def alert(ask: Ask, arguments: Arguments) -> Content:
    alert = found(ask(commands.ShowAlert(arguments.get("id", "")))).alerts[0]
    faults = [fault.name for fault in ask(commands.ListFaults()).faults]
    return {
        "alert": alert,
        "last_seen": last_seen(sources(ask)),
        "pictures": of_alert(alert),
        "faults": faults,
        "like": _like(ask, alert, alert.label in faults),
    }


def alerts(ask: Ask, arguments: Arguments, rows: int = ROWS_A_PAGE) -> Content:
    show, source, page = arguments.get("show", ""), arguments.get("source"), page_asked(arguments)
    limit = page * rows + 1  # one more tells whether there is a next page
    # A limit keeps the newest, so the more urgent kinds are asked for on their own.
    queries = [commands.ListAlerts(source=source, open=True)]
    if show != "open":
        queries.append(commands.ListAlerts(source=source, unanswered=True, limit=limit))
    if show not in ("open", "unanswered"):
        queries.append(commands.ListAlerts(source=source, limit=limit))
    listed = by_urgency(alert for query in queries for alert in found(ask(query)).alerts)
    if show == "unanswered":
        listed = [alert for alert in listed if alert.answer is None]
    return {
        "alerts": Rows(listed, page, rows),
        "last_seen": last_seen(sources(ask)),
        "show": show,
        "source": source,
    }
