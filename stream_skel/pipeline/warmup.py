"""The readings that a source collects before it learns, or relearns, what is normal."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline import events
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.stage import Stretch
from stream_skel.readings import Batch, Coded
from stream_skel.readings.gathering import Gatherer

_LEADING_UP = 64
"""The readings before a page that are not taken as normal. Most troubles page sooner."""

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


class Warmup:
    """Counts every reading down from `remaining`, and keeps those that are taken as normal."""

    __slots__ = ("_cells", "_gatherer", "_since_alert", "_texts", "remaining")

    def __init__(self, remaining: int) -> None:
        self.remaining = remaining
        self._cells = bytearray()
        self._texts: list[Sequence[Any] | None] = []
        self._gatherer: Gatherer | None = None
        self._since_alert = 0

    @property
    def size(self) -> int:
        return len(self._texts)

    def keep(self, reading: Packed) -> None:
        self._cells += reading[0]
        self._texts.append(reading[1])
        self._since_alert += 1

    def interrupt(self, settings: Settings) -> None:
        """At a reading under an alert: those just before it opened were a part of the trouble."""
        if not self._since_alert:
            return
        leading = self.size if settings.lasting_seconds else _LEADING_UP + (settings.lasting or 0)
        staying = self.size - min(self._since_alert, leading)
        del self._cells[staying * len(self._cells) // self.size :], self._texts[staying:]
        self._since_alert = 0

    def keep_long_form(
        self, settings: Settings, batch: Batch, rows: np.ndarray, alerting: np.ndarray
    ) -> None:
        """Keep the readings that these rows, of one sensor each, complete."""
        self._gatherer = self._gatherer or Gatherer()
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(alerting)) + 1):
            if alerting[run[0]]:
                self.interrupt(settings)
                continue
            readings, _ = self._gatherer.take(settings.schema, batch, rows[run])
            for reading in packed(readings, np.arange(len(readings))):
                self.keep(reading)

    def has_enough(self, settings: Settings) -> bool:
        """False where faults filled most of it."""
        return self.size >= max(MIN_SEED, settings.warmup // 2)

    def prolong(self, settings: Settings, rows_a_reading: int = 1) -> None:
        """Go on for longer, with no more than a warm-up's worth of the latest readings."""
        if (extra := self.size - settings.warmup) > 0:
            del self._cells[: extra * len(self._cells) // self.size], self._texts[:extra]
            self._since_alert = min(self._since_alert, self.size)
        self.remaining = settings.warmup // 2 * rows_a_reading

    def _table(self) -> np.ndarray:
        return np.frombuffer(bytes(self._cells), np.int64).reshape(self.size, -1)

    def batch(self, settings: Settings) -> Batch:
        cells, blank = self._table(), (None,) * (1 + len(settings.categories))
        labels, *words = map(Coded.of, zip(*(text or blank for text in self._texts), strict=True))
        return Batch(
            numbers=cells[:, 1:].copy().view(np.float64),
            times=cells[:, 0].copy(),
            categories=dict(zip(settings.categories, words, strict=True)),
            labels=labels if labels.values else None,
        )

    def widen(self, sensors: int) -> None:
        """The readings kept so far lack the new sensors."""
        if self.size:
            old = self._table()
            cells = np.full((self.size, 1 + sensors), np.nan).view(np.int64)
            cells[:, : old.shape[1]] = old
            self._cells = bytearray(cells.tobytes())

    def to_state(self) -> list[Any]:
        return [self.remaining, self._cells, self._texts, self._since_alert, self._gatherer]

    @classmethod
    def from_state(cls, state: list[Any], settings: Settings) -> "Warmup":
        remaining, cells, texts, since_alert, gatherer = state
        widths = {len(text) for text in texts if text is not None}
        if (
            remaining < 1
            or len(cells) != 8 * (1 + len(settings.sensors)) * len(texts)
            or not widths <= {1 + len(settings.categories)}
        ):
            raise ValueError("a warm-up that does not add up")
        warmup = cls(remaining)
        warmup._cells += cells
        warmup._texts, warmup._since_alert = texts, min(since_alert, len(texts))
        if gatherer is not None:
            warmup._gatherer = msgspec.convert(gatherer, Gatherer)
        return warmup


def collect(
    warmups: Sequence[Warmup], done: Stretch, normal: np.ndarray, settings: Settings
) -> None:
    """Count each reading off its own warm-up, which keeps it if it is `normal`."""
    for each in warmups:
        each.remaining -= 1
    matters = normal | done.alerting
    takers, rows = list(compress(warmups, matters.tolist())), done.rows[matters]
    alerting = done.alerting[matters]
    if done.batch.slots is not None:
        for each, places in Coded.of(takers).groups():
            each.keep_long_form(settings, done.batch, rows[places], alerting[places])
        return
    readings = packed(done.batch, rows)
    for each, reading, is_alerting in zip(takers, readings, alerting.tolist(), strict=True):
        if is_alerting:
            each.interrupt(settings)
        else:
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
