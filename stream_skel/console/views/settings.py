"""What the engineer knows: each sensor's limits and direction, the inputs, and the silences."""

from datetime import UTC, datetime, timedelta

from stream_skel.console.views.common import (
    Arguments,
    Ask,
    Content,
    Rows,
    fleet_time,
    page_asked,
    settings_of,
    silences_ahead,
    sources,
)

_OFFERED = timedelta(hours=2)
"""The length of the silence that the form starts with."""


def settings(ask: Ask, arguments: Arguments) -> Content:
    known, latest = settings_of(ask), fleet_time(sources(ask))
    start = latest or datetime.now(UTC)
    return {
        "settings": known,
        "sensors": Rows(known.sensors, page_asked(arguments)),
        "announced": silences_ahead(ask, latest),
        "source": arguments.get("source", ""),
        "period": [f"{time:%Y-%m-%dT%H:%M}" for time in (start, start + _OFFERED)],
    }
