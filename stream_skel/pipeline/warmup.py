"""The one warm-up, for all that has to wait for healthy readings before it can learn a normal.

That is a new source, one that is told to relearn, a sensor that the seed lacked, and a source's
behaviour.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline import events
from stream_skel.pipeline.normal.clock import is_working_day
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.stage import Stretch
from stream_skel.readings import NO_TIME, Batch, Coded
from stream_skel.readings.gathering import Gatherer
from stream_skel.readings.times import DAY

_LEADING_UP = 64
"""The readings before a page that are not taken as normal. Most troubles page sooner."""
_MOST_OF_A_DAY = 256
"""The readings that are kept of a day, spread evenly over it, so that a thousand sources fit."""

Packed = tuple[bytes, Sequence[Any] | None]
"""One reading: the bytes of its time and numbers; and its label and words, if it has any."""


def packed(batch: Batch, rows: np.ndarray) -> Iterator[Packed]:
    cells = np.column_stack([batch.times[rows], batch.numbers[rows].view(np.int64)])
    texts: Sequence[Any] = [None] * len(rows)
    if batch.labels is not None or batch.categories:
        labels = texts if batch.labels is None else batch.labels.take(rows).tolist()
        words = [column.take(rows).tolist() for column in batch.categories.values()]
        blank = (None,) * (1 + len(words))
        texts = [None if text == blank else text for text in zip(labels, *words, strict=True)]
    return zip(cells.view(f"V{8 * cells.shape[1]}").ravel().tolist(), texts, strict=True)


class Warmup(msgspec.Struct, array_like=True, eq=False, gc=False):
    """Keeps the readings that are taken as normal, until there are enough to learn from."""

    remaining: int = 0
    """The readings, healthy or not, until it may end."""
    cells: bytearray = msgspec.field(default_factory=bytearray)
    texts: list[Sequence[Any] | None] = []
    """The two halves of each `Packed` reading."""
    since_alert: int = 0
    """How many of them came after the latest alert."""
    gatherer: Gatherer | None = None
    for_a_day: bool = False
    """Whether it waits for a working day to pass, and not for a number of readings."""
    offered: int = 0
    stride: int = 1
    """Of the healthy readings so far, it keeps one in so many."""

    @classmethod
    def holding(cls, batch: Batch, remaining: int) -> Self:
        warmup = cls(remaining)
        for reading in packed(batch, np.arange(len(batch))):
            warmup.keep(reading)
        return warmup

    @property
    def size(self) -> int:
        return len(self.texts)

    def _table(self) -> np.ndarray:
        return np.frombuffer(bytes(self.cells), np.int64).reshape(self.size, -1)

    def _keep_only(self, rows: slice) -> None:
        self.cells, self.texts = bytearray(self._table()[rows].tobytes()), self.texts[rows]

    def keep(self, reading: Packed) -> None:
        self.offered += 1
        if self.offered % self.stride:
            return
        self.cells += reading[0]
        self.texts.append(reading[1])
        self.since_alert += 1
        if self.for_a_day and self.size > _MOST_OF_A_DAY:
            self._keep_only(slice(None, None, 2))
            self.stride, self.since_alert = 2 * self.stride, (self.since_alert + 1) // 2

    def interrupt(self, settings: Settings) -> None:
        """At a reading under an alert: those just before it opened were a part of the trouble."""
        if self.since_alert:
            leading = (_LEADING_UP + (settings.lasting or 0)) // self.stride
            leading = self.size if settings.lasting_seconds else leading
            self._keep_only(slice(self.size - min(self.since_alert, leading)))
            self.since_alert = 0

    def take(
        self,
        batch: Batch,
        rows: np.ndarray,
        normal: np.ndarray,
        alerting: np.ndarray,
        settings: Settings,
    ) -> None:
        """Count these rows off, and keep those that are `normal`.

        In long form, it keeps the readings that such rows complete.
        """
        self.remaining -= len(rows)
        rows, alerting = rows[normal | alerting], alerting[normal | alerting]
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(alerting)) + 1):
            if alerting[run].any():
                self.interrupt(settings)
                continue
            readings, kept = batch, rows[run]
            if batch.slots is not None and len(run):
                self.gatherer = self.gatherer or Gatherer()
                readings, _ = self.gatherer.take(settings.schema, batch, kept)
                kept = np.arange(len(readings))
            for reading in packed(readings, kept):
                self.keep(reading)

    def is_ready(self, settings: Settings, is_alerting: bool, now: int = NO_TIME) -> bool:
        """Whether it may end. It may not during an alert, or where faults filled most of it."""
        if is_alerting or self.size < MIN_SEED:
            return False
        if self.for_a_day:  # a weekend alone would make Monday's work look like a fault
            day = np.array([now - DAY, now])
            return bool(self._table()[0, 0] <= day[0] and is_working_day(day, settings).all())
        return self.size >= settings.warmup // 2

    def prolong(self, settings: Settings, rows_a_reading: int = 1) -> None:
        """Go on for longer, with no more than a warm-up's worth of the latest readings."""
        if self.size > settings.warmup:
            self._keep_only(slice(-settings.warmup, None))
            self.since_alert = min(self.since_alert, self.size)
        self.remaining = settings.warmup // 2 * rows_a_reading

    def ends(self, settings: Settings, is_alerting: bool) -> bool:
        """Whether its count has run out and it is ready. If it is not ready, it is prolonged."""
        if self.remaining <= 0 and not self.is_ready(settings, is_alerting):
            self.prolong(settings)
        return self.remaining <= 0

    def batch(self, categories: Sequence[str] = ()) -> Batch:
        cells, blank = self._table(), (None,) * (1 + len(categories))
        labels, *words = map(Coded.of, zip(*(text or blank for text in self.texts), strict=True))
        return Batch(
            numbers=cells[:, 1:].copy().view(np.float64),
            times=cells[:, 0].copy(),
            categories=dict(zip(categories, words, strict=True)),
            labels=labels if labels.values else None,
        )

    def widen(self, sensors: int) -> None:
        """The readings kept so far lack the new sensors."""
        if self.size:
            old = self._table()
            cells = np.full((self.size, 1 + sensors), np.nan).view(np.int64)
            cells[:, : old.shape[1]] = old
            self.cells = bytearray(cells.tobytes())

    @classmethod
    def from_state(cls, state: Any, sensors: int, categories: int = 0) -> Self | None:
        """It is saved as the struct that it is. None stays None."""
        if state is None:
            return None
        warmup = msgspec.convert(state, cls)
        if (
            not (warmup.remaining > 0 or warmup.for_a_day)
            or not (0 <= warmup.since_alert <= warmup.size and warmup.stride > 0)
            or len(warmup.cells) != 8 * (1 + sensors) * warmup.size
            or any(text is not None and len(text) != 1 + categories for text in warmup.texts)
        ):
            raise ValueError("a warm-up that does not add up")
        return warmup


