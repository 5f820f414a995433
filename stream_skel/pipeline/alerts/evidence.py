"""Which recorded readings stand for an alert, and which for the normal before it."""

import numpy as np

from stream_skel.pipeline.alerts.recorder import (
    ACTUAL,
    BAND,
    DEPARTURE,
    EXPECTED,
    Points,
    Recorder,
)
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import Sample, summarise

_FEWEST_STRANGE = 3
_SPELL = 8  # strange readings; fewer could lie on one side by chance, and make noise a shift


def sample(points: Points) -> Sample:
    cells = points.cells.astype(float)
    return Sample(*(cells[..., part] for part in (ACTUAL, EXPECTED, DEPARTURE)))


def before(recorder: Recorder, start: int, since: int, beside_another: bool) -> np.ndarray:
    """A summary of the normal readings between `since` and `start`.

    Beside another alert, that one's trouble is the background against which this one is new.
    """
    points = recorder.latest() if beside_another else recorder.points()
    earlier = (points.readings >= since) & (points.readings < start - TUNING.onset)
    rows = np.flatnonzero(earlier if beside_another else earlier & ~points.troubled)
    if len(rows) < TUNING.onset:
        rows = rows[:0]
    else:
        first = points.readings[rows].searchsorted(points.readings[rows[-1]] - TUNING.background)
        rows = rows[min(first, len(rows) - TUNING.onset) :]
    return summarise(sample(points.take(rows)))


def during(recorder: Recorder, start: int, by_sensors: bool) -> Sample:
    """An alert's latest readings, or only the strange ones where those are thinly spread."""
    latest, strange = recorder.latest().since(start), recorder.strange().since(start)
    recent = np.flatnonzero(np.isin(latest.readings, strange.readings))
    count = len(latest.stamps)
    is_thin = len(strange.stamps) >= _FEWEST_STRANGE and len(recent) <= TUNING.thin * count
    if by_sensors and not is_thin:
        # An alert stays open through ways of running in which its fault does not show.
        is_in_spells = _SPELL <= len(recent) <= count / 2
        return sample(latest.take(recent) if is_in_spells else latest)
    # A smoothed departure would be that of the ordinary readings around them.
    actual, expected, _ = sample(strange)
    with np.errstate(invalid="ignore", divide="ignore"):
        departure = (actual - expected) / strange.cells[..., BAND]
    # The milder half holds the strange readings that come even when all is well.
    sizes = np.fmax.reduce(np.abs(departure), 1, initial=0)
    worse = np.argsort(sizes, kind="stable")[len(sizes) // 2 :]
    return Sample(actual[worse], expected[worse], departure[worse])
