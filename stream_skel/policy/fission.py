"""Finds a skeleton whose recent readings have come apart into two groups that coexist.

Drift replaces: the old place goes quiet. A class that creeps out of a known one leaves the old
place busy, and no single reading of it need ever have looked strange.
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.policy.kept import recall
from stream_skel.skeleton.anchors import lend_shape
from stream_skel.skeleton.bank import NONE, RECENT, Bank
from stream_skel.skeleton.disturbance import measure
from stream_skel.skeleton.search import set_reading

MOST = 80  # recent readings that a skeleton is judged on
_FEWEST, _FEWEST_A_GROUP = 32, 10
_CHANCE = 4.0  # the squared gap of the best cut through noise, over that of a random one, at most


@inner
def _bisect(z: np.ndarray, direction: np.ndarray, t: np.ndarray, sides: np.ndarray) -> float:
    """Two-means on centred rows, from their longest axis. Returns the gap, or 0 if it is not clear.

    `direction` holds a first guess; `t` gets each row's position, and `sides` its group.
    """
    n, d = z.shape
    cut = gap = spread = 0.0
    count = 0
    for turn in range(7):
        length, upper, count = 1e-30, 0.0, 0
        for i in range(d):
            length += direction[i] ** 2
        for j in range(n):
            t[j] = 0.0
            for i in range(d):
                t[j] += z[j, i] * direction[i] / np.sqrt(length)
            sides[j] = t[j] > cut
            upper, count = upper + sides[j] * t[j], count + sides[j]
        if not 0 < count < n:
            return 0.0
        high, low = upper / count, -upper / (n - count)
        gap, cut, spread = high - low, (high + low) / 2.0 * (turn >= 3), 0.0
        for i in range(d):
            direction[i] = 0.0
        for j in range(n):
            # Each group counts alike, or a few scattered readings would pass for one.
            spread += (t[j] - high) ** 2 / count if sides[j] else (t[j] - low) ** 2 / (n - count)
            for i in range(d):  # power iteration first, then the line between the groups' means
                direction[i] += z[j, i] * (t[j] if turn < 3 else sides[j])
    spread, across = np.sqrt(spread / 2.0), 0.0
    for j in range(n):
        across -= t[j] ** 2
        for i in range(d):
            across += z[j, i] ** 2
    across = np.sqrt(max(across, 0.0) / n / max(d - 1, 1))
    # One Gaussian cut in two has a gap of 2.65 spreads, and more by chance where rows are few.
    clear = gap > (3.1 + 6.0 / np.sqrt(n)) * spread
    # With many features to a row any cut looks clean, and each adds to the gap between the means.
    chance = _CHANCE * (d - 1) * (1.0 / count + 1.0 / (n - count))
    clear &= gap > np.sqrt(3.5**2 + chance) * max(across, 1.0)
    return gap if clear and spread < 2.0 else 0.0


@kernel
def two_groups(bank: Bank, k: int, rows: np.ndarray, sides: np.ndarray) -> float:
    """The gap between two clear groups of `rows`, which `sides` tells apart; else 0.

    It is in standard deviations of skeleton k's anchor. A proposal, and NONE, may have been two
    from the start, so the known classes' pooled covariance serves for those.
    """
    (n, d), skeleton = rows.shape, bank.skeletons[k]
    own = k != NONE and not bank.classes[skeleton.owner].proposed
    pooled = d / (d + skeleton.anchored) if own else 1.0
    z, direction, t = np.empty((n, d)), np.empty(d), np.empty(n)
    for i in range(d):
        bank.means[NONE, i] = present = 0.0
        for j in range(n):
            if not np.isnan(rows[j, i]):
                present += 1.0
                bank.means[NONE, i] += (rows[j, i] - bank.means[NONE, i]) / present
    lend_shape(bank, k, pooled)
    farthest = -1.0
    for j in range(n):
        set_reading(bank, rows[j])
        m = measure(bank, NONE)[0]
        for i in range(d):
            z[j, i] = bank.whitened[i]
            direction[i] = z[j, i] if m > farthest else direction[i]
        farthest = max(farthest, m)
    return _bisect(z, direction, t, sides)


@inner
def _coexist(sides: np.ndarray) -> bool:
    """Whether both groups are there, and take turns at least half as often as by chance."""
    n, count, turns = len(sides), 0, 0
    for j in range(n):
        count += sides[j]
        turns += j > 0 and sides[j] != sides[j - 1]
    return min(count, n - count) >= _FEWEST_A_GROUP and turns >= count * (n - count) / n


@kernel
def find_fission(
    bank: Bank, kinship: float, rows: np.ndarray, sides: np.ndarray
) -> tuple[int, int]:
    """A skeleton that has come apart, or NONE, and how many of its recent readings show it.

    Those are left in `rows`. `sides` is true for the group that is further from the anchor. Groups
    of a proposal belong together within the squared distance `kinship`.
    """
    d, start = bank.head.features, len(bank.kept) - RECENT
    for k in range(1, bank.head.used):
        skeleton, n = bank.skeletons[k], 0
        if skeleton.owner == NONE or not skeleton.anchored or skeleton.traffic < 4 * _FEWEST:
            continue
        for age in range(1, RECENT + 1):
            place = start + (bank.head.next_recent - age) % RECENT
            if n < MOST and bank.kept[place].skeleton == k and bank.kept[place].time > 0:
                recall(bank, place, rows[n])
                n += 1
        gap = two_groups(bank, k, rows[:n], sides) if n >= _FEWEST else 0.0
        if gap * gap > kinship * bank.classes[skeleton.owner].proposed and _coexist(sides[:n]):
            for i in range(d):
                bank.means[NONE, i] = bank.anchors[k, i]
            lean = share = 0.0
            for j in range(n):
                share += sides[j] / n
            for j in range(n):
                set_reading(bank, rows[j])
                lean += measure(bank, NONE)[0] * (sides[j] - share)
            for j in range(n):
                sides[j] = sides[j] == (lean > 0.0)
            return k, n
    return NONE, 0
