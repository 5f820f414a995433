"""One source, and one of its classes."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from stream_skel.console import words
from stream_skel.console.pictures.sensors import Curves, against_band, span_of
from stream_skel.console.pictures.skeletons import ellipses
from stream_skel.console.pictures.timeline import timeline
from stream_skel.console.views.common import (
    FEW,
    Arguments,
    Ask,
    Content,
    MissingError,
    Rows,
    fleet_time,
    found,
    incidents,
    last_seen,
    page_asked,
    settings_of,
    silences_ahead,
    sources,
)
from stream_skel.monitoring.paging import DRIFTED, has_drifted
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.trends import Trend
from stream_skel.readings.times import NO_TIME, parse_time

SENSORS_A_PAGE = 6
MAX_PORTRAITS = 4
"""With no `by`, each partition of a service has a model of its own."""


class Bar(NamedTuple):
    feature: str
    move: float
    length: float
    """From -1 to 1."""
    is_far: bool


def _bars(moves: Mapping[str, float]) -> list[Bar]:
    """The largest moves that would show, in standard deviations."""
    largest = sorted(moves.items(), key=lambda item: -abs(item[1]))[:FEW]
    reach = max([2 * DRIFTED, *map(abs, moves.values())])
    return [Bar(name, sd, sd / reach, abs(sd) > DRIFTED) for name, sd in largest if round(sd, 1)]


def _classes(ask: Ask, source: str | None) -> list[dict]:
    """Proposals first, then the largest. Partitions that share a class give it once."""
    entries = ask(commands.List(source=source)).classes
    ranked = sorted(entries, key=lambda entry: (entry["status"] != "proposed", -entry["size"]))
    return list({entry["name"]: entry for entry in ranked}.values())


def _history(alerts: list[Alert], status: SourceStatus) -> Content:
    return {
        "alerts": Rows(incidents(alerts), 1, FEW),
        "last_seen": last_seen([status]),
        "timeline": timeline(alerts, status.last_seen, status.readings),
    }


def source(ask: Ask, arguments: Arguments) -> Content:
    name = arguments.get("name")
    status = next((status for status in sources(ask, name) if status.name == name), None)
    if status is None:
        raise MissingError("The address names no source. Choose one from the fleet.")
    # A source with no model of its own gets the shared model's classes, and may get its alerts.
    alerts = [a for a in ask(commands.ListAlerts(source=name)).alerts if a.source == name]
    portraits = [] if status.light else ask(commands.Portray(source=name)).portraits
    announced = silences_ahead(ask, fleet_time(sources(ask)))
    return {
        "name": name,
        "status": status,
        "own_alerts": alerts,
        "announced": [each for each in announced if each.source in (None, name)],
        **_trends(ask, arguments, status, alerts),
        **_history(alerts, status),
        "classes": _classes(ask, name),
        "drift": _bars(status.drift),
        "drifted": {each.name for each in status.class_drift if has_drifted(each)},
        "skeletons": [ellipses(portrait) for portrait in portraits[:MAX_PORTRAITS]],
    }


def class_(ask: Ask, arguments: Arguments) -> Content:
    source = arguments.get("source")
    entry = found(ask(commands.Show(arguments.get("name", ""), source=source))).classes[0]
    source, name = entry["source"], entry["name"]
    alerts = ask(commands.ListAlerts(source=source, label=name)).alerts
    portraits = ask(commands.Portray(source=source)).portraits
    drawn = next((p for p in portraits if any(s.label == name for s in p.skeletons)), None)
    known = [other["name"] for other in _classes(ask, source) if other["status"] == "known"]
    features = dict.fromkeys([*entry["apart"], *(f for row in entry["examples"] for f in row)])
    return {
        "entry": entry,
        "others": [other for other in known if other != name],
        **_history(alerts, status := sources(ask, source)[0]),
        "status": status,
        "own_alerts": ask(commands.ListAlerts(source=source, open=True)).alerts,
        "apart": _bars(entry["apart"]),
        "drift": _bars(entry["drift"]["features"]),
        "columns": list(islice(features, FEW)),
        "skeletons": drawn and ellipses(drawn),
    }


def _length(trend: Trend) -> str:
    first, last, points = trend.times[0], trend.times[-1], len(trend.times)
    span = 0 if NO_TIME in (first, last) else (last - first) * points / max(points - 1, 1)
    readings = words.count(points * trend.run, "reading")
    return words.duration(timedelta(microseconds=span)) or readings


def _blames(alert: Alert, sensor: str, trend: Trend) -> bool:
    """Whether an alert blames a sensor within a trend. An older one may be an earlier model's."""
    if alert.resolved and alert.resolved.time and parse_time(alert.resolved.time) < trend.times[0]:
        return False
    return sensor in (alert.first, *alert.features)


def _trends(ask: Ask, arguments: Arguments, status: SourceStatus, alerts: list[Alert]) -> Content:
    """Each sensor against its band. Those in trouble come first."""
    settings = settings_of(ask)
    troubled = {*status.sensors, *(name for a in alerts if a.is_open for name in a.features)}
    names = sorted(settings.sensors, key=lambda name: name not in troubled)
    sensors = Rows(names, page_asked(arguments), SENSORS_A_PAGE)
    spans = ask(commands.ShowTrends(tuple(sensors.shown), source=status.name)).trends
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
