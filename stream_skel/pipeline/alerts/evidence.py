"""Which recorded readings stand for an alert, and which for the normal before it."""

import numpy as np

from stream_skel.pipeline.alerts.recorder import Points, Recorder
from stream_skel.pipeline.library.signature import Sample

_ONSET = 8  # readings before an alert that may already be faulty


def sample(points: Points) -> Sample:
    return Sample(points.cells[..., 0].astype(float), points.cells[..., 1].astype(float))


def before(recorder: Recorder, start: int, since: int, beside_another: bool) -> Points:
    """Normal readings from `since` on. Beside another alert, its trouble is the background."""
    points = recorder.latest() if beside_another else recorder.points()
    earlier = (points.readings >= since) & (points.readings < start - _ONSET)
    points = points.take(earlier if beside_another else earlier & ~points.troubled)
    return points.take(slice(-96, None))


def during(recorder: Recorder, start: int, by_sensors: bool) -> Points:
    """An alert's latest readings. A surge's are only the strange ones among the rest."""
    points = recorder.latest() if by_sensors else recorder.strange()
    return points.take((points.readings >= start) & (points.troubled | np.bool_(not by_sensors)))
