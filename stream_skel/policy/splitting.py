"""Finds a skeleton whose recent readings have come apart into two groups that coexist.

Drift replaces: the old place goes quiet. A class that creeps out of a known one leaves the old
place busy, and no single reading of it need ever have looked strange.
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.policy.kept import recall
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.algebra import copy, dot
from stream_skel.skeleton.anchors import score_spare_by_anchor
from stream_skel.skeleton.bank import NONE, RECENT, Bank
from stream_skel.skeleton.disturbance import measure, set_reading

_TURNS = 3  # of power iteration to find the longest axis, and as many again of two-means


@inner
def _bisect(z: np.ndarray, direction: np.ndarray, t: np.ndarray, sides: np.ndarray) -> int:
    """Two-means on centred (n, d) rows `z`, from a guess at the `direction` between the groups.

    `t` gets each row's position along that, and `sides` is true for the upper group, whose size
    is returned.
    """
    (n, d), cut, count = z.shape, 0.0, 0
    for turn in range(2 * _TURNS + 1):
        length, count = np.sqrt(dot(direction, direction) + 1e-30), 0
        for j in range(n):
            t[j] = dot(z[j], direction) / length
            sides[j] = t[j] > cut
            count += sides[j]
        if not 0 < count < n:
            break
        if turn >= _TURNS:  # halfway between the two means
            cut = dot(t, sides) * (1.0 / count - 1.0 / (n - count)) / 2.0
        direction[:] = 0.0
        for j in range(n):
            for i in range(d):
                direction[i] += z[j, i] * (t[j] if turn < _TURNS else sides[j])
    return count


@inner
def _clear_gap(z: np.ndarray, t: np.ndarray, sides: np.ndarray, count: int) -> float:
    """The gap between the groups that `_bisect` found, or 0 if chance could have made it."""
    (n, d), upper, spread, across = z.shape, dot(t, sides), 0.0, 0.0
    high, low = upper / count, -upper / (n - count)
    for j in range(n):
        # Each group counts alike, or a few scattered readings would pass for one.
        spread += (t[j] - high) ** 2 / count if sides[j] else (t[j] - low) ** 2 / (n - count)
        across += dot(z[j], z[j]) - t[j] ** 2
    gap, spread, across = high - low, np.sqrt(spread / 2.0), across / n / max(d - 1, 1)
    # A spread taken from n rows is off by about 1 / √(2n) of itself; this allows three such errors.
    clear = gap > TUNING.split_gap * (1.0 + 2.0 / np.sqrt(n)) * spread
    # With many features to a row any cut looks clean, and each adds to the gap between the means.
    chance = TUNING.split_chance * (d - 1) * (1.0 / count + 1.0 / (n - count))
    clear &= gap**2 > (TUNING.least_gap**2 + chance) * max(across, 1.0)
    return gap if clear and spread < TUNING.split_spread else 0.0


@kernel
def two_groups(bank: Bank, k: int, rows: np.ndarray, sides: np.ndarray) -> float:
    """The gap between two clear groups of `rows`, which `sides` tells apart; else 0.

    It is in standard deviations of skeleton k's anchor, or of the pooled covariance for NONE.
    """
    n, d = rows.shape
    z, direction, t = np.empty((n, d)), np.empty(d), np.empty(n)
    for i in range(d):
        bank.means[NONE, i] = present = 0.0
        for j in range(n):
            if not np.isnan(rows[j, i]):
                present += 1.0
                bank.means[NONE, i] += (rows[j, i] - bank.means[NONE, i]) / present
    score_spare_by_anchor(bank, k)
    farthest = -1.0
    for j in range(n):
        set_reading(bank, rows[j])
        m = measure(bank, NONE)[0]
        copy(bank.whitened, z[j])
        if m > farthest:
            farthest = m
            copy(z[j], direction)
    count = _bisect(z, direction, t, sides)
    return _clear_gap(z, t, sides, count) if 0 < count < n else 0.0


@inner
def _coexist(sides: np.ndarray) -> bool:
    """Whether both groups are there, and take turns at least half as often as by chance."""
    n, count, turns = len(sides), 0, 0
    for j in range(n):
        count += sides[j]
        turns += j > 0 and sides[j] != sides[j - 1]
    return min(count, n - count) >= TUNING.fewest and turns >= count * (n - count) / n


@inner
def _mark_leavers(bank: Bank, k: int, rows: np.ndarray, sides: np.ndarray) -> None:
    """After `two_groups`, make `sides` true for the group further from skeleton k's anchor."""
    copy(bank.anchors[k], bank.means[NONE])
    lean, share = 0.0, dot(sides[: len(rows)], sides) / len(rows)
    for j in range(len(rows)):
        set_reading(bank, rows[j])
        lean += measure(bank, NONE)[0] * (sides[j] - share)
    for j in range(len(rows)):
        sides[j] = sides[j] == (lean > 0.0)


@kernel
def find_split(bank: Bank, rows: np.ndarray, sides: np.ndarray) -> tuple[int, int]:
    """A known skeleton that has come apart, or NONE, and how many recent readings show it.

    Those are left in `rows`, newest first, and `sides` is true for the group that has left.
    """
    start = len(bank.kept) - RECENT
    for k in range(1, bank.head.used):
        skeleton, n = bank.skeletons[k], 0
        if skeleton.owner == NONE or bank.classes[skeleton.owner].proposed or not skeleton.anchored:
            continue
        for age in range(1, RECENT + 1):
            place = start + (bank.head.next_recent - age) % RECENT
            if n < len(rows) and bank.kept[place].skeleton == k and bank.kept[place].time > 0:
                recall(bank, place, rows[n])
                n += 1
        enough = n > TUNING.fewest_unsure
        if enough and two_groups(bank, k, rows[:n], sides) and _coexist(sides[:n]):
            _mark_leavers(bank, k, rows[:n], sides)
            return k, n
    return NONE, 0
