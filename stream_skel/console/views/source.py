"""One source, and one of its classes."""

from itertools import islice

from stream_skel.console.pictures.moves import bars
from stream_skel.console.pictures.skeletons import ellipses
from stream_skel.console.pictures.timeline import timeline
from stream_skel.console.views.common import Arguments, Ask, Content, MissingError, Rows, found
from stream_skel.pipeline import commands

ALERT_ROWS = 10
MAX_PORTRAITS = 4
"""With no `by`, each partition of a service has a model of its own."""
EXAMPLE_COLUMNS = 8


def _classes(ask: Ask, source: str | None) -> list[dict]:
    """Proposals first, then the largest. Partitions that share a class give it once."""
    entries = ask(commands.List(source=source)).classes
    ranked = sorted(entries, key=lambda entry: (entry["status"] != "proposed", -entry["size"]))
    return list({entry["name"]: entry for entry in ranked}.values())


def source(ask: Ask, arguments: Arguments) -> Content:
    name = arguments.get("name")
    statuses = found(ask(commands.ListSources(source=name))).sources
    statuses = [status for status in statuses if status.name == name]
    if not statuses:
        raise MissingError("The address names no source. Choose one from the fleet.")
    alerts = ask(commands.ListAlerts(source=name)).alerts
    portraits = ask(commands.Portray(source=name)).portraits[:MAX_PORTRAITS]
    last_seen = max((status.last_seen for status in statuses if status.last_seen), default=None)
    readings = sum(status.readings for status in statuses)
    drift: dict[str, float] = {}
    for moves in [portrait.drift for portrait in portraits] or [statuses[0].drift]:
        drift |= {f: move for f, move in moves.items() if abs(move) > abs(drift.get(f, 0))}
    return {
        "name": name,
        "status": statuses[0],
        "readings": readings,
        "last_seen": last_seen,
        "sensors": {sensor: state for s in statuses for sensor, state in s.sensors.items()},
        "open_count": sum(alert.is_open for alert in alerts),
        "alerts": Rows(alerts, 1, ALERT_ROWS),
        "timeline": timeline(alerts, last_seen, readings),
        "classes": _classes(ask, name),
        "drift": bars(drift, "Drift by feature"),
        "wander": sorted(statuses[0].wander.items(), key=lambda item: -abs(item[1])),
        "skeletons": [ellipses(portrait) for portrait in portraits],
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
        "alerts": Rows(alerts, 1, ALERT_ROWS),
        "timeline": timeline(alerts),
        "apart": bars(entry["apart"], "What sets it apart"),
        "drift": bars(entry["drift"]["features"], "Drift by feature"),
        "columns": list(islice(features, EXAMPLE_COLUMNS)),
        "skeletons": drawn and ellipses(drawn),
    }
