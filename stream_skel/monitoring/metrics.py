"""The one object through which `serve`, `run` and `demo` report, and which a scrape reads."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

from numpy.typing import ArrayLike
from prometheus_client.core import Metric as Family

from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.alert_series import AlertSeries
from stream_skel.monitoring.gauges import gauges
from stream_skel.monitoring.samples import Histogram, families
from stream_skel.monitoring.survey import Survey, Watched, between_batches
from stream_skel.monitoring.traffic import Traffic
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event, Outcome

LIVE_SECONDS = 120
"""How long the loop may go without a beat. A first compile on a busy machine fits within it."""


class Metrics:
    """The metrics and health of one process. The loop reports; any thread may `collect`."""

    def __init__(
        self, topic: str, clock: Callable[[], float] = time.time, shadow: str | None = None
    ) -> None:
        """No alert rule fires for the series of a `shadow` service, which carry its name."""
        self._labels = {"topic": topic} | ({"shadow": shadow} if shadow else {})
        self._clock = clock
        self._reporting = threading.Lock()  # held only briefly, and never with a monitor's lock
        self._scraping = threading.Lock()
        self._traffic = Traffic()
        self._alerts = AlertSeries()
        self._latency = Histogram(m.LATENCY)
        self._watched: dict[int | None, Watched] = {}
        self._urgent: set[str | None] = set()
        self._beat: tuple[float, bool] | None = None
        self._survey = Survey(clock)

    def watch(self, monitor: Monitor, partition: int | None = None) -> None:
        """Show a monitor's models, in place of any that the partition had."""
        watched = Watched(monitor, partition, self._clock())
        with self._reporting:
            self._watched[partition] = watched

    def drop(self, partition: int | None) -> None:
        """Remove a partition's series."""
        with self._reporting:
            self._watched.pop(partition, None)
            for metric in (m.LAG, m.SNAPSHOT):
                self._traffic.totals[metric].pop((partition,), None)

    def count(self, outcome: Outcome) -> None:
        """Count a batch, once its answers are out."""
        with self._reporting:
            self._traffic.count(outcome, self._clock())
        self.events(outcome.events)

    def events(self, events: Sequence[Event]) -> None:
        """Count a command's events. The next scrape reads their sources first."""
        with self._reporting:
            self._traffic.count_events(events)
            self._alerts.note(events, self._clock())
            self._urgent.update(event.source for event in events)

    def _add(self, metric: m.Metric, amount: float, *labels: object) -> None:
        with self._reporting:
            self._traffic.totals[metric][labels] += amount

    def refused(self, reason: str, n: int = 1) -> None:
        """Count messages refused before they reached a monitor. With n=0, announce a reason."""
        self._add(m.REFUSED, n, reason)

    def committed(self, latencies: ArrayLike) -> None:
        """Count a transaction, with the seconds that each of its messages waited."""
        self._add(m.COMMITS, 1, "committed")
        self._add(m.COMMITS, 0, "aborted")
        with self._reporting:
            self._latency.observe(latencies)

    def aborted(self) -> None:
        self._add(m.COMMITS, 1, "aborted")

    def moved(self, messages: int) -> None:
        self._add(m.MOVED, messages)

    def restored(self, seconds: float) -> None:
        self._add(m.RESTORES, 1)
        self._add(m.RESTORE_SECONDS, seconds)

    def lag(self, partition: int, messages: int) -> None:
        with self._reporting:
            self._traffic.totals[m.LAG][partition,] = messages

    def snapshot(self, partition: int, unix_time: float) -> None:
        with self._reporting:
            self._traffic.totals[m.SNAPSHOT][partition,] = unix_time

    def beat(self, ready: bool | None = None) -> None:
        """The service's loop has turned; None leaves its readiness as it was.

        From the first call on, health depends on these.
        """
        if ready is None:
            ready = self._beat is not None and self._beat[1]
        self._beat = self._clock(), ready

    @property
    def live(self) -> bool:
        return self._beat is None or self._clock() - self._beat[0] < LIVE_SECONDS

    @property
    def ready(self) -> bool:
        return bool(self._watched) if self._beat is None else self.live and self._beat[1]

    def collect(self) -> Iterator[Family]:
        """Every series, as prometheus-client asks of a collector."""
        with self._scraping:
            with self._reporting:
                watched, recent = list(self._watched.values()), self._alerts.recent(self._clock())
                urgent, self._urgent = self._urgent, set()
            self._survey.read(watched, urgent)
            for each in between_batches(watched):  # a page never waits for its source's turn
                each.read_alerts(recent)
            sources, now = [s for each in watched for s in each.sources.values()], self._clock()
            as_of = min([now, *(each.read_at for each in watched), *(s.read_at for s in sources)])
            classes = {(info.status, info.name) for source in sources for info in source.classes}
            samples = gauges(sources) | self._alerts.series(watched, recent, now)
            samples |= {m.SURVEY_AGE: {(): now - as_of}, m.READY: {(): self.ready}}
            with self._reporting:
                self._traffic.keep_only(classes, as_of)
                samples |= self._traffic.last_seen(samples[m.CLASS_SHARE], now)
                totals = self._survey.totals | self._traffic.totals
                samples |= {metric: dict(series) for metric, series in totals.items()}
                histograms = [
                    h.family(self._labels) for h in (self._traffic.novelty, self._latency)
                ]
        yield from histograms
        yield from families(samples, self._labels)
