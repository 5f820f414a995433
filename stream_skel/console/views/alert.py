"""One alert, the list of all, the answers, and where a link from Alertmanager leads."""

from stream_skel.console.pictures.sensors import of_alert
from stream_skel.console.rendering import address
from stream_skel.console.views.common import (
    FEW,
    ROWS_A_PAGE,
    Arguments,
    Ask,
    Content,
    MissingError,
    Rows,
    by_urgency,
    found,
    incidents,
    last_seen,
    newest,
    page_asked,
    sources,
)
from stream_skel.monitoring.paging import alert_number, source_label
from stream_skel.monitoring.samples import label_text
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert, newest_first


def _like(ask: Ask, alert: Alert, is_named: bool) -> list[Alert]:
    """The source's earlier alerts that look like it, and any source's with its fault's name."""
    own = ask(commands.ListAlerts(source=alert.source)).alerts if alert.like else []
    like = {other.id: other for other in own if other.id in alert.like}
    if is_named:
        namesakes = ask(commands.ListAlerts(label=alert.label, limit=FEW + 1)).alerts
        like |= {other.id: other for other in namesakes if other.id != alert.id}
    return newest_first(like.values())[:FEW]


def alert(ask: Ask, arguments: Arguments) -> Content:
    alert = found(ask(commands.ShowAlert(arguments.get("id", "")))).alerts[0]
    faults = [fault.name for fault in ask(commands.ListFaults()).faults]
    together = by_urgency(ask(commands.ListAlerts(incident=alert.incident)).alerts)
    others = [other for other in together if other.id != alert.id]
    statuses = sources(ask)
    return {
        "alert": alert,
        "others": Rows(others, page_asked(arguments), FEW),
        "last_seen": last_seen(statuses),
        "silent": [s for s in statuses if s.silent and s.name == alert.source],
        "pictures": of_alert(alert),
        "faults": faults,
        "like": [a for a in _like(ask, alert, alert.label in faults) if a not in others],
    }


def said(ask: Ask, arguments: Arguments) -> Content:
    return {"answers": Rows(ask(commands.ListAnswers()).answers[::-1], page_asked(arguments))}


def alerts(ask: Ask, arguments: Arguments, rows: int = ROWS_A_PAGE) -> Content:
    show, source, page = arguments.get("show", ""), arguments.get("source"), page_asked(arguments)
    # A limit keeps the newest, so the more urgent kinds are asked for on their own.
    listed = list(found(ask(commands.ListAlerts(source=source, open=True))).alerts)
    if show != "open":
        listed += newest(ask, page * rows, source=source, unanswered=True)
    if show not in ("open", "unanswered"):
        listed += newest(ask, page * rows, source=source)
    if show == "unanswered":
        listed = [alert for alert in listed if alert.answer is None]
    return {
        "alerts": Rows(incidents(listed), page, rows),
        "last_seen": last_seen(sources(ask)),
        "show": show,
        "source": source,
    }


def address_of_page(ask: Ask, arguments: Arguments) -> str:
    """The alert's page; or its source's, if the link names no alert that is still remembered.

    The link holds only what the metrics' labels and values do.
    """
    label = arguments.get("source")
    for status in sources(ask):
        if status.name is None or label_text(status.name) == label:
            break
    else:
        raise MissingError(f"There is no source “{label}”. It may have been retired.")
    for alert in ask(commands.ListAlerts(source=status.name)).alerts:
        paged_as = source_label(alert.source, (alert.opened.at or {}).get("partition"))
        if label_text(paged_as) == label and str(alert_number(alert)) == arguments.get("alert"):
            return address("alert", id=alert.id)
    return address("source", name=status.name)
