"""Starting, folding and dropping skeletons, within the caps."""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.skeleton.algebra import add_outer, blend
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import LEAST_VARIANCE, NEVER_FROZEN
from stream_skel.skeleton.perturbation import MEMORY, decompose
from stream_skel.skeleton.pricing import price

FAMILY_CAP = 12


@inner
def clear(bank: Bank, k: int, owner: int, family: int) -> None:
    """Make slot k an empty skeleton."""
    skeleton = bank.skeletons[k]
    skeleton.owner, skeleton.family, skeleton.anchored, skeleton.breadth = owner, family, 0, 1.0
    skeleton.count = skeleton.pending = skeleton.traffic = skeleton.doubted = 0.0
    blend(bank.covariances[k], 0.0, bank.pooled, 0.0)
    blend(bank.anchor_covariances[k], 0.0, bank.pooled, 0.0)
    if k != NONE:  # they are saved, and what the slot held before must leave no trace
        blend(bank.axes[k], 0.0, bank.pooled, 0.0)
    for i in range(bank.head.features):
        bank.means[k, i] = bank.anchors[k, i] = bank.pushes[k, i] = bank.eigenvalues[k, i] = 0.0
    price(bank, k)


@kernel
def drop(bank: Bank, k: int, heir: int) -> None:
    """Free slot k. The readings kept with it pass to skeleton `heir`, or go if that is NONE."""
    for n in range(len(bank.kept)):
        kept = bank.kept[n]
        if kept.skeleton == k:
            kept.skeleton = heir
            kept.time *= heir != NONE
            for i in range(bank.head.features * kept.rides):
                bank.kept_rows[n, i] += bank.means[k, i] - bank.means[heir, i]
    bank.classes[bank.skeletons[k].owner].skeletons -= 1
    bank.skeletons[k].owner = NONE
    bank.head.live -= 1
    price(bank, k)


@inner
def _in_family(bank: Bank, k: int, family: int) -> bool:
    return bank.skeletons[k].owner != NONE and bank.skeletons[k].family == family


@inner
def _fold_weakest(bank: Bank, family: int) -> None:
    """Fold a family's least used skeleton into its nearest sibling."""
    weakest, nearest, least, means = NONE, NONE, np.inf, bank.means
    for k in range(1, bank.head.used):
        worth = bank.skeletons[k].traffic + 0.01 * bank.skeletons[k].count
        if _in_family(bank, k, family) and worth < least:
            weakest, least = k, worth
    for k in range(1, bank.head.used):
        if _in_family(bank, k, family) and k != weakest:
            distance = 0.0
            for i in range(bank.head.features):
                distance += (means[weakest, i] - means[k, i]) ** 2 * bank.sieve_precisions[i, k]
            if nearest == NONE or distance < least:
                nearest, least = k, distance
    gone, heir = bank.skeletons[weakest], bank.skeletons[nearest]
    share = gone.count / (gone.count + heir.count)
    for i in range(bank.head.features):
        bank.residual[i] = means[weakest, i] - means[nearest, i]
        means[nearest, i] += share * bank.residual[i]
        bank.anchors[nearest, i] += share * bank.residual[i]  # a fold is not drift
        bank.sieve_means[i, nearest] = means[nearest, i]
    blend(bank.covariances[nearest], 1.0 - share, bank.covariances[weakest], share)
    add_outer(bank.covariances[nearest], 1.0, bank.residual, share * (1.0 - share))
    heir.count = min(heir.count + gone.count, MEMORY)
    heir.pending += gone.count
    heir.traffic += gone.traffic
    drop(bank, weakest, nearest)


@inner
def _family_size(bank: Bank, family: int) -> int:
    size = 0
    for k in range(1, bank.head.used):
        size += _in_family(bank, k, family)
    return size


@kernel
def open_slot(bank: Bank, owner: int, family: int) -> int:
    """An empty skeleton for a class, or NONE if every family is down to its last.

    At a cap the largest family gives one up. The caller has seen to it that the arrays have room.
    """
    crowded = family if _family_size(bank, family) >= FAMILY_CAP else NONE
    if crowded == NONE and bank.head.live >= bank.head.max_skeletons:
        most = 1
        for k in range(1, bank.head.used):
            skeleton = bank.skeletons[k]
            if skeleton.owner != NONE and bank.classes[skeleton.owner].skeletons > most:
                size = _family_size(bank, skeleton.family)
                if size > most:
                    crowded, most = skeleton.family, size
        if crowded == NONE:
            return NONE
    if crowded != NONE:
        _fold_weakest(bank, crowded)
    k = 1
    while k < bank.head.used and bank.skeletons[k].owner != NONE:
        k += 1
    if k == len(bank.skeletons):  # the caller was interrupted before it made room
        return NONE
    bank.head.used = max(bank.head.used, k + 1)
    bank.head.live += 1
    bank.classes[owner].skeletons += 1
    clear(bank, k, owner, family)
    return k


@kernel
def anchor(bank: Bank, k: int) -> None:
    """Take skeleton k as it is now for the shape that its drift is measured from."""
    bank.skeletons[k].anchored = max(np.int64(bank.skeletons[k].count), 1)
    blend(bank.anchor_covariances[k], 0.0, bank.covariances[k], 1.0)
    for i in range(bank.head.features):
        bank.anchors[k, i] = bank.means[k, i]


def make_room(bank: Bank, more: int) -> None:
    """Grow the arrays so that `more` skeletons can start, and the learner one after them."""
    needed = int(bank.head["live"]) + more + 2
    if needed > len(bank.skeletons):
        most = int(bank.head["max_skeletons"]) + 2
        bank.resize(K=max(needed, min(len(bank.skeletons) * 2, most)))


def add_skeleton(bank: Bank, owner: int) -> int:
    """`open_slot` in the class's own family, with room made for it."""
    make_room(bank, 1)
    return open_slot(bank, owner, int(bank.classes[owner]["serial"]))


def widen(bank: Bank, first_values: np.ndarray) -> None:
    """Add features. Each is constant at its first value, and every skeleton is unsure of it."""
    old = len(bank.order)
    new = np.arange(old, old + len(first_values))
    bank.resize(d=old + len(new))
    bank.order[new], bank.centre[new] = new, first_values
    bank.amplitude[new], bank.floor[new] = 1.0, LEAST_VARIANCE
    bank.first_rows[:, old:] = bank.kept_rows[:, old:] = np.nan
    bank.pooled[new, new], bank.stillest[new] = 1.0, NEVER_FROZEN
    for k in bank.skeletons_of():
        bank.covariances[k, new, new] = bank.anchor_covariances[k, new, new] = 1.0
        decompose(bank, k)
