"""The part of a source's page that shows each sensor against its band."""

from datetime import timedelta

from stream_skel.console import words
from stream_skel.console.pictures.sensors import Curves, against_band, span_of
from stream_skel.console.views.common import Arguments, Ask, Content, Rows, page_asked, settings_of
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.commands import ShowTrends
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.trends import Trend
from stream_skel.readings.times import NO_TIME, parse_time

SENSORS_A_PAGE = 6


def _length(trend: Trend) -> str:
    first, last, points = trend.times[0], trend.times[-1], len(trend.times)
    span = 0 if NO_TIME in (first, last) else (last - first) * points / max(points - 1, 1)
    readings = words.count(points * trend.run, "reading")
    return words.duration(timedelta(microseconds=span)) or readings


def _blames(alert: Alert, sensor: str, trend: Trend) -> bool:
    """One that ended earlier may be an earlier model's, which counted its readings otherwise."""
    if alert.resolved and alert.resolved.time and parse_time(alert.resolved.time) < trend.times[0]:
        return False
    return sensor in (alert.first, *alert.features)


def trends(ask: Ask, arguments: Arguments, status: SourceStatus, alerts: list[Alert]) -> Content:
    """The sensors in trouble come first."""
    settings = settings_of(ask)
    troubled = {*status.sensors, *(name for a in alerts if a.is_open for name in a.features)}
    names = sorted(settings.sensors, key=lambda name: name not in troubled)
    sensors = Rows(names, page_asked(arguments), SENSORS_A_PAGE)
    spans = ask(ShowTrends(tuple(sensors.shown), source=status.name)).trends
    if not (spans and names):
        return {"trend": None}
    trend = next((each for each in spans if str(each.run) == arguments.get("run")), spans[0])
    pictures = {
        name: against_band(
            name,
            trend.readings,
            trend.times,
            Curves(*curves),
            [span_of(alert) for alert in alerts if _blames(alert, name, trend)],
            settings.limits.get(name, (None, None)),
        )
        for name, curves in trend.sensors.items()
    }
    return {
        "trend": trend,
        "spans": {each.run: _length(each) for each in spans},
        "sensors": sensors,
        "pictures": pictures,
        "settings": settings,
    }
