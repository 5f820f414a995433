"""Where a link from Alertmanager leads. It holds only what the metrics' labels and values do."""

from stream_skel.console.rendering import address
from stream_skel.console.views.common import Arguments, Ask, MissingError, sources
from stream_skel.monitoring.paging import alert_number, source_label
from stream_skel.monitoring.samples import label_text
from stream_skel.pipeline import commands


def address_of_page(ask: Ask, arguments: Arguments) -> str:
    """The alert's page; or its source's, if the link names no alert that is still remembered."""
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
