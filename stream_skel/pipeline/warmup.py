"""The readings that a source collects before it learns, or relearns, what is normal."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline import events
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.readings import Batch, Coded, Schema
from stream_skel.readings.gathering import Gatherer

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

    __slots__ = ("_cells", "_gatherer", "_texts", "remaining")

    def __init__(self, remaining: int) -> None:
        self.remaining = remaining
        self._cells = bytearray()
        self._texts: list[Sequence[Any] | None] = []
        self._gatherer: Gatherer | None = None

    @property
    def size(self) -> int:
        return len(self._texts)

    def keep(self, reading: Packed) -> None:
        self._cells += reading[0]
        self._texts.append(reading[1])

    def keep_long_form(self, schema: Schema, batch: Batch, rows: np.ndarray) -> None:
        """Keep the readings that these rows, of one sensor each, complete."""
        self._gatherer = self._gatherer or Gatherer()
        readings, _ = self._gatherer.take(schema, batch, rows)
        for reading in packed(readings, np.arange(len(readings))):
            self.keep(reading)

    def has_enough(self, settings: Settings) -> bool:
        """False where faults filled most of it."""
        return self.size >= max(MIN_SEED, settings.warmup // 2)

    def prolong(self, settings: Settings, rows_a_reading: int = 1) -> None:
        """Go on for longer, with no more than a warm-up's worth of the latest readings."""
        if (extra := self.size - settings.warmup) > 0:
            del self._cells[: extra * len(self._cells) // self.size], self._texts[:extra]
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
        return [self.remaining, self._cells, self._texts, self._gatherer]

    @classmethod
    def from_state(cls, state: list[Any], settings: Settings) -> "Warmup":
        remaining, cells, texts, gatherer = state
        widths = {len(text) for text in texts if text is not None}
        if (
            remaining < 1
            or len(cells) != 8 * (1 + len(settings.sensors)) * len(texts)
            or not widths <= {1 + len(settings.categories)}
        ):
            raise ValueError("a warm-up that does not add up")
        warmup = cls(remaining)
        warmup._cells += cells
        warmup._texts = texts
        if gatherer is not None:
            warmup._gatherer = msgspec.convert(gatherer, Gatherer)
        return warmup


def started(source: str | None, reason: str, count: int) -> Event:
    text = f"{reason}; warming up on the next {count:,} readings, which are taken as normal"
    return events.event("warming", source, None, text, readings=count)


def finished(source: str | None, readings: int) -> Event:
    text = f"learnt what is normal from {readings:,} readings"
    return events.event("ready", source, None, text, readings=readings)


def normal_label(settings: Settings) -> Label | None:
    """The class of readings that are taken as normal, if there is no doubt which it is."""
    return settings.normal[0] if len(settings.normal) == 1 else None
