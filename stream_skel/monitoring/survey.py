"""Reads the watched pipelines for a scrape, within a budget of processor time.

Reading every model of a large fleet would take longer than the loop can spare. So each source's
figures are kept, and a scrape renews the most overdue of them with the time that has accrued.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stream_skel.model.records import ClassInfo, Counts, Drift, Label
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.drift import class_drifts, wandering_levels
from stream_skel.monitoring.samples import no_samples
from stream_skel.pipeline.status import SourceStatus

if TYPE_CHECKING:
    from stream_skel.pipeline.pipeline import Pipeline

SHARE_OF_TIME = 0.005
MAX_CREDIT_SECONDS = 0.1
LOCK_WAIT_SECONDS = 2.0
_NO_COUNTS = Counts(0, 0, 1, 0, 0.0, 0, 0, 0)


def source_label(name: str | None, partition: int | None) -> str:
    """Where a model has no `by`, each partition is one source."""
    if name is not None:
        return name
    return "all" if partition is None else f"partition-{partition}"


@dataclass
class Source:
    """What was last read of one source."""

    name: str
    status: SourceStatus
    last_seen: float
    counts: Counts = _NO_COUNTS
    classes: list[ClassInfo] = field(default_factory=list)
    drift: dict[Label, Drift] = field(default_factory=dict)
    wandering: dict[str, float] = field(default_factory=dict)
    read_at: float = 0.0
    """When the classes were last known to be current."""
    changed: bool = True
    urgent: bool = False


class Watched:
    """A pipeline and its sources."""

    def __init__(self, pipeline: "Pipeline", partition: int | None, now: float) -> None:
        self.pipeline = pipeline
        self.sources: dict[str | None, Source] = {}
        self.read_at = now
        self._partition = partition
        with pipeline.lock:
            self.read_statuses(now)
            for source in self.sources.values():  # work done before now is another process's
                if source.status.model is not None:
                    source.counts = source.status.model.counts

    def read_statuses(self, now: float) -> None:
        for status in self.pipeline.status():
            source = self.sources.get(status.name)
            if source is None:
                name = source_label(status.name, self._partition)
                source = self.sources[status.name] = Source(name, status, now, read_at=self.read_at)
            elif status.readings != source.status.readings:
                source.last_seen, source.changed = now, True
            source.status = status
            if not (source.changed or source.urgent):
                source.read_at = now
        self.read_at = now


class Survey:
    """Keeps the sources' figures current, and totals the work that their models have done."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.totals = no_samples()
        self._add_work(_NO_COUNTS, _NO_COUNTS)
        self._clock = clock
        self._credit = MAX_CREDIT_SECONDS
        self._credited_at = clock()

    def due(self) -> bool:
        """Whether there is time to spend."""
        now = self._clock()
        earned = SHARE_OF_TIME * max(now - self._credited_at, 0)
        self._credit, self._credited_at = min(self._credit + earned, MAX_CREDIT_SECONDS), now
        return self._credit > 0

    def spend(self, seconds: float) -> None:
        self._credit -= seconds

    def read(self, watched: list[Watched], urgent: Iterable[str | None]) -> None:
        """Renew what the credit allows, beginning with the sources named in `urgent`."""
        for name in urgent:
            for each in watched:
                if name in each.sources:
                    each.sources[name].urgent = True
        started, give_up = time.thread_time(), time.monotonic() + LOCK_WAIT_SECONDS
        for done, each in enumerate(watched):
            if each.pipeline.lock.acquire(timeout=max(give_up - time.monotonic(), 0)):
                try:
                    now = time.thread_time()
                    left = self._credit - (now - started)
                    self._read_pipeline(each, until=now + left / (len(watched) - done))
                finally:
                    each.pipeline.lock.release()

    def _read_pipeline(self, watched: Watched, until: float) -> None:
        now = self._clock()
        watched.read_statuses(now)
        overdue = [s for s in watched.sources.values() if s.changed or s.urgent]
        for source in sorted(overdue, key=lambda s: (not s.urgent, s.read_at)):
            self._read_model(source, watched.pipeline.settings.rates)
            source.read_at, source.changed, source.urgent = now, False, False
            if time.thread_time() > until:
                break

    def _read_model(self, source: Source, rates: tuple[str, ...]) -> None:
        model = source.status.model
        if model is None:
            return
        before, source.counts = source.counts, model.counts
        self._add_work(before, source.counts)
        source.classes = model.classes
        source.drift = class_drifts(source.status, source.classes, rates)
        source.wandering = wandering_levels(source.status, rates)

    def _add_work(self, before: Counts, after: Counts) -> None:
        for metric, labels, work in [
            (m.CR_ROUNDS, (), after.rounds - before.rounds),
            (m.CR_SECONDS, (), after.round_seconds - before.round_seconds),
            (m.STEPS, ("first_order",), after.first_order_steps - before.first_order_steps),
            (m.STEPS, ("exact",), after.exact_steps - before.exact_steps),
        ]:
            self.totals[metric][labels] += max(work, 0)
