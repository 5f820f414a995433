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
    """Note, at each end of each feature, the first value that a wide gap parts from the rest.

    `ordered` is (d, n), sorted with NaN last. `limits` (d, 2) gets that value, negated at the low
    end, and `modes` whether those from it on are many and close enough together to be a mode.
    """
    for i in range(len(ordered)):
        n = ordered.shape[1]
        while n and np.isnan(ordered[i, n - 1]):
            n -= 1
        most = max(int(TUNING.glitch_share * n), 1) if n >= TUNING.fewest_unsure else 0
        for end, sign in enumerate((1, -1)):
            values = ordered[i, :n][::sign]
            for j in range(n - 1, n - most - 1, -1):
                gap, rest = abs(values[j] - values[j - 1]), abs(values[j - 1] - values[most])
                if gap > TUNING.glitch_gap * rest and (rest > 0 or n - j <= _FEW):
                    limits[i, end] = sign * values[j]
                    modes[i, end] = n - j >= TUNING.fewest and abs(values[n - 1] - values[j]) < gap


def without_glitches(
    rows: np.ndarray, owners: np.ndarray, spared: Collection[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Raw `rows` with NaN for far values: all of them, and then only those that are glitches.

    The first is for choosing scales, and the second for fitting. Far values are no glitch if they
    form a mode, or are most of their class in `owners`. The `spared` columns have none.
    """
    limits, modes = np.full((rows.shape[1], 2), np.inf), np.zeros((rows.shape[1], 2), bool)
    _find_gaps(np.sort(np.ascontiguousarray(rows.T)), limits, modes)
    limits[list(spared)] = np.inf
    for_scales, for_fitting = (rows.copy() if limits.min() < np.inf else rows for _ in range(2))
    for i, end in np.argwhere(limits < np.inf):
        far = (-rows[:, i] if end else rows[:, i]) >= limits[i, end]
        strays = 2 * np.bincount(owners, far) < np.bincount(owners)
        for_scales[far, i] = for_fitting[far & strays[owners] & ~modes[i, end], i] = np.nan
    return for_scales, for_fitting
