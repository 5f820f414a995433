"""Finds the few values of a seed batch that lie far from all the others of their feature.

One spike would widen a skeleton, or a feature's scale, until nothing in that feature was strange.
"""

from collections.abc import Collection

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.policy.tuning import TUNING

_FEW = 3  # values, of a feature that is otherwise constant; more are a flag that is seldom up


@lean
def _find_gaps(ordered: np.ndarray, limits: np.ndarray, modes: np.ndarray) -> None:
    """Note the first of each feature's highest values that a wide gap parts from the rest.

    `ordered` is (d, n), sorted with NaN last. `limits` gets that value, and `modes` whether those
    from it on are many and close enough together to be a mode.
    """
    for i in range(len(ordered)):
        values, n = ordered[i], ordered.shape[1]
        while n and np.isnan(values[n - 1]):
            n -= 1
        most = max(int(TUNING.glitch_share * n), 1) if n >= TUNING.fewest_unsure else 0
        for j in range(n - 1, n - most - 1, -1):
            gap, rest = values[j] - values[j - 1], values[j - 1] - values[most]
            if gap > TUNING.glitch_gap * rest and (rest > 0 or n - j <= _FEW):
                limits[i] = values[j]
                modes[i] = n - j >= TUNING.fewest and values[n - 1] - values[j] < gap


def without_glitches(
    rows: np.ndarray, owners: np.ndarray, spared: Collection[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Raw `rows` with NaN for far values: all of them, and then only those that are glitches.

    The first is for choosing scales, and the second for fitting. Far values are no glitch if they
    form a mode, or are most of their class in `owners`. The `spared` columns have none.
    """
    for_scales = for_fitting = rows
    for sign in (1, -1):
        columns = np.multiply(rows.T, sign, order="C")
        limits, modes = np.full(len(columns), np.inf), np.zeros(len(columns), bool)
        _find_gaps(np.sort(columns), limits, modes)
        for i in set(np.flatnonzero(limits < np.inf).tolist()).difference(spared):
            if for_scales is rows:
                for_scales, for_fitting = rows.copy(), rows.copy()
            far = columns[i] >= limits[i]
            strays = 2 * np.bincount(owners, far) < np.bincount(owners)
            for_scales[far, i] = for_fitting[far & strays[owners] & ~modes[i], i] = np.nan
    return for_scales, for_fitting
