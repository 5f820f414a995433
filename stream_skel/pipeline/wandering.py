"""Which columns of a seed wander, which are steady, and which are white noise.

Both are read from how far apart a column's values are at a lag of one reading, and at longer lags.
In a shuffled seed every lag looks the same, so nothing wanders.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.settings import MIN_SEED

_MIN_READINGS = 100
_WANDERS = 2.0  # the spread at long lags, over that at a lag of one
_STEADY = 2.5
_GROWING = 1.5  # the least growth of the spread before a middle lag, and after a short one
_WHITE = 1.15
_JUMPY = 0.02  # the share of steps that are jumps, in a column that switches between modes
_TELLS_CLASSES = 0.1  # the share of a column's variance that lies between classes
_START_UP = 0.15  # the share of a seed that may be a start-up transient
_FAR_OUT = 5.0  # central ranges from the median, in a transient
_QUORUM = 0.4  # the share of sources that must show a habit

JUMP = 6.0
"""The size of a jump, in standard deviations of a column's noise."""


class Habits(NamedTuple):
    """What each column does in time. Each field has a truth value for each column."""

    wanders: np.ndarray
    steady: np.ndarray
    """It keeps near one level."""
    counts: np.ndarray
    """It wanders one way only, as a meter does."""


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


def _glides(values: np.ndarray, near: float, far: float) -> bool:
    """Whether the spread grows at every scale, and by small steps rather than by jumps."""
    n, steps = len(values), np.diff(values)
    short, middle = _spread(values, max(2, n // 100)), _spread(values, n // 16)
    if far <= _GROWING * short or middle <= _GROWING * near:
        return False
    jumps = np.abs(steps) > JUMP * step_noise(values)
    glided = np.cumsum(np.where(jumps, 0, steps))
    return bool(jumps.mean() < _JUMPY) and _spread(glided, n // 4) > far / 2


def _far_spread(values: np.ndarray) -> float:
    return sorted(_spread(values, len(values) // part) for part in (8, 4, 2))[1]


def is_white(values: np.ndarray) -> bool:
    """Whether neighbouring readings are no more alike than distant ones, so smoothing pays."""
    if len(values) < MIN_SEED:
        return False
    return max(_far_spread(values), _spread(values, 10)) < _WHITE * _spread(values, 1)


def _habit(values: np.ndarray) -> tuple[bool, bool, bool, bool]:
    """The three habits, and whether the column looks like the key of a sort within groups."""
    near = _spread(values, 1) if len(values) >= _MIN_READINGS else 0.0
    if near == 0:
        return False, False, False, False
    if (far := _far_spread(values)) <= _WANDERS * near:
        return False, True, False, False
    fewer, more = sorted([np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])])
    if fewer == 0:
        return True, False, True, False
    wanders = _glides(values, near, far)
    return wanders, not wanders and far <= _STEADY * near, False, bool(100 * fewer < more)


def _between_classes(values: np.ndarray, codes: np.ndarray) -> float:
    here = ~np.isnan(values)
    values, codes = values[here] - values[here].mean(), codes[here]
    sums, sizes = np.bincount(codes, values), np.bincount(codes)
    return float(np.sum(sums**2 / np.maximum(sizes, 1)) / np.sum(values**2))


def start_up(rows: np.ndarray) -> int:
    """The length of a transient at the start: a column begins far out, and never goes back."""
    length = 0
    for column in rows.T[~np.isnan(rows[0])]:
        low, middle, high = np.nanquantile(column, (_START_UP, 0.5, 1 - _START_UP))
        out = np.flatnonzero(np.abs(column - middle) > _FAR_OUT * (high - low))
        if high > low and len(out) and out[0] == 0 and out[-1] < _START_UP * len(rows):
            length = max(length, int(out[-1]) + 1)
    return length


def usual_rows(
    rows: np.ndarray, labels: Sequence[Label | None] | None, normal: Sequence[Label]
) -> np.ndarray:
    """The rows of the commonest normal class."""
    sizes = Counter(labels or ())
    if labels is None or len(sizes) == 1:
        return rows
    main = max(sizes, key=lambda label: (label in normal or label is None, sizes[label]))
    return rows[[label == main for label in labels]]


def habits(
    rows: np.ndarray, labels: Sequence[Label | None] | None, normal: Sequence[Label]
) -> Habits:
    """One source's habits, judged on its usual rows.

    Where the job is to tell several classes apart, a column that does so keeps its level, and
    none counts as steady. A table that was sorted is not in time order, and has no habits.
    """
    usual = usual_rows(rows, labels, normal)
    columns = usual[start_up(usual) :].T
    wanders, steady, counts, keys = np.array([_habit(present(column)) for column in columns]).T
    if labels is not None and len(usual) < len(rows) and len(normal) != 1:
        code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        codes = np.array([code_of[label] for label in labels])
        for j in np.flatnonzero(wanders):
            keys[j] |= counts[j] and not _habit(present(rows[:, j]))[2]
            wanders[j] = counts[j] or _between_classes(rows[:, j], codes) < _TELLS_CLASSES
        steady[:] = False
    return Habits(*(habit & ~keys.any() for habit in (wanders, steady, counts)))


def agree(sources: Sequence[Habits]) -> Habits:
    """The habits of a fleet: one short seed seldom shows every column that wanders."""
    wanders, steady, counts = np.mean(sources, axis=0) >= _QUORUM
    return Habits(wanders, steady & ~wanders, counts)
