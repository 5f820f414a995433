"""A normal for a source of format 1, which stored no readings in time order.

Its classifier goes on getting the features that it learnt. It alone judges them, as it did, until
a rebaseline brings limits; only a wandering level has those that format 1 gave it.
"""

import numpy as np

from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import LEVEL, TUNING
from stream_skel.storage import Document

# The rows of format 1's window, and its kinds of column.
_KIND, _GAIN, _JUMP, _LOW, _HIGH, _CENTRE, _SPREAD, _, _OFFSET, _LEVEL, _LAST, _BEFORE = range(12)
_SMOOTHED, _RATE = 1, 2
_KNEE = 2.3  # a Gaussian's, in standard deviations


def _healthy_moments(bank: Document) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column of the healthy classes, in its own units."""
    skeletons = bank["skeletons"]
    is_healthy = bank["classes"]["alert"][skeletons["owner"]] == 0
    shares = skeletons["count"] * (is_healthy | ~is_healthy.any()) + 1e-9
    shares /= shares.sum()
    mean = shares @ bank["means"]
    squares = bank["covariances"].diagonal(0, 1, 2) + (bank["means"] - mean) ** 2
    placed = mean + np.outer([0, -1, 1], np.sqrt(shares @ squares))
    unbent = np.sign(placed) * np.expm1(4 * np.log1p(np.abs(placed) / bank["amplitude"]))
    raw = bank["centre"] + unbent / np.where(bank["gain"] > 0, bank["gain"], np.inf)
    centre, low, high = raw[:, bank["order"].argsort()]
    return centre, (high - low) / 2


def take_over(normal: Normal, followers: np.ndarray, source: Document) -> None:
    window = source["window"]
    is_rate, is_smoothed = window[_KIND] == _RATE, window[_KIND] == _SMOOTHED
    followers["gain"] = np.where(is_rate, window[_GAIN], 0)
    followers["damping"] = np.where(is_smoothed, 1 - window[_GAIN], 0)
    followers["jump"] = window[_JUMP]
    followers["offset"] = -np.nan_to_num(window[_OFFSET])
    followers["level"] = np.where(is_rate | is_smoothed, window[_LEVEL], np.nan)
    followers["smoothed"], followers["last"] = window[_LEVEL], window[_LAST]
    followers["before"] = window[_BEFORE]

    centres, spreads = _healthy_moments(source["classifier"]["bank"])
    timed = window[_SPREAD] > 0
    sensors, level = normal.sensors, normal.channels[:, LEVEL]
    sensors["centre"] = np.where(timed, window[_CENTRE] - followers["offset"], centres)
    sensors["scale"] = sensors["spread"] = np.where(timed, window[_SPREAD], spreads)
    sensors["readings"] = sensors["averaged"] = TUNING.baseline_memory
    sensors["low"], sensors["high"] = -_KNEE, _KNEE
    sensors["softness"], sensors["wanders"] = TUNING.softness * 2 * _KNEE, is_rate
    for j in np.flatnonzero(is_rate & timed).tolist():
        limits = (window[[_LOW, _HIGH], j] - sensors["centre"][j]) / sensors["scale"][j]
        if np.isfinite(limits).all():
            level["below"][j], level["above"][j] = -limits[0], limits[1]
