"""A batch's decisions and events, gathered from the stretches into which it was cut."""

import functools
from collections.abc import Callable
from operator import itemgetter

import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.pipeline.stage import Stretch
from stream_skel.readings import Batch, Refusal, times

DECISION = ("labels", "status", "novelty", "alerting")
"""The arrays that a stretch and an outcome both have."""
_GARBLED = Refusal(
    "value",
    "Every sensor in the reading sent text, infinity or an error code. Send numbers, or give the "
    "bootstrap the marker of a missing value.",
)


class Results(Outcome):
    """An outcome in the making. Rows are always indexes into `batch`."""

    def __init__(self, batch: Batch, explain: bool = False) -> None:
        super().__init__(batch, explain)
        self.told: list[tuple[int, Event]] = []
        """Each event, after the row that caused it."""

    @functools.cached_property
    def is_told_of(self) -> np.ndarray:
        """Which of the light sources' readings are strange, and under an alert."""
        return np.zeros(len(self.decided), bool)

    def stretch(self, rows: np.ndarray, first: int, given: list[Label | None] | None) -> Stretch:
        """These rows as a stretch that starts at a source's reading `first`."""
        return Stretch(self.batch, rows, self.batch.numbers.take(rows, 0), first, given, self.told)

    def given(self, rows: np.ndarray) -> list[Label | None] | None:
        return None if self.batch.labels is None else self.batch.labels.take(rows).tolist()

    def add(self, done: Stretch) -> None:
        """Where a stretch has a row several times, the last decision stays."""
        self.decided[done.rows] = True
        for name in DECISION:
            getattr(self, name)[done.rows] = getattr(done, name)
        if np.count_nonzero(done.faulty):
            self.note_faults(done.rows[done.faulty], done.classifier.fault_id)
        if self.explanation is not None:
            self.explanation[:, done.rows] = done.actual, done.expected, done.band

    def note_faults(self, rows: np.ndarray, id_of: Callable[[Label | None], str | None]) -> None:
        """The labels of these rows name faults."""
        if self.faults is None:
            self.faults = np.empty(len(self.labels), object)
        labels = self.labels[rows].tolist()
        ids = {label: id_of(label) for label in dict.fromkeys(labels)}
        self.faults[rows] = list(map(ids.__getitem__, labels))

    def finish(self) -> None:
        """Put the refusals in order."""
        batch = self.batch
        if batch.garbled is not None and batch.slots is None:
            # A row with nothing but garbled values counts for its sensors' health, and is unjudged.
            unusable = self.decided & batch.garbled.any(1) & np.isnan(batch.numbers).all(1)
            for words in batch.categories.values():
                unusable &= words.codes < 0
            self.decided &= ~unusable
            self.refusals |= dict.fromkeys(np.flatnonzero(unusable).tolist(), _GARBLED)
        self.refusals = self.refusals and dict(sorted(self.refusals.items()))

    def publish(self) -> None:
        """Add what has been told to the events, in order, and say of each where it happened."""
        batch = self.batch
        for row, event in sorted(self.told, key=itemgetter(0)):
            event.at, event.time = batch.at(row), times.iso(int(batch.times[row]))
            event.carried = {name: values[row] for name, values in batch.carried.items()} or None
            self.events.append(event)
        self.told.clear()
