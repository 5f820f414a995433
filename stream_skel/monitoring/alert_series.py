"""The series from which the alert rules write a page: who, since when, and what is to blame."""

from collections.abc import Iterable
from datetime import datetime

from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.paging import alert_number, rounded, source_label
from stream_skel.monitoring.samples import Samples, no_samples
from stream_skel.monitoring.survey import Watched
from stream_skel.pipeline.alerts.records import Alert, Blame
from stream_skel.pipeline.records import Event

RECENT_SECONDS = 300
"""How long a new alert has series whatever else is open, even if it resolves before a scrape."""
SENSORS_A_PAGE = 3
MOST_ESCALATIONS = 5
"""Each has a series until its alert ends, since Alertmanager would tell its end as good news."""


class AlertSeries:
    """Shows the critical open alerts, then the oldest, whose pages must not end early, and the
    newest of all. An inactive alert pages nobody, and so has no series."""

    def __init__(self) -> None:
        self._opened: dict[str, float] = {}
        self._first_seen: dict[str, float] = {}

    def note(self, events: Iterable[Event], now: float) -> None:
        for event in events:
            if event.kind == "opened" and event.id is not None:
                self._opened[event.id] = now
                if len(self._opened) > m.MAX_WORST:
                    del self._opened[next(iter(self._opened))]

    def recent(self, now: float) -> dict[str, float]:
        """When the newest alerts opened, by their ids."""
        return {id: at for id, at in self._opened.items() if now - at < RECENT_SECONDS}

    def series(self, watched: list[Watched], recent: dict[str, float], now: float) -> Samples:
        alerts = [
            (source_label(alert.source, each.partition), alert)
            for each in watched
            for alert in reversed(each.alerts)
            if (alert.is_open or alert.source in each.sources) and not alert.inactive
        ]
        known = recent | self._first_seen
        self._first_seen = {alert.id: known.get(alert.id, now) for _, alert in alerts}
        alerts.sort(key=lambda pair: self._rank(pair[1]))
        samples = no_samples()
        samples["open_alerts"][()] = sum(alert.is_open for _, alert in alerts)
        samples["inactive_alerts"][()] = sum(a.inactive for each in watched for a in each.alerts)
        shown = alerts[: m.MAX_WORST] + [(s, a) for s, a in alerts[m.MAX_WORST :] if a.id in recent]
        for source, alert in shown:
            self._add(samples, source, alert)
        return dict(samples)

    def _rank(self, alert: Alert) -> tuple[bool, bool, float]:
        return not alert.is_open, alert.severity != "critical", self._first_seen[alert.id]

    def _add(self, samples: Samples, source: str, alert: Alert) -> None:
        key = source, alert_number(alert)
        samples["alert_number"][key] = alert_number(alert)
        if alert.is_open:
            label = "unknown" if alert.label is None else alert.label
            samples["alert_open"][*key, label, alert.sender, alert.severity, alert.incident] = 1
            for times in range(min(alert.further_escalations, MOST_ESCALATIONS)):
                samples["alert_worse"][*key, alert.incident, times + 1] = 1
            samples["alert_size_ratio"][key] = alert.size
            samples["alert_fault"][*key, alert.fault] = 1
        if alert.account is not None:
            samples["alert_account"][*key, alert.account.words] = 1
        time = alert.opened.time
        opened = datetime.fromisoformat(time).timestamp() if time else self._first_seen[alert.id]
        samples["alert_opened_timestamp_seconds"][key] = opened
        for sensor in alert.sensors[:SENSORS_A_PAGE]:
            _add_sensor(samples, (*key, sensor.name), sensor)


def _add_sensor(samples: Samples, key: tuple[object, ...], sensor: Blame) -> None:
    samples["alert_blame_ratio"][*key, sensor.trouble] = sensor.share
    if sensor.actual is not None:
        samples["alert_actual"][*key, sensor.unit] = rounded(sensor.actual, sensor.expected)
    if sensor.expected is not None:
        samples["alert_expected"][key] = rounded(sensor.expected, sensor.actual)
    if sensor.figure is not None:
        samples["alert_figure"][*key, sensor.figure.kind] = rounded(sensor.figure.actual)
        samples["alert_usual_figure"][key] = rounded(sensor.figure.usual)
    if sensor.limit is not None:
        samples["alert_limit"][key] = sensor.limit
    if (ahead := sensor.forecast) is not None and (time := ahead.likeliest.time) is not None:
        goal = "limit" if ahead.is_hard_limit else "critical"
        samples["alert_forecast_timestamp_seconds"][*key, goal] = datetime.fromisoformat(
            time
        ).timestamp()
