"""Reads the watched monitors for a scrape, within a budget of processor time.

Reading every model of a large fleet would take longer than the loop can spare. So each source's
figures are kept, and a scrape renews the most overdue of them in a share of the time since the
last scrape.
"""

import itertools
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import ClassInfo, Counts
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.paging import source_label
from stream_skel.monitoring.samples import no_samples
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.status import SourceStatus

SHARE_OF_TIME = 0.005
MOST_SECONDS = 0.1
LOCK_WAIT_SECONDS = 2.0
_NO_COUNTS = Counts(0, 0, 1, 0, 0.0, 0, 0, 0, 0)


@dataclass
class Source:
    """What was last read of one source."""

    name: str
    status: SourceStatus
    readings: int
    """This and `last_seen` are renewed at every turn, unlike the rest."""
    last_seen: float
    counts: Counts
    classes: list[ClassInfo] = field(default_factory=list)
    read_at: float = 0.0
    """When the status and classes were last known to be current."""
    changed: bool = True
    urgent: bool = False


class Watched:
    """A monitor, with what was last read of its sources and alerts."""

    def __init__(self, monitor: Monitor, partition: int | None, now: float) -> None:
        self.monitor, self.partition = monitor, partition
        self.sources: dict[str | None, Source] = {}
        self.alerts: list[Alert] = []
        """The open ones, and those that opened lately."""
        self.read_at, self._answers = now, monitor.fleet.library.version
        self._earlier = {name: model.counts for name, model in monitor.models().items()}
        """The models' work before the watch, which is another process's."""

    def list_sources(self, now: float) -> None:
        """See which sources have sent readings, and renew the status of those in the news.

        A source that has expired or was retired is dropped, and its series with it.
        """
        before, self.sources = self.sources, {}
        plotted = {alert.source for alert in self.alerts[-m.MAX_WORST :]}  # on the dashboard
        answers, self._answers = self._answers, self.monitor.fleet.library.version
        for each in before.values() if answers != self._answers else ():
            each.changed = True  # an answer may have renamed the classes of any source
        for name in self.monitor.fleet.listed():
            source, readings = before.get(name), self.monitor.fleet.readings(name)
            if source is None:
                [status], label = self.monitor.status(name), source_label(name, self.partition)
                earlier = self._earlier.pop(name, _NO_COUNTS)
                source = Source(label, status, readings, now, earlier, read_at=self.read_at)
            elif readings != source.readings:
                source.readings, source.last_seen, source.changed = readings, now, True
            if source.urgent or name in plotted:
                [source.status] = self.monitor.status(name)
            if not (source.changed or source.urgent):
                source.read_at = now
            self.sources[name] = source
        self.read_at = now

    def read_alerts(self, recent: Collection[str]) -> None:
        """Read the open alerts, and those of the `recent` ids that are this monitor's."""
        over = {alert.id: alert for alert in self.alerts if not alert.is_open}
        self.alerts = list(self.monitor.apply(commands.ListAlerts(open=True)).alerts)
        for id in set(recent) - {alert.id for alert in self.alerts}:
            self.alerts += (
                [over[id]] if id in over else self.monitor.apply(commands.ShowAlert(id)).alerts
            )


def locked_in_turn(watched: list[Watched]) -> Iterator[Watched]:
    """Each monitor in turn, with its lock held. One that stays busy is left out."""
    give_up = time.monotonic() + LOCK_WAIT_SECONDS
    for each in watched:
        if each.monitor.lock.acquire(timeout=max(give_up - time.monotonic(), 0)):
            try:
                yield each
            finally:
                each.monitor.lock.release()


class Survey:
    """Keeps the sources' figures current, and totals the work that their models have done."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.totals = no_samples()
        self._add_work(_NO_COUNTS, _NO_COUNTS)
        self._clock = clock
        self._read_at = -math.inf

    def read(self, watched: list[Watched], urgent: Iterable[str | None]) -> None:
        """Renew what there is time for, beginning with the sources named in `urgent`."""
        for name, each in itertools.product(urgent, watched):
            if name in each.sources:
                each.sources[name].urgent = True
        before, self._read_at = self._read_at, self._clock()
        end = time.thread_time() + min(SHARE_OF_TIME * (self._read_at - before), MOST_SECONDS)
        for done, each in enumerate(locked_in_turn(watched)):
            now = time.thread_time()
            self._read_monitor(each, until=now + (end - now) / (len(watched) - done))

    def _read_monitor(self, watched: Watched, until: float) -> None:
        now = self._read_at
        watched.list_sources(now)
        models = watched.monitor.models()
        overdue = [s for s in watched.sources.values() if s.changed or s.urgent]
        for source in sorted(overdue, key=lambda s: (not s.urgent, s.read_at)):
            [source.status] = watched.monitor.status(source.status.name)
            if source.status.name in models:
                self._read_model(source, models[source.status.name])
            source.read_at, source.changed, source.urgent = now, False, False
            if time.thread_time() > until:
                break

    def _read_model(self, source: Source, model: SkeletonClassifier) -> None:
        self._add_work(source.counts, model.counts)
        source.counts = model.counts
        named = source.status.recognised
        source.classes = [
            replace(info, name=named[info.name], status="known") if info.name in named else info
            for info in model.classes
        ]

    def _add_work(self, before: Counts, after: Counts) -> None:
        for metric, labels, work in [
            ("cr_rounds_total", (), after.rounds - before.rounds),
            ("cr_round_seconds_total", (), after.round_seconds - before.round_seconds),
            (
                "update_steps_total",
                ("first_order",),
                after.first_order_steps - before.first_order_steps,
            ),
            ("update_steps_total", ("exact",), after.exact_steps - before.exact_steps),
            (
                "update_steps_total",
                ("factorisation",),
                after.factorisations - before.factorisations,
            ),
        ]:
            self.totals[metric][labels] += max(work, 0)
