"""Finds a skeleton whose recent readings have come apart into two groups that coexist.

Drift replaces: the old place goes quiet. A class that creeps out of a known one leaves the old
place busy, and no single reading of it need ever have looked strange.
"""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import blend
from stream_skel.skeleton.bank import NONE, RECENT, Bank
from stream_skel.skeleton.disturbance import measure
from stream_skel.skeleton.memory import recall
from stream_skel.skeleton.perturbation import factorise
from stream_skel.skeleton.search import take

MOST = 80
_FEWEST = 32


@inner
def _bisect(
    z: np.ndarray, direction: np.ndarray, t: np.ndarray, sides: np.ndarray
) -> tuple[float, float]:
    """Two-means on centred rows, from their longest axis. Returns the gap, and the spread along it.

    `direction` holds a first guess; `t` gets each row's position, and `sides` its group.
    """
    n, cut = len(z), 0.0
    gap = spread = 0.0
    for turn in range(7):
        length = 1e-30
        for i in range(z.shape[1]):
            length += direction[i] ** 2
        for j in range(n):
            along = 0.0
            for i in range(z.shape[1]):
                along += z[j, i] * direction[i]
            t[j] = along / np.sqrt(length)
        upper, count = 0.0, 0
        for j in range(n):
            sides[j] = t[j] > cut
            upper, count = upper + sides[j] * t[j], count + sides[j]
        if not 0 < count < n:
            return 0.0, 1.0
        high, low = upper / count, -upper / (n - count)
        gap, cut = high - low, (high + low) / 2.0 * (turn >= 3)
        spread = 0.0  # each group counts alike, or a few scattered readings would pass for one
        for j in range(n):
            spread += (t[j] - high) ** 2 / count if sides[j] else (t[j] - low) ** 2 / (n - count)
        spread = np.sqrt(spread / 2.0)
        for i in range(z.shape[1]):
            direction[i] = 0.0
        for j in range(n):  # power iteration first, then the line between the groups' means
            for i in range(z.shape[1]):
                direction[i] += z[j, i] * (t[j] if turn < 3 else sides[j])
    return gap, spread


@inner
def _coexist(sides: np.ndarray) -> bool:
    """Whether both groups are there, and take turns about as often as chance would have it."""
    n, count, turns = len(sides), 0, 0
    for j in range(n):
        count += sides[j]
        turns += j > 0 and sides[j] != sides[j - 1]
    return min(count, n - count) >= 10 and turns >= count * (n - count) / n


@kernel
def find_fission(
    bank: Bank, rows: np.ndarray, places: np.ndarray, sides: np.ndarray
) -> tuple[int, int]:
    """A skeleton that has come apart, or NONE, and how many of its recent readings show it.

    Those are left in `rows` and `places`, newest first. `sides` is true for the group that is
    further from the skeleton's anchor.
    """
    d, start = bank.head.features, len(bank.kept) - RECENT
    z, direction, t = np.empty((MOST, d)), np.empty(d), np.empty(MOST)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        if skeleton.owner == NONE or not skeleton.anchored or skeleton.traffic < 4 * _FEWEST:
            continue
        n = 0
        for age in range(1, RECENT + 1):
            place = start + (bank.head.next_recent - age) % RECENT
            if (
                n < MOST
                and bank.kept[place].skeleton == k
                and bank.kept[place].time > skeleton.born
            ):
                places[n] = place
                n += 1
        if n < _FEWEST or (bank.tune[108] and bank.classes[skeleton.owner].proposed):
            continue
        # A proposal may have been two from the start, so its own first shape is no measure.
        blend(bank.work[0], 0.0, bank.anchor_covariances[k], 1.0)
        pooled = 1.0 if bank.classes[skeleton.owner].proposed else d / (d + skeleton.anchored)
        blend(bank.work[0], 1.0 - pooled, bank.pooled, pooled)
        for i in range(d):
            bank.work[0, i, i] = max(bank.work[0, i, i], 0.0) + bank.floor[i]
            bank.means[NONE, i], direction[i] = bank.means[k, i], 0.0
        factorise(bank, NONE)
        farthest = np.empty(n)
        for j in range(n):
            recall(bank, places[j], rows[j])
            take(bank, rows[j])
            farthest[j] = measure(bank, NONE)[0]
            for i in range(d):
                z[j, i] = bank.whitened[i]
                direction[i] += z[j, i] / n
        first = 0
        for j in range(n):
            first = j if farthest[j] > farthest[first] else first
            for i in range(d):
                z[j, i] -= direction[i]
        for i in range(d):
            direction[i] = z[first, i]
        gap, spread = _bisect(z[:n], direction, t, sides)
        if (
            gap > bank.tune[96]
            and gap > (bank.tune[97] + bank.tune[98] / np.sqrt(n) + 2.0 * d / n) * spread
            and spread < bank.tune[99]
            and _coexist(sides[:n])
        ):
            for i in range(d):
                bank.means[NONE, i] = bank.anchors[k, i]
            lean = 0.0
            share = 0.0
            for j in range(n):
                share += sides[j] / n
            for j in range(n):
                take(bank, rows[j])
                lean += measure(bank, NONE)[0] * (sides[j] - share)
            for j in range(n):
                sides[j] = sides[j] == (lean > 0.0)
            return k, n
    return NONE, 0
