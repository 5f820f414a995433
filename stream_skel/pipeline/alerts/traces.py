"""An alert's trace: gathered while it is open, packed when it resolves, unpacked to be shown."""

import sys

import numpy as np

from stream_skel import storage
from stream_skel.pipeline.alerts.recorder import BAND, Points, joined
from stream_skel.pipeline.alerts.records import Curve, Trace
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.readings.times import iso

_THINNED = 4  # an old trace keeps one point in this many
_DIGITS = 5  # that a float32 surely holds
_WHOLE = TUNING.lead + TUNING.reviews[0]  # the points that are never left out
_EVEN = np.linspace(0, 1, TUNING.points - _WHOLE)


def extended(trace: Points, recorded: Points, opened: int) -> Points:
    """The trace with what has been recorded since: whole around the opening, and even after it."""
    points = joined(trace, recorded.since(opened - TUNING.lead))
    readings = points.readings
    if len(readings) <= TUNING.points:
        return points
    kept = np.arange(len(readings)) < _WHOLE
    kept[readings.searchsorted(readings[_WHOLE] + _EVEN * (readings[-1] - readings[_WHOLE]))] = True
    return points.take(kept)


def packed(points: Points, sensors: dict[str, int], origins: np.ndarray) -> bytes:
    """The trace of some sensors, given by name and place."""
    places = list(sensors.values())
    return storage.encode(
        {
            "sensors": list(sensors),
            "origins": origins[places],
            "stamps": points.stamps[:, :2],
            "cells": points.cells[:, places, : BAND + 1],
        }
    )


def thinned(trace: bytes) -> bytes:
    if not trace:
        return trace
    parts = storage.decode(trace, "A trace")
    return storage.encode(parts | {key: parts[key][::_THINNED] for key in ("stamps", "cells")})


def _values(cells: np.ndarray, origin: float) -> list[float | None]:
    """Plain numbers, without the digits that float32 made up."""
    seen = np.isfinite(cells)
    sizes = np.abs(cells[seen & (cells != 0)])
    decimals = _DIGITS - int(np.log10(np.median(sizes))) if len(sizes) else sys.float_info.dig
    return [
        round(origin + value, decimals) if known else None
        for value, known in zip(cells.tolist(), seen.tolist(), strict=True)
    ]


def unpacked(trace: bytes) -> Trace:
    if not trace:
        return Trace([], [], {})
    parts = storage.decode(trace, "A trace")
    curves = {}
    for place, name in enumerate(parts["sensors"]):
        actual, expected, band = parts["cells"][:, place].T
        origin = float(parts["origins"][place])
        curves[name] = Curve(_values(actual, origin), _values(expected, origin), _values(band, 0))
    readings, times = parts["stamps"].T.tolist()
    return Trace(readings, [iso(time) for time in times], curves)
