"""When a sensor that worsens steadily will reach its limit."""

import math

import numpy as np

from stream_skel.pipeline.alerts.episode import Episode
from stream_skel.pipeline.alerts.recorder import ACTUAL, EXPECTED, Points, Recorder, joined
from stream_skel.pipeline.alerts.records import Forecast, Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.readings.times import NO_TIME, iso

_PARTS = 6  # of the alert's length. Neighbouring readings are alike, so each part counts as one.
_STUDENT_T = 2.776  # for the slope: 97.5% one-sided, with `_PARTS` - 2 degrees of freedom
_HORIZON = 30  # times the alert's length so far, past which a straight line says nothing


def forecast(
    episode: Episode, recorder: Recorder, sensor: int, limits: np.ndarray
) -> Forecast | None:
    """From a straight line through its distance from what is expected, since the alert opened.

    `limits` are its lower and upper hard limit. With none ahead, it is to the critical size.
    """
    opened, state = episode.entry.opened.reading, recorder.sensors[sensor]
    if state["past"] or state["seen_at"] - opened < TUNING.reviews[-1]:
        return None
    points = joined(Points(episode.stamps, episode.cells), recorder.points()).since(opened)
    is_seen = np.isfinite(points.cells[:, sensor, [ACTUAL, EXPECTED]]).all(1)
    # A sparse point after the sensor fell silent only repeats its last value.
    points = points.take(is_seen & (points.readings <= state["seen_at"]))
    actual, expected = points.cells[:, sensor, [ACTUAL, EXPECTED]].T.astype(float)
    ago = points.readings - state["seen_at"]
    length = state["seen_at"] - opened + 1
    parts = ((points.readings - opened) * _PARTS // length).astype(int)
    if len(set(parts.tolist())) < _PARTS:
        return None
    when, error, usual = (
        np.bincount(parts, each) / np.bincount(parts) for each in (ago, actual - expected, expected)
    )
    side = int(np.sign(error[-1]))
    (slope, now), covariance = np.polyfit(when, side * error, 1, cov=True)
    doubt = _STUDENT_T * math.sqrt(covariance[0, 0])
    # A step that has levelled off also has a slope, but not in its later half.
    is_steady = (
        slope > 2 * doubt and side * (error[-1] - error[-3]) > slope * (when[-1] - when[-3]) / 2
    )
    usually, limit = state["origin"] + usual.mean(), limits[int(side > 0)]
    if not math.isfinite(limit):
        if episode.entry.severity == "critical" or not state["size"] > 1:
            return None
        limit = usually + side * now * TUNING.critical / state["size"]
    way = max(side * (limit - usually) - now, 0.0)
    if not is_steady or way > slope * _HORIZON * length:
        return None
    # Its expected value swings too, and the first high swing takes it over the limit.
    swing = float(np.abs(expected - usual.mean()).max())
    readings = way / slope, max(way - swing, 0) / (slope + doubt), (way + swing) / (slope - doubt)
    moments = (_ahead(points, count) for count in readings)
    return Forecast(float(limit), bool(np.isfinite(limits[int(side > 0)])), *moments)


def _ahead(points: Points, readings: float) -> Moment:
    """At the pace of these points."""
    (first, start, _), (last, now, _) = points.stamps[[0, -1]].tolist()
    is_timed = NO_TIME not in (start, now) and start < now
    time = iso(now + round(readings) * (now - start) // (last - first)) if is_timed else None
    return Moment(last + round(readings), time)
