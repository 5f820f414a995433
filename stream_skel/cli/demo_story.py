"""What happens in the demo. The mishaps' true names serve only the operator and the summary."""

from collections import Counter
from datetime import UTC, datetime

import msgspec

from stream_skel.cli.demo_fleet import INTERVAL, Mishap, Station
from stream_skel.monitoring import Metrics
from stream_skel.monitoring.paging import DRIFTED
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.readings import read_frame

STEPS = 60
STEP_READINGS = 50
READINGS = STEPS * STEP_READINGS
SEED_READINGS = 1_200
START = datetime(2025, 3, 3, 6, tzinfo=UTC)
_OPERATOR = "demo operator"
_RESPONSE_READINGS = 80
"""How long the operator takes to answer."""

_STORY = [
    Mishap("pump-1", "leak", 480, 680),
    Mishap("pump-1", "wear", 700, 2_900),
    Mishap("pump-2", "cooling flush", 1_080, 1_240),
    Mishap("pump-2", "cooling flush", 1_690, 1_850),
    Mishap("pump-2", "frozen", 2_280),
    Mishap("pump-3", "leak", 2_910),
]
_ANSWERS = {_STORY[0]: "seal leak", _STORY[2]: None}
"""What the operator calls these. None is a false alarm."""
_MORE_FOR_THE_CONSOLE = [
    Mishap("pump-5", "cavitation", 1_120, 1_230),
    Mishap("pump-8", "leak", 1_700, 1_880),
    Mishap("pump-5", "cavitation", 2_330, 2_460),
    Mishap("pump-7", "garbled", 2_500),
    Mishap("pump-5", "cavitation", 2_870),
]


class Story:
    """A monitor grown from an unlabelled seed, a station of pumps, and an operator."""

    def __init__(self, for_console: bool = False, metrics: Metrics | None = None) -> None:
        """For the console there are more pumps, and the story ends at the present time."""
        pumps, self.mishaps, self._start = 3, _STORY, START
        if for_console:
            pumps, self.mishaps = 8, _STORY + _MORE_FOR_THE_CONSOLE
            self._start = datetime.now(UTC).replace(microsecond=0) - READINGS * INTERVAL
        self.station = Station(pumps, self.mishaps, SEED_READINGS, self._start)
        self.monitor = Monitor.bootstrap(self.station.seed, by="pump")
        self.news: list[tuple[datetime, str]] = []
        self._metrics, self._unanswered = metrics, dict(_ANSWERS)
        if metrics:
            metrics.watch(self.monitor)
        self._drifting: set[tuple[str | None, str]] = set()
        found = Counter(entry["source"] for entry in self.monitor.apply(commands.List()).classes)
        for pump, classes in found.items():
            self._tell(f"{pump}: found {classes} classes in {SEED_READINGS:,} unlabelled readings")

    @property
    def now(self) -> datetime:
        return self._start + self.station.position * INTERVAL

    def _tell(self, text: str, time: str | None = None) -> None:
        self.news.append((datetime.fromisoformat(time) if time else self.now, text))

    def observe(self, n: int) -> list[Event]:
        """Decide every pump's next n readings."""
        batch = read_frame(self.monitor.settings.schema, self.station.take(n))
        outcome = self.monitor.process(batch)
        if self._metrics:
            self._metrics.count(outcome)
        return outcome.events

    def step(self) -> None:
        for event in self.observe(STEP_READINGS):
            self._tell(event.message, event.time)
        self._answer()
        self._notice_drift()

    def cause(self, alert: Alert) -> Mishap | None:
        """The latest mishap that was under way when an alert opened."""
        during = [
            mishap
            for mishap in self.mishaps
            if mishap.pump == alert.source and mishap.start <= alert.opened.reading < mishap.stop
        ]
        return max(during, key=lambda mishap: mishap.start, default=None)

    def _answer(self) -> None:
        for alert in self.monitor.alerts:
            cause = self.cause(alert)
            due = self.station.position >= alert.opened.reading + _RESPONSE_READINGS
            if due and cause in self._unanswered:
                name = self._unanswered.pop(cause)
                answer = (
                    commands.MarkFault(alert.id, name) if name else commands.MarkNormal(alert.id)
                )
                self.monitor.apply(
                    msgspec.structs.replace(answer, when=self.now.isoformat(), who=_OPERATOR)
                )
                verdict = f"it is a {name}" if name else f"a {cause.kind} is normal"
                self._tell(f"{alert.source}: the operator answers that {verdict}")

    def _notice_drift(self) -> None:
        for pump in self.monitor.status():
            for sensor, move in pump.drift.items():
                if abs(move) > DRIFTED and (pump.name, sensor) not in self._drifting:
                    self._drifting.add((pump.name, sensor))
                    self._tell(f"{pump.name}: {sensor} is drifting, by {move:+.1f} sd so far")

    def summary(self) -> list[str]:
        """What really happened, beside what the monitor made of it."""
        alerts = self.monitor.alerts
        statuses = {status.name: status for status in self.monitor.status()}
        lines = []
        for mishap in self.mishaps:
            status = statuses[mishap.pump]
            pages = [alert for alert in alerts if self.cause(alert) == mishap]
            first = min(pages, key=lambda alert: alert.opened.reading, default=None)
            if first:
                result = f"paged after {first.opened.reading - mishap.start + 1} readings"
                if first.answer:
                    result += ", and was answered"
                elif first.label is not None:
                    result += f", as {first.label!r}"
            elif mishap.kind in status.sensors.values():
                result = "reported, with no page"
            else:
                result = "no page"
            what = f"{mishap.kind} thermometer" if mishap.kind == "frozen" else mishap.kind
            lines.append(
                f"{self._start + mishap.start * INTERVAL:%H:%M} {mishap.pump}, {what}: {result}."
            )
        false = sum(self.cause(alert) is None for alert in alerts)
        readings = self.station.position * len(statuses)
        return [*lines, f"Pages with no cause, in {readings:,} readings: {false}."]
