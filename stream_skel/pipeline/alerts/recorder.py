"""A bounded record of a source's recent readings, ever sparser with age.

It gives an alert its trace and its signature, and a late label the readings that it means.
"""

import functools
from typing import NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.pipeline import saved
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.stage import FIGURES, Stretch
from stream_skel.storage import Document

SLOTS = 32
STRIDES = (2, 2, 32, 512)
"""Each has a ring of `SLOTS` readings. The first two take turns, and so hold every reading."""
REACH = SLOTS * STRIDES[-1]
_DENSE = 2
LATEST = _DENSE * SLOTS
"""The latest readings, of which none is left out."""
_STRANGE = len(STRIDES)  # one more ring holds the latest strange readings, however rare they are
ACTUAL, EXPECTED, BAND, DEPARTURE = range(4)
CELL = 4
"""What is recorded of one sensor at one reading."""

_LEAN_RATE, _LEANING = 1 / TUNING.lean_memory, TUNING.leaning
_FURTHEST_RATE = 1 / 8  # slow enough for a leap to stand out until the medians show it
_SENSOR = saved.record(
    origin="cells are float32 distances from this, so that an offset of 1e9 costs no digits",
    actual="at the latest reading that had the sensor",
    expected="",
    band="",
    departure="",
    seen_at="that reading",
    out_at="the latest reading at which it was out of its limits",
    lean="a slow average of the departure",
    upright_at="the latest reading at which that was small",
    troubled="1 while it is in trouble",
    ceiling="the departure at which an open alert's sensor has become far worse",
    side="1 or -1 if an open alert's sensor has settled above or below what is expected, else 0",
    furthest="how far from expected it has lately been in this trouble, in its own units",
    leapt="1 if its latest reading is past the ceiling, on the other side, or a new trouble",
    later="1 while a later trouble goes on beside an older one, and -1 as it ends",
    past="1 if its latest believed value is past a hard limit",
    usual_band="a slow average of its band while it is inside its limits",
    distance="of its latest reading from what was expected, in those bands",
    size="how many times its limit is out now: its reading, or else its noise or length",
    escalates_at="the size at which the open alert that has it escalates",
    figure_kind="as in `Stretch.figures`, at the latest reading at which it was out",
    figure="",
    usual_figure="",
)
_FIELDS_OF_FORMAT_2 = (
    "origin actual expected band departure seen_at lean upright_at troubled ceiling side"
)
_FRESH = np.zeros((), _SENSOR)
_FRESH[["origin", "actual", "expected", "band", "departure"]] = np.nan
_FRESH[["seen_at", "ceiling", "escalates_at"]] = -np.inf, np.inf, np.inf
_OF_VALUES = float(FIGURES.index(None)), float(FIGURES.index("offset"))
_NO_FIGURES = np.zeros((0, 0, 3))


@inner
def _measure(sensor: saved.Record, departure: float, error: float) -> None:
    """A departure is smoothed: it lags a sudden fault, and makes much of a small one that lasts.

    So a value's size is its own distance. The lesser of two in a row leaves a lone spike out.
    """
    sensor.size = departure
    if sensor.figure_kind in _OF_VALUES and sensor.band > 0:
        if not sensor.usual_band:
            sensor.usual_band = sensor.band
        elif departure < 1:  # a band is now and then very wide, when the others are far out
            wider = min(sensor.band - sensor.usual_band, sensor.usual_band)
            sensor.usual_band += _LEAN_RATE * wider
        elif not sensor.troubled:  # the view that finds a trouble may be sharper than the usual
            sensor.usual_band = min(sensor.usual_band, sensor.band)
        before, sensor.distance = sensor.distance, error / sensor.usual_band
        sensor.size = max(min(before, sensor.distance), min(departure, 1.0))


