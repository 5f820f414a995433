"""A source with a normal of its own."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.records import STATUSES
from stream_skel.pipeline import events, warmup
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.chain import Chain, as_seed
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.gathering import Gathering
from stream_skel.pipeline.health import Health
from stream_skel.pipeline.normal.migration import current_stages
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.rates import Rates
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Context, Seed, Stretch
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.trends import Trends
from stream_skel.pipeline.warmup import Warmup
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
        self.warmup: Warmup | None = None
        """Present while it relearns normal from its next readings."""
        self.gathering = Gathering() if context.settings.schema.long_form else None
        self.silent: str | None = None
        """While it has stopped sending, the incident that this is a part of."""

    @property
    def health(self) -> Health:
        return self.context.stages[Health.name]

    def is_calm(self) -> bool:
        """Whether it may have a backlog."""
        is_plain = self.warmup is None and self.gathering is None and self.silent is None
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
        while self.warmup is not None and len(rows):
            count = self.warmup.remaining
            self._warm(results, rows[:count], self.warmup)
            rows = rows[count:]
        size = max(_FEWEST_ROWS, _CELLS // max(1, len(self.context.settings.sensors)))
        for start in range(0, len(rows), size):
            for stretch in self._judged(results, rows[start : start + size]):
                results.add(stretch)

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

    def _warm(self, results: Results, rows: np.ndarray, collected: Warmup) -> None:
        settings = self.context.settings
        for stretch in self._judged(results, rows):
            results.warming[stretch.rows] = True
            normal = ~(stretch.alerting | named_faults(stretch))
            call_normal(stretch, normal, settings)
            results.add(stretch)
            warmup.collect([collected] * len(stretch), stretch, normal, settings)
        if collected.remaining > 0:
            return
        if self.alerts.open_ids() or not collected.has_enough(settings):
            collected.prolong(settings)
            return
        self.warmup = None
        try:
            event = self.relearn(as_seed(collected.batch(settings)))
        except SkelError as error:
            event = self.start_warmup(f"could not learn from its readings ({error})")
        results.told.append((int(rows[-1]), event))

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
        if self.warmup is not None:
            self.warmup.widen(len(self.context.settings.sensors))

    def status(self, **fields: Any) -> SourceStatus:
        return super().status(warming=self.warmup is not None, silent=bool(self.silent), **fields)

    def to_state(self) -> Document:
        gathering = self.gathering and msgspec.msgpack.encode(self.gathering)
        own = {"warmup": self.warmup and self.warmup.to_state(), "gathering": gathering}
        return super().to_state() | own | {"silent": self.silent}

    def restore(self, state: Document) -> None:
        super().restore(state | {"stages": current_stages(state["stages"], self.context)})
        self.silent = msgspec.convert(state.get("silent"), str | None)
        if gathering := state.get("gathering"):
            self.gathering = msgspec.msgpack.decode(gathering, type=Gathering)
        self.warmup = state["warmup"] and Warmup.from_state(state["warmup"], self.context.settings)
        for label in self.model.known_names:
            self.meet(label)
