"""What a seed shows of one sensor: its error codes, and whether it is a meter or an angle.

Each function takes the values that are present, in the order in which they came.
"""

import math
import re

import numpy as np

from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.normal.wander import wanders

_ANGLE_NAME = re.compile(r"(?<![a-z])(angle|direction|dir|heading|azimuth|yaw)(?![a-z])", re.I)
_DEGREES = 360.0
_SCALES = [(start, turn) for turn in (_DEGREES, math.tau) for start in (0.0, -turn / 2)]
"""Where an angle's scale may start, and its full turn."""
_ROUNDING = 1e-3  # of a turn, by which a printed angle may pass the end of its scale


def is_fine(values: np.ndarray) -> bool:
    """Whether these are a measurement's values, and not a count's or a state's."""
    return len(np.unique(values)) >= TUNING.fewest_values


def spells(flags: np.ndarray) -> int:
    """The number of unbroken runs of true."""
    return int(np.count_nonzero(np.diff(flags, prepend=False) & flags))


def error_codes(values: np.ndarray) -> list[float]:
    """The low and the high one, or NaN: one exact value, far from all the others."""
    codes, ordered = [math.nan, math.nan], np.sort(values)
    for end, code in enumerate(ordered[[0, -1]].tolist()):
        is_code, others = values == code, ordered[ordered != code]
        if TUNING.code_run <= is_code.sum() <= TUNING.code_share * len(values) and is_fine(others):
            trimmed = int(TUNING.outlier_share * len(others))  # past any spike at the other end
            low, high = (others[trimmed], others[-1]) if end else (others[0], others[-1 - trimmed])
            gap = max(low - code, code - high) / max(high - low, 1e-200)
            is_scattered = is_code.sum() < 2 * spells(is_code)
            is_off = code == 0 and spells(is_code) >= TUNING.regime_spells  # a machine that stops
            if gap > (TUNING.code_gap if is_scattered else np.inf if is_off else TUNING.burst_gap):
                codes[end] = code
    return codes


def seldom_falls(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(np.sum(steps < 0) <= TUNING.outlier_share * np.sum(steps > 0) + 1)


def is_meter(values: np.ndarray) -> bool:
    steps = np.diff(values)
    rises = steps[steps > 0]
    is_long = len(steps) >= TUNING.fewest_steps and len(rises) >= TUNING.fewest_moves
    if not (is_long and seldom_falls(values)):
        return False
    changes = np.abs(np.diff(steps))[steps[1:] > 0]
    return bool(np.quantile(changes, 0.75) > TUNING.meter_roughness * np.median(rises))


def off_any_scale(values: np.ndarray) -> np.ndarray:
    """A few such values do not stop the rest from being an angle's."""
    off = np.abs(values) > _DEGREES * (1 + _ROUNDING)
    return off & (off.sum() <= TUNING.outlier_share * len(values))


def full_turn(name: str, values: np.ndarray) -> float:
    """360 or 2π if the values wrap round as an angle does, or the name says so; or else 0."""
    low, high = values.min(), values.max()
    for start, turn in _SCALES:
        below, above = (low - start) / turn, (start + turn - high) / turn
        if min(below, above) < -_ROUNDING:
            continue
        if turn == _DEGREES and max(high, -low) > math.tau and _ANGLE_NAME.search(name):
            return turn
        if max(below, above) < TUNING.wrap_edge and np.mean(values == low) < TUNING.wrap_pile:
            leaps = np.abs(np.diff(values)) / turn
            wraps = np.count_nonzero(leaps > TUNING.wrap_leap)
            if wraps > np.count_nonzero(leaps > 1 - TUNING.wrap_leap) - wraps:
                return turn
    return 0.0


def heading(values: np.ndarray, turn: float) -> float:
    """The circular mean, on the scale of the values."""
    mean = np.angle(np.exp(1j * values * (math.tau / turn)).sum()) * turn / math.tau
    return float(mean % turn if values.min() >= 0 else mean)


def veers(values: np.ndarray, turn: float) -> bool:
    """Whether an angle wanders, as a vane does, and so has no heading to keep."""
    return wanders(np.unwrap(values, period=turn))