@kernel
def _record(
    start: int,
    stop: int,
    first: int,
    actual: np.ndarray,
    expected: np.ndarray,
    band: np.ndarray,
    departure: np.ndarray,
    trouble: np.ndarray,
    figures: np.ndarray,
    past: np.ndarray,
    flagged: np.ndarray,
    times: np.ndarray,
    sensors: np.ndarray,
    counts: np.ndarray,
    stamps: np.ndarray,
    cells: np.ndarray,
) -> tuple[int, bool]:
    for i in range(start, stop):
        reading, changed, troubled = first + i, False, False
        for j in range(len(sensors)):
            sensor, size = sensors[j], abs(departure[i, j])
            if not np.isnan(actual[i, j]):
                if np.isnan(sensor.origin):
                    sensor.origin = actual[i, j] if np.isnan(expected[i, j]) else expected[i, j]
                sensor.actual, sensor.expected = actual[i, j], expected[i, j]
                sensor.band, sensor.departure, sensor.seen_at = band[i, j], departure[i, j], reading
            if np.isfinite(size):
                sensor.lean += _LEAN_RATE * (min(max(departure[i, j], -2.0), 2.0) - sensor.lean)
            if abs(sensor.lean) < _LEANING:
                sensor.upright_at = reading
            if size > 1:
                sensor.out_at = reading
            if size > 1 and len(figures):
                sensor.figure_kind, sensor.figure = figures[i, j, 0], figures[i, j, 1]
                sensor.usual_figure = figures[i, j, 2]
            was_past = sensor.past
            if not (len(past) and np.isnan(past[i, j])):
                sensor.past = past[i, j] if len(past) else 0.0
            now = trouble[i, j] != 0 or sensor.past != 0
            error = abs(sensor.actual - sensor.expected)
            if np.isfinite(size):
                _measure(sensor, size, error)
            changed |= sensor.past > was_past or (now and sensor.size >= sensor.escalates_at)
            # A limit differs between ways of running, so a leap must show in its own units too.
            leapt = size > sensor.ceiling and error > 2 * sensor.furthest
            is_later, was_later = trouble[i, j] < 0, sensor.later > 0
            sensor.leapt = leapt or is_later > was_later or sensor.lean * sensor.side < -1
            sensor.later = 1 if is_later else -1 if was_later else 0
            changed |= sensor.later < 0
            if error > sensor.furthest or not now:
                sensor.furthest += _FURTHEST_RATE * (error * now - sensor.furthest)
            changed |= now != (sensor.troubled != 0) or (now and sensor.leapt != 0)
            sensor.troubled = now
            troubled |= now
        for ring in range(_STRANGE + 1):
            if ring == _STRANGE:
                takes, span = flagged[i], 1
            elif ring < _DENSE:
                takes, span = reading & 1 == ring, 1
            else:  # a sparse ring takes each sensor's latest value since its last point
                takes, span = reading & (STRIDES[ring] - 1) == 0, STRIDES[ring]
            if takes:
                slot = counts[ring] % SLOTS
                counts[ring] += 1
                stamps[slot, ring, 0], stamps[slot, ring, 1] = reading, times[i]
                stamps[slot, ring, 2] = troubled
                for j in range(len(sensors)):
                    sensor = sensors[j]
                    stale = 0.0 if reading - sensor.seen_at < span else np.nan
                    cells[slot, ring, j, ACTUAL] = sensor.actual - sensor.origin + stale
                    cells[slot, ring, j, EXPECTED] = sensor.expected - sensor.origin + stale
                    cells[slot, ring, j, BAND] = sensor.band + stale
                    cells[slot, ring, j, DEPARTURE] = sensor.departure + stale
        if changed:
            return i, True
    return stop - 1, False


class Points(NamedTuple):
    """k recorded readings of d sensors."""

    stamps: np.ndarray
    """(k, 3) int64: the reading's count, its time, and whether any sensor was in trouble."""
    cells: np.ndarray
    """(k, d, CELL) float32. The actual and the expected value are less the sensor's origin."""

    @property
    def readings(self) -> np.ndarray:
        return self.stamps[:, 0]

    @property
    def times(self) -> np.ndarray:
        return self.stamps[:, 1]

    @property
    def troubled(self) -> np.ndarray:
        return self.stamps[:, 2] != 0

    def take(self, which: np.ndarray) -> "Points":
        """By their places, or by a mask."""
        places = which.nonzero()[0] if which.dtype == bool else which
        return Points(self.stamps.take(places, 0), self.cells.take(places, 0))

    def since(self, reading: int) -> "Points":
        """Of points that are in order."""
        start = self.readings.searchsorted(reading)
        return Points(self.stamps[start:], self.cells[start:])