def collect(
    warmups: Sequence[Warmup], done: Stretch, normal: np.ndarray, settings: Settings
) -> None:
    """As `Warmup.take`, where each reading has a warm-up of its own."""
    if done.batch.slots is not None:
        for each, own in Coded.of(warmups).groups():
            each.take(done.batch, done.rows[own], normal[own], done.alerting[own], settings)
        return
    # Most sources of a flood send one reading, so the readings are packed all at once.
    flags = normal.tolist(), done.alerting.tolist()
    readings = zip(warmups, packed(done.batch, done.rows), *flags, strict=True)
    for each, reading, is_normal, is_alerting in readings:
        each.remaining -= 1
        if is_alerting:
            each.interrupt(settings)
        elif is_normal:
            each.keep(reading)


def started(source: str | None, reason: str, count: int) -> Event:
    text = f"{reason}; warming up on the next {count:,} readings, which are taken as normal"
    return events.event("warming", source, None, text, readings=count)


def finished(source: str | None, readings: int) -> Event:
    text = f"learnt what is normal from {readings:,} readings"
    return events.event("ready", source, None, text, readings=readings)


def normal_label(settings: Settings) -> Label | None:
    """The class of readings that are taken as normal, if there is no doubt which it is."""
    return settings.normal[0] if len(settings.normal) == 1 else None
