"""Finds the few values of a seed batch that lie far from all the others of their feature.

One spike would widen a skeleton, or a feature's scale, until nothing in that feature was strange.
"""

from collections.abc import Collection

import numpy as np

from stream_skel.policy.sampling import thinned
from stream_skel.policy.tuning import TUNING

_FEW = 3  # values, of a feature that is otherwise constant; more are a flag that is seldom up


def _suspects(rows: np.ndarray) -> list[tuple[int, int]]:
    """Each feature and sign whose extreme is far enough out to be worth a close look."""
    ordered = np.sort(rows.take(thinned(len(rows), TUNING.warm_up), 0), 0)  # NaN last
    counts, features = np.count_nonzero(~np.isnan(ordered), 0), np.arange(rows.shape[1])
    trim = counts // TUNING.glitch_parts
    low, high = ordered[trim, features], ordered[counts - 1 - trim, features]
    margin = TUNING.glitch_gap * (high - low)
    above, below = np.fmax.reduce(rows) > high + margin, np.fmin.reduce(rows) < low - margin
    return [(i, 1) for i in features[above]] + [(i, -1) for i in features[below]]


def _past_a_gap(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """The places of the highest values if a wide gap parts them from the rest, and whether they
    are many and close enough together to be a mode.
    """
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < TUNING.fewest_unsure:
        return np.empty(0, np.int64), False
    most = max(int(TUNING.glitch_share * len(ordered)), 1)
    top = ordered[-most - 1 :]
    gaps, ranges = np.diff(top), top[:-1] - ordered[most]
    wide = gaps > TUNING.glitch_gap * ranges
    wide[:-_FEW] &= ranges[:-_FEW] > 0
    if not wide.any():
        return np.empty(0, np.int64), False
    first = int(wide.argmax())
    far = top[first + 1 :]
    is_mode = len(far) >= TUNING.fewest and far[-1] - far[0] < gaps[first]
    return np.flatnonzero(values >= far[0]), bool(is_mode)


def without_glitches(
    rows: np.ndarray, owners: np.ndarray, spared: Collection[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Raw `rows` with NaN for far values: all of them, and then only those that are glitches.

    The first is for choosing scales, and the second for fitting. Far values are no glitch if they
    form a mode, or are most of their class in `owners`. The `spared` columns have none.
    """
    for_scales = for_fitting = rows
    sizes = np.bincount(owners)
    for i, sign in _suspects(rows):
        far, is_mode = _past_a_gap(sign * rows[:, i])
        if len(far) and i not in spared:
            if for_scales is rows:
                for_scales, for_fitting = rows.copy(), rows.copy()
            for_scales[far, i] = np.nan
            if not is_mode:
                strays = 2 * np.bincount(owners[far], minlength=len(sizes)) < sizes
                for_fitting[far[strays[owners[far]]], i] = np.nan
    return for_scales, for_fitting