def _in_order(readings: np.ndarray) -> np.ndarray:
    """Each reading's first place, sorted by reading: `np.unique`, less its overhead."""
    order = readings.argsort(kind="stable")
    ordered, is_first = readings.take(order), np.ones(len(order), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return order[is_first]


@functools.lru_cache(maxsize=256)
def _places(rings: range, filled: tuple[int, ...]) -> np.ndarray:
    """Where the filled slots of some rings lie, once slots and rings are one axis."""
    return np.concatenate([np.arange(filled[ring]) * len(filled) + ring for ring in rings])


def joined(*parts: Points) -> Points:
    """Each reading once and in order. Where several parts have it, the first one counts."""
    points = Points(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    return points.take(_in_order(points.readings))


def widened(cells: np.ndarray, sensors: int) -> np.ndarray:
    """(..., d, CELL) cells with blank ones for new sensors."""
    widths = [(0, 0)] * (cells.ndim - 2) + [(0, sensors - cells.shape[-2]), (0, 0)]
    return np.pad(cells, widths, constant_values=np.nan)


def _grown(rings: np.ndarray, slots: int, blank: float) -> np.ndarray:
    more = np.full((max(slots - len(rings), 0), *rings.shape[1:]), blank, rings.dtype)
    return np.concatenate([rings, more])


class Recorder:
    def __init__(self, sensors: int) -> None:
        self.sensors = _FRESH.repeat(sensors)
        self._counts = np.zeros(_STRANGE + 1, np.int64)
        self._stamps = np.zeros((0, _STRANGE + 1, 3), np.int64)
        self._cells = np.zeros((0, _STRANGE + 1, sensors, CELL), np.float32)

    def record(
        self, stretch: Stretch, times: np.ndarray, past: np.ndarray, start: int, stop: int
    ) -> tuple[int, bool]:
        """Record rows up to `stop`, or to the first where a trouble starts, ends or worsens.

        `past` (n, d) is 1 past a hard limit and NaN where a value is absent; empty with no limits.
        Gives the last row recorded, and whether it is such a row.
        """
        if len(self._stamps) < SLOTS:  # a short-lived source never needs all its slots
            slots = min(int(self._counts.max()) + stop - start, SLOTS)
            self._stamps = _grown(self._stamps, slots, 0)
            self._cells = _grown(self._cells, slots, np.nan)  # as `widened`, whichever comes first
        s, figures = stretch, _NO_FIGURES if stretch.figures is None else stretch.figures
        return _record(
            start, stop, s.first, s.actual, s.expected, s.band, s.departure, s.trouble,
            figures, past, s.flagged, times, self.sensors, self._counts, self._stamps, self._cells,
        )  # fmt: skip

    def _joined(self, rings: range) -> Points:
        places = _places(rings, tuple(np.minimum(self._counts, SLOTS).tolist()))
        stamps, cells = self._stamps.reshape(-1, 3), self._cells
        everything = Points(stamps, cells.reshape(len(stamps), *cells.shape[2:]))
        return everything.take(places.take(_in_order(everything.readings[places])))

    def points(self) -> Points:
        return self._joined(range(len(STRIDES)))

    def latest(self) -> Points:
        """The last readings, with none left out."""
        return self._joined(range(_DENSE))

    def strange(self) -> Points:
        """The last `SLOTS` readings that the classifier flagged."""
        return self._joined(range(_STRANGE, _STRANGE + 1))

    def widen(self, sensors: int) -> None:
        self.sensors = np.append(self.sensors, np.full(sensors - len(self.sensors), _FRESH))
        self._cells = widened(self._cells, sensors)

    def to_state(self) -> Document:
        filled = min(self._counts.max(), SLOTS)
        return {
            "sensors": saved.by_name(self.sensors),
            "counts": self._counts.copy(),
            "stamps": self._stamps[:filled].copy(),
            "cells": self._cells[:filled].copy(),
        }

    def restore(self, state: Document) -> None:
        stored = state["sensors"]
        if isinstance(stored, np.ndarray):
            stored = {"fields": _FIELDS_OF_FORMAT_2, "values": stored}
        saved.fill_by_name(self.sensors, stored)
        saved.fill(self._counts, state["counts"])
        if (self._counts < 0).any():
            raise ValueError("a negative count of readings")
        filled = min(self._counts.max(), SLOTS)
        self._stamps = np.zeros((filled, *self._stamps.shape[1:]), np.int64)
        self._cells = np.zeros((filled, *self._cells.shape[1:]), np.float32)
        saved.fill(self._stamps, state["stamps"])
        saved.fill(self._cells, state["cells"])
