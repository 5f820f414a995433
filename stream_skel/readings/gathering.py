"""Rows of long form, which hold one sensor each, into whole readings."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from stream_skel.readings.batch import Batch, Coded
from stream_skel.readings.converting import mark_garbled
from stream_skel.readings.schema import Schema
from stream_skel.readings.spelling import Label
from stream_skel.readings.times import NO_TIME


class Gatherer(msgspec.Struct):
    """One source's unfinished reading. It does not matter how the rows are cut into batches.

    A reading ends when it has every sensor, when one of its sensors comes again, or when a row
    comes `LongForm.span` or more from its first. A category keeps its word until it is sent anew.
    """

    numbers: dict[int, float] = {}
    """By the sensor's place; infinity if garbled."""
    words: dict[str, str] = {}
    unseen: list[str] = []
    """The categories whose word is in no reading yet."""
    time: int = NO_TIME
    label: Label | None = None

    def take(self, schema: Schema, batch: Batch, rows: np.ndarray) -> tuple[Batch, np.ndarray]:
        """The readings that these rows end, and the row that ends each."""
        assert schema.long_form is not None and batch.slots is not None
        span, width = schema.long_form.span or np.inf, len(schema.sensors)
        slots, times = batch.slots[rows].tolist(), batch.times[rows].tolist()
        labels = [None] * len(rows) if batch.labels is None else batch.labels.take(rows).tolist()
        done: list[tuple[int, Gatherer]] = []
        for row, slot, value, time, label in zip(
            rows.tolist(), slots, _values(batch, rows), times, labels, strict=True
        ):
            if slot < width:
                is_far = NO_TIME not in (time, self.time) and abs(time - self.time) >= span
                if slot in self.numbers or (self.numbers and is_far):
                    done.append(self._end(row))
                self.time = self.time if self.numbers else time
                self.numbers[slot] = value
            elif self.words.get(name := schema.categories[slot - width]) != value:
                if name in self.unseen:  # or a brief state would never be judged
                    done.append(self._end(row))
                self.time = self.time if self.numbers else time
                self.words = self.words | {name: value}
                self.unseen.append(name)
            self.label = self.label if label is None else label
            if len(self.numbers) == width:
                done.append(self._end(row))
        ends = np.array([row for row, _ in done], np.intp)
        return _as_batch(schema, [reading for _, reading in done], batch.take(ends)), ends

    def _end(self, row: int) -> tuple[int, "Gatherer"]:
        reading = msgspec.structs.replace(self)
        self.numbers, self.unseen, self.time, self.label = {}, [], NO_TIME, None
        return row, reading


def _values(batch: Batch, rows: np.ndarray) -> list[Any]:
    """Each row's one number or word."""
    assert batch.slots is not None
    slots, width = batch.slots[rows], batch.numbers.shape[1]
    values = np.empty(len(rows), object)
    numeric = slots < width
    values[numeric] = np.nan_to_num(batch.numbers[rows[numeric], slots[numeric]], nan=np.inf)
    for slot, words in enumerate(batch.categories.values(), width):
        values[slots == slot] = words.take(rows[slots == slot]).objects()
    return values.tolist()


def _as_batch(schema: Schema, readings: list[Gatherer], ends: Batch) -> Batch:
    """The readings as a batch, each with the position and source of its last row in `ends`."""
    numbers = ends.numbers = np.full(ends.numbers.shape, np.nan)
    rows = np.repeat(np.arange(len(readings)), [len(reading.numbers) for reading in readings])
    slots = np.array([slot for reading in readings for slot in reading.numbers], np.intp)
    numbers[rows, slots] = [value for reading in readings for value in reading.numbers.values()]
    mark_garbled(ends)
    ends.times, ends.slots = np.array([reading.time for reading in readings], np.int64), None
    for name in schema.categories:
        ends.categories[name] = Coded.of(reading.words.get(name) for reading in readings)
    if ends.labels is not None:
        ends.labels = Coded.of(reading.label for reading in readings)
    return ends


def as_readings(schema: Schema, batches: Iterable[Batch]) -> Batch:
    """A seed's batches as one, with any long form gathered. Refused rows keep their place."""
    gatherers: dict[int | str | None, Gatherer] = defaultdict(Gatherer)
    whole = []
    for batch in batches:
        if batch.slots is None:
            whole.append(batch)
            continue
        refused = np.array(list(batch.refusals), np.intp)
        parts = [(batch.take(refused), refused)]
        parts[0][0].slots = None
        sources = Coded.nothing(len(batch)) if batch.sources is None else batch.sources
        accepted = np.delete(np.arange(len(batch)), refused)
        for name, places in sources.take(accepted).groups():
            parts.append(gatherers[name].take(schema, batch, accepted[places]))
        readings, ends = zip(*parts, strict=True)
        whole.append(Batch.concatenate(readings).take(np.concatenate(ends).argsort(kind="stable")))
    return Batch.concatenate(whole)
