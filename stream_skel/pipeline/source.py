"""A source with a normal of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.records import STATUSES
from stream_skel.pipeline import events, warmup
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.chain import Chain, as_healthy_seed, as_seed
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.gathering import Gathering
from stream_skel.pipeline.health import Health
from stream_skel.pipeline.normal.migration import current_stages, sensor_warmups
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.rates import Rates
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Context, Seed, Stretch
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.trends import Trends
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME, Batch
from stream_skel.storage import Document

STAGES = (Health, Normal, Classifying, Rates, Trends, Alerts)

# The most in one stretch. Larger arrays come fresh from the system, which costs more than the work.
_CELLS = 32_768
_FEWEST_ROWS = 256
_KNOWN, _UNKNOWN = STATUSES.index("known"), STATUSES.index("unknown")


def named_faults(done: Stretch) -> np.ndarray:
    """Which readings are of a known class that alerts."""
    return done.flagged & (done.status == _KNOWN)


def call_normal(done: Stretch, rows: np.ndarray, settings: Settings) -> None:
    """Make the decisions say that these rows are taken as normal."""
    if (label := warmup.normal_label(settings)) is not None:
        done.labels[rows], done.status[rows] = label, _KNOWN
    else:  # a proposal that they made is no name for them
        proposed = rows & (done.status != _KNOWN)
        done.labels[proposed], done.status[proposed] = None, _UNKNOWN
    done.novelty[rows], done.faulty = 0.0, done.faulty & ~rows


class Source(Chain):
    def __init__(self, context: Context) -> None:
        super().__init__(context, STAGES)
        self.sensor_warmups: dict[int, Warmup] = {}
        """By the place of each sensor that has no normal yet. It counts that sensor's values,
        and keeps each with the source's reading count."""
        self.gathering = Gathering() if context.settings.schema.long_form else None
        self.silent: str | None = None
        """While it has stopped sending, the incident that this is a part of."""

    @property
    def health(self) -> Health:
        return self.context.stages[Health.name]

    def is_calm(self) -> bool:
        """Whether it may have a backlog."""
        is_plain = not (self.warmup or self.sensor_warmups or self.gathering or self.silent)
        return is_plain and all(stage.is_calm() for stage in reversed(self.stages))

    def process(self, results: Results, rows: np.ndarray) -> None:
        """Decide these rows, and learn from them."""
        if self.silent is not None:
            back = events.event("recovered", self.name, None, "sends again", incident=self.silent)
            results.told.append((int(rows[0]), back))
            self.silent = None
        if self.gathering is not None and results.batch.slots is not None:
            self.gathering.process(self, results, rows, self.process)
            return
        size = max(_FEWEST_ROWS, _CELLS // max(1, len(self.context.settings.sensors)))
        while len(rows):
            count = self._until_a_warmup_ends(results.batch, rows[:size])
            for stretch in self._judged(results, rows[:count]):
                self._gather(results, stretch)
                results.add(stretch)
            self._end_warmups(results, int(rows[count - 1]))
            rows = rows[count:]

    def _judged(self, results: Results, rows: np.ndarray) -> Iterator[Stretch]:
        """The rows, in stretches that have been all the way down the chain."""
        for run, given in self.runs(results, rows):
            stretch = results.stretch(run, self.readings, given)
            stretch.warming = self.warmup is not None
            self.send(stretch, self.stages[: -len(self.after_classifier)])
            yield from self.conclude(stretch)

    def conclude(self, stretch: Stretch) -> Iterator[Stretch]:
        """Take a stretch that has its classes down the rest of the chain."""
        self.health.show(stretch)
        for piece in self.classifier.pieces(stretch):
            for stage in self.after_classifier:
                stage.process(piece)
            yield piece

    def _until_a_warmup_ends(self, batch: Batch, rows: np.ndarray) -> int:
        count = min(len(rows), self.warmup.remaining) if self.warmup else len(rows)
        for j, each in self.sensor_warmups.items():
            sent = np.flatnonzero(~np.isnan(batch.numbers[rows[:count], j]))
            count = sent.item(each.remaining - 1) + 1 if len(sent) >= each.remaining else count
        return count

    def _gather(self, results: Results, done: Stretch) -> None:
        """Give judged readings to the warm-ups."""
        if not (self.warmup or self.sensor_warmups):
            return
        settings, normal = self.context.settings, ~(done.alerting | named_faults(done))
        if self.warmup is not None:
            results.warming[done.rows] = True
            call_normal(done, normal, settings)
            self.warmup.take(done.batch, done.rows, normal, done.alerting, settings)
        for j, each in self.sensor_warmups.items():
            if len(sent := np.flatnonzero(~np.isnan(done.numbers[:, j]))):
                counts = done.first + np.arange(len(done))
                values = Batch(np.column_stack([done.numbers[:, j], counts]), done.times)
                is_sound = normal[sent] & ~np.isnan(done.values[sent, j])
                # No alert takes back earlier values: of a slow sensor, those would be days' worth.
                each.take(values, sent, is_sound, np.zeros(len(sent), bool), settings)

    def _end_warmups(self, results: Results, row: int) -> None:
        if not (self.warmup or self.sensor_warmups):
            return
        settings, is_alerting = self.context.settings, bool(self.alerts.open_ids())
        if ended := [j for j, w in self.sensor_warmups.items() if w.ends(settings, is_alerting)]:
            self._take_on(ended)
        if self.warmup is not None and self.warmup.ends(settings, is_alerting):
            seed, self.warmup = as_seed(self.warmup.batch(settings.categories)), None
            try:
                event = self.relearn(seed)
            except SkelError as error:
                event = self.start_warmup(f"could not learn from its readings ({error})")
            results.told.append((row, event))

    def _take_on(self, places: list[int]) -> None:
        """Sensors whose warm-ups end at one reading learn together, as from a seed.

        One that has too few without its glitches warms up again.
        """
        batches = {j: self.sensor_warmups.pop(j).batch() for j in places}
        counts = np.unique(np.concatenate([batch.numbers[:, 1] for batch in batches.values()]))
        numbers = np.full((len(counts), len(self.context.settings.sensors)), np.nan)
        times = np.full(len(counts), NO_TIME)
        for j, batch in batches.items():
            rows = counts.searchsorted(batch.numbers[:, 1])
            numbers[rows, j], times[rows] = batch.numbers[:, 0], batch.times
        seed = as_healthy_seed(Batch(numbers, times))
        if self.normal.seeded:  # a classifier that was made elsewhere has learnt them as they come
            self.health.take_on(seed, counts)
        self.normal.take_on(seed)
        self._await_sensors(self.sensor_warmups)

    def _await_sensors(self, begun: Mapping[int, Warmup | None]) -> None:
        """See that each sensor with no normal has a warm-up, and that no other has."""
        count = self.context.settings.warmup
        self.sensor_warmups = {j: begun.get(j) or Warmup(count) for j in self.normal.unjudged()}
        self.health.wait_for(list(self.sensor_warmups), to_survey=self.normal.seeded)

    def learn(self, seed: Seed, again: bool = False) -> None:
        super().learn(seed, again)
        self._await_sensors({})

    def start_warmup(self, reason: str) -> Event:
        self.warmup = Warmup(self.context.settings.warmup)
        return warmup.started(self.name, reason, self.warmup.remaining)

    def relearn(self, seed: Seed) -> Event:
        """Take these readings as the new normal. If that fails, nothing has changed."""
        with self.undone_on_error():
            self.learn(seed, again=True)
        self.warmup = None
        return warmup.finished(self.name, len(seed))

    def widen(self) -> None:
        super().widen()
        self._await_sensors(self.sensor_warmups)

    def status(self, **fields: Any) -> SourceStatus:
        return super().status(warming=self.warmup is not None, silent=bool(self.silent), **fields)

    def to_state(self) -> Document:
        gathering = self.gathering and msgspec.msgpack.encode(self.gathering)
        own = {"sensor_warmups": list(self.sensor_warmups.items()), "gathering": gathering}
        return super().to_state() | own | {"silent": self.silent}

    def restore(self, state: Document) -> None:
        super().restore(state | {"stages": current_stages(state["stages"], self.context)})
        self.silent = msgspec.convert(state.get("silent"), str | None)
        if gathering := state.get("gathering"):
            self.gathering = msgspec.msgpack.decode(gathering, type=Gathering)
        begun = {j: Warmup.from_state(each, 2) for j, each in state.get("sensor_warmups", ())}
        self._await_sensors(begun or sensor_warmups(state, self.context.settings))
        for label in self.model.known_names:
            self.meet(label)
