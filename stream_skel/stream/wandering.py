"""Which columns of a seed wander, and which are noise that smoothing would thin out.

Both are read from how far apart a column's values are at a lag of one reading, and at longer lags.
In a shuffled seed every lag looks the same, so nothing wanders.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.model.records import Label

_MIN_READINGS = 100
_LONG_LAGS = (1 / 8, 1 / 4, 1 / 2)  # shares of the seed
_WANDERS = 2.0  # spread at long lags, over the spread at a lag of one
_STILL_GROWING = 1.5  # the same, over the spread at a middle lag
_WHITE = 1.2
_JUMP = 6.0  # standard deviations of the noise
_QUORUM = 1 / 4  # of the sources, for a column to wander in all of them


class Habits(NamedTuple):
    """For each column, whether it wanders, and whether it is white noise about a steady level."""

    wanders: np.ndarray
    white: np.ndarray


def present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """All but the outer hundredths. A column with no values may be anywhere."""
    values = present(values)
    low, high = np.quantile(values, (0.01, 0.99)) if len(values) else (-np.inf, np.inf)
    return float(low), float(high)


def _spread(values: np.ndarray, lag: int) -> float:
    """The root mean square of the differences at a lag, with the largest tenth cut down to size."""
    sizes = np.abs(values[lag:] - values[:-lag])
    cut = len(sizes) * 9 // 10
    return float(np.sqrt(np.mean(np.minimum(sizes, np.partition(sizes, cut)[cut]) ** 2)))


def step_noise(values: np.ndarray) -> float:
    """The standard deviation of the noise between neighbouring readings, jumps left out."""
    return 0.775 * _spread(values, 1) if len(values) > 1 else 0.0  # the factor is a Gaussian's


def _habit(values: np.ndarray) -> tuple[bool, bool]:
    n = len(values)
    near = _spread(values, 1) if n >= _MIN_READINGS else 0.0
    if near == 0:
        return False, False
    far = np.median([_spread(values, int(share * n)) for share in _LONG_LAGS])
    middle = _spread(values, max(2, n // 100))
    # A column that switches between modes moves far too, but it gets there in jumps.
    steps = np.diff(values)
    jumps = np.abs(steps) > _JUMP * step_noise(values)
    glided = np.cumsum(np.where(jumps, 0, steps)) if jumps.any() else values
    glides = _spread(glided, n // 4) > far / 2
    wanders = far > _WANDERS * near and far > _STILL_GROWING * middle and glides
    return wanders, max(far, middle) < _WHITE * near


def habits(
    rows: np.ndarray, labels: Sequence[Label | None] | None, normal: Sequence[Label]
) -> Habits:
    """One source's habits, judged on its commonest normal class.

    With no normal class the job is to tell classes apart, and a column that does so keeps its level.
    """
    sizes = Counter(labels or [None])
    main = max(sizes, key=lambda label: (label in normal, sizes[label]))
    chosen = rows if labels is None else rows[[label == main for label in labels]]
    wanders, white = np.array([_habit(present(column)) for column in chosen.T]).T
    if len(sizes) > 1 and not normal:
        for j in np.flatnonzero(wanders):
            wanders[j] = np.nanvar(chosen[:, j]) > 0.8 * np.nanvar(rows[:, j])
        white[:] = False
    return Habits(wanders, white)


def agree(sources: Sequence[Habits]) -> Habits:
    """The habits of a fleet. One short seed seldom shows every column that wanders.

    Only a wandering column proves that the seed is in time order, so without one none is smoothed.
    """
    wanders = np.mean([source.wanders for source in sources], axis=0) >= _QUORUM
    white = np.mean([source.white for source in sources], axis=0) >= _QUORUM
    return Habits(wanders, white & ~wanders)
