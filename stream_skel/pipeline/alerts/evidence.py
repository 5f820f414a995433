"""Which recorded readings stand for an alert, and which for the normal before it."""

import numpy as np

from stream_skel.pipeline.alerts.recorder import ACTUAL, DEPARTURE, EXPECTED, Points, Recorder
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import Sample, summarise


def sample(points: Points) -> Sample:
    return Sample(*(points.cells[..., k].astype(float) for k in (ACTUAL, EXPECTED, DEPARTURE)))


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
    """An alert's latest readings. A surge's are only the strange ones among the rest."""
    points = recorder.latest() if by_sensors else recorder.strange()
    return sample(points.take(points.readings >= start))
