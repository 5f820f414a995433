"""What a seed shows of one sensor: whether it is a meter or an angle, and which values are wrong.

Each function takes the values that are present, in the order in which they came.
"""

import math
import re

import numpy as np

from stream_skel.pipeline.health.tuning import TUNING

_ANGLE_NAME = re.compile(r"(?<![a-z])(angle|direction|dir|heading|azimuth|yaw)(?![a-z])", re.I)
_SCALES = [(0.0, 360.0), (-180.0, 360.0), (0.0, math.tau), (-math.pi, math.tau)]
"""Where an angle's scale may start, and its full turn."""
_ROUNDING = 1e-3  # of a turn, by which a printed angle may pass the end of its scale


def is_meter(values: np.ndarray) -> bool:
    steps = np.diff(values)
    rises = steps[steps > 0]
    if len(steps) < TUNING.fewest_steps or len(rises) < TUNING.meter_rises:
        return False
    if np.count_nonzero(steps < 0) > TUNING.meter_falls * len(rises) + 1:
        return False
    changes = np.abs(np.diff(steps))[steps[1:] > 0]
    return bool(np.quantile(changes, 0.75) > TUNING.meter_roughness * np.median(rises))


def full_turn(name: str, values: np.ndarray) -> float:
    """360 or 2π if the values wrap round as an angle does, or the name says so; or else 0."""
    low, high = values.min(), values.max()
    for start, turn in _SCALES:
        below, above = (low - start) / turn, (start + turn - high) / turn
        if min(below, above) < -_ROUNDING:
            continue
        if turn == 360 and max(high, -low) > math.tau and _ANGLE_NAME.search(name):
            return turn
        if max(below, above) < TUNING.wrap_edge:
            leaps = np.abs(np.diff(values)) / turn
            wraps = np.count_nonzero(leaps > TUNING.wrap_leap)
            if wraps > np.count_nonzero(leaps > 1 - TUNING.wrap_leap) - wraps:
                return turn
    return 0.0


def heading(values: np.ndarray, turn: float) -> float:
    """The circular mean, on the scale of the values."""
    mean = np.angle(np.exp(1j * values * (math.tau / turn)).sum()) * turn / math.tau
    return float(mean % turn if values.min() >= 0 else mean)


def far_values(values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Which values are glitches, and the low and the high error code among them, or NaN."""
    wrong, codes = np.zeros(len(values), bool), [math.nan, math.nan]
    ordered, most = np.sort(values), math.ceil(TUNING.outlier_share * len(values))
    core = ordered[most : len(values) - most]
    if np.count_nonzero(np.diff(core)) + 1 < TUNING.fewest_values:
        return wrong, codes
    for end, sign in enumerate((-1, 1)):
        tail = sign * ordered[::sign][-most - 1 :]
        ranges = tail[:-1] - sign * core[::sign][0]
        gaps = np.diff(tail) / np.maximum(ranges, 1e-200)
        for place in np.flatnonzero(gaps > TUNING.code_gap).tolist():
            far = sign * values > tail[place]
            count, visits = int(far.sum()), np.count_nonzero(np.diff(far, prepend=False) & far)
            scattered = count < 2 * visits
            exact, times = np.unique(values[far], return_counts=True)
            is_code = times.max() >= TUNING.code_run and 2 * times.max() > count
            is_glitch = gaps[place] > TUNING.outlier_gap and (
                scattered or is_code or visits < TUNING.regime_visits
            )
            if is_glitch or (is_code and scattered):
                wrong |= far
                codes[end] = float(exact[times.argmax()]) if is_code else math.nan
                break
    return wrong, codes
