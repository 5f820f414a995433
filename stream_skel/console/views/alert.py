"""One alert, and the list of all."""

from stream_skel.console.pictures.sensors import against_expected
from stream_skel.console.views.common import (
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    Rows,
    found,
    page_asked,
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
    trace = alert.trace
    return {
        "alert": alert,
        "latest": trace.times[-1] if trace and trace.times else None,
        "pictures": against_expected(alert),
        "faults": faults,
        "like": _like(ask, alert, alert.label in faults),
    }


def alerts(ask: Ask, arguments: Arguments) -> Content:
    show, source, page = arguments.get("show", ""), arguments.get("source"), page_asked(arguments)
    query = commands.ListAlerts(
        source=source,
        open=show == "open",
        unanswered=show == "unanswered",
        limit=page * ROWS_A_PAGE + 1,  # one more tells whether there is a next page
    )
    return {"alerts": Rows(found(ask(query)).alerts, page), "show": show, "source": source}
