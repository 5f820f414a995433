"""The one object through which `serve`, `run` and `demo` report, and which a scrape reads."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from prometheus_client.core import Metric as Family

from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.alert_series import AlertSeries
from stream_skel.monitoring.gauges import gauges
from stream_skel.monitoring.samples import Histogram, Samples, families, no_samples
from stream_skel.monitoring.survey import Survey, Watched, between_batches
from stream_skel.monitoring.traffic import Traffic
from stream_skel.pipeline.records import Event, Outcome

if TYPE_CHECKING:
    from stream_skel.pipeline.monitor import Monitor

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
        self._service = no_samples()
        self._latency = Histogram(m.LATENCY)
        self._watched: dict[int | None, Watched] = {}
        self._urgent: set[str | None] = set()
        self._beat: tuple[float, bool] | None = None
        self._survey = Survey(clock)
        self._surveyed: list[Watched] | None = None
        self._gauges: Samples = {}
        self._as_of = clock()

    def watch(self, monitor: "Monitor", partition: int | None = None) -> None:
        """Show a monitor's models, in place of any that the partition had."""
        watched = Watched(monitor, partition, self._clock())
        with self._reporting:
            self._watched[partition] = watched

    def drop(self, partition: int | None) -> None:
        """Remove a partition's series."""
        with self._reporting:
            self._watched.pop(partition, None)
            for metric in (m.LAG, m.SNAPSHOT):
                self._service[metric].pop((partition,), None)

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

    def refused(self, reason: str, n: int = 1) -> None:
        """Count messages refused before they reached a monitor. With n=0, announce a reason."""
        with self._reporting:
            self._traffic.totals[m.REFUSED][reason,] += n

    def committed(self, latencies: ArrayLike) -> None:
        """Count a transaction, with the seconds that each of its messages waited."""
        with self._reporting:
            self._count_commits(committed=1)
            self._latency.observe(latencies)

    def aborted(self) -> None:
        with self._reporting:
            self._count_commits(aborted=1)

    def _count_commits(self, committed: int = 0, aborted: int = 0) -> None:
        self._service[m.COMMITS]["committed",] += committed
        self._service[m.COMMITS]["aborted",] += aborted

    def moved(self, messages: int) -> None:
        with self._reporting:
            self._service[m.MOVED][()] += messages

    def restored(self, seconds: float) -> None:
        with self._reporting:
            self._service[m.RESTORES][()] += 1
            self._service[m.RESTORE_SECONDS][()] += seconds

    def lag(self, partition: int, messages: int) -> None:
        with self._reporting:
            self._service[m.LAG][partition,] = messages

    def snapshot(self, partition: int, unix_time: float) -> None:
        with self._reporting:
            self._service[m.SNAPSHOT][partition,] = unix_time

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
            self._renew_gauges()
            alerts = self._read_alerts()
            with self._reporting:
                now = self._clock()
                samples: Samples = {
                    **self._gauges,
                    **alerts,
                    **self._survey.totals,
                    **self._traffic.last_seen(self._gauges[m.CLASS_SHARE], now),
                    **self._traffic.totals,
                    **self._service,
                    m.SURVEY_AGE: {(): now - self._as_of},
                    m.READY: {(): self.ready},
                }
                samples = {metric: dict(series) for metric, series in samples.items()}
                histograms = [
                    h.family(self._labels) for h in (self._traffic.novelty, self._latency)
                ]
        yield from histograms
        yield from families(samples, self._labels)

    def _read_alerts(self) -> Samples:
        """A page never waits for the survey's budget."""
        with self._reporting:
            watched, recent = list(self._watched.values()), self._alerts.recent(self._clock())
        for each in between_batches(watched):
            each.read_alerts(recent)
        return self._alerts.series(watched, recent, self._clock())

    def _renew_gauges(self) -> None:
        with self._reporting:
            watched = list(self._watched.values())
            if not self._survey.due() and watched == self._surveyed:
                return
            urgent, self._urgent = self._urgent, set()
        started = time.thread_time()
        self._survey.read(watched, urgent)
        sources = [source for each in watched for source in each.sources.values()]
        self._gauges, self._surveyed = gauges(sources), watched
        times = [each.read_at for each in watched] + [source.read_at for source in sources]
        self._as_of = min(times, default=self._clock())
        classes = {(info.status, info.name) for source in sources for info in source.classes}
        with self._reporting:
            self._traffic.keep_only(classes, self._as_of)
        self._survey.spend(time.thread_time() - started)
