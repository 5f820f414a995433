"""The one object through which `serve`, `run` and `demo` report, and which a scrape reads."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from prometheus_client.core import Metric as Family

from stream_skel.monitoring.alert_series import AlertSeries
from stream_skel.monitoring.counts import Counts
from stream_skel.monitoring.gauges import gauges
from stream_skel.monitoring.samples import families, observe
from stream_skel.monitoring.survey import Survey, Watched, locked_in_turn
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event, Outcome

LIVE_SECONDS = 120
"""How long the loop may go without a beat. A first compile on a busy machine fits within it."""


class Metrics:
    """The metrics and health of one process. The loop reports; any thread may `collect`.

    A metric goes by its name in the catalogue.
    """

    def __init__(
        self, topic: str, clock: Callable[[], float] = time.time, shadow: str | None = None
    ) -> None:
        """No alert rule fires for the series of a `shadow` service, which carry its name."""
        self._labels = {"topic": topic} | ({"shadow": shadow} if shadow else {})
        self._clock = clock
        self._reporting = threading.Lock()  # held only briefly, and never with a monitor's lock
        self._scraping = threading.Lock()
        self._counts, self._alerts, self._survey = Counts(), AlertSeries(), Survey(clock)
        self._watched: dict[int | None, Watched] = {}
        self._urgent: set[str | None] = set()
        self._beat: tuple[float, bool] | None = None

    def watch(self, monitor: Monitor, partition: int | None = None) -> None:
        """Show a monitor's models, in place of any that the partition had."""
        if partition not in self._watched or self._watched[partition].monitor is not monitor:
            watched = Watched(monitor, partition, self._clock())
            with self._reporting:
                self._watched[partition] = watched

    def drop(self, partition: int | None) -> None:
        """Remove a partition's series."""
        with self._reporting:
            self._watched.pop(partition, None)
            for name in ("consumer_lag_messages", "snapshot_timestamp_seconds"):
                self._counts.totals[name].pop((partition,), None)

    def count(self, outcome: Outcome) -> None:
        """Count a batch, once its answers are out."""
        with self._reporting:
            self._counts.count(outcome, self._clock())
        self.events(outcome.events)

    def events(self, events: Sequence[Event]) -> None:
        """Count a command's events. The next scrape reads their sources first."""
        with self._reporting:
            for event in events:
                self._counts.totals["events_total"][event.kind,] += 1
                self._urgent.add(event.source)
            self._alerts.note(events, self._clock())

    def add(self, counter: str, amount: float, *labels: object) -> None:
        with self._reporting:
            self._counts.totals[counter][labels] += amount

    def set(self, gauge: str, value: float, *labels: object) -> None:
        with self._reporting:
            self._counts.totals[gauge][labels] = value

    def observe(self, histogram: str, values: np.ndarray) -> None:
        with self._reporting:
            observe(self._counts.totals, histogram, values)

    def beat(self, ready: bool | None = None) -> None:
        """The service's loop has turned; None leaves its readiness as it was.

        From the first call on, health depends on these.
        """
        was_ready = self._beat is not None and self._beat[1]
        self._beat = self._clock(), was_ready if ready is None else ready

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
            for each in locked_in_turn(watched):  # a page never waits for its source's turn
                each.read_alerts(recent)
            sources, now = [s for each in watched for s in each.sources.values()], self._clock()
            as_of = min([now, *(each.read_at for each in watched), *(s.read_at for s in sources)])
            samples = gauges(sources) | self._alerts.series(watched, recent, now)
            with self._reporting:
                counts = self._counts
                counts.keep_only({(c.status, c.name) for s in sources for c in s.classes}, as_of)
                totals = self._survey.totals | counts.totals
                samples |= {name: dict(series) for name, series in totals.items()} | {
                    "survey_age_seconds": {(): now - as_of},
                    "ready": {(): self.ready},
                    "proposals_total": {(): totals["events_total"]["proposed",]},
                    # A class's clock starts at the first scrape that shows it.
                    "class_last_seen_timestamp_seconds": {
                        key: counts.seen.setdefault(key[0], now)
                        for key in samples["class_share_ratio"]
                    },
                }
        return families(samples, self._labels)
