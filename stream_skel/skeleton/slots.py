"""Starting, folding and dropping skeletons, within the caps."""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import add_outer, blend
from stream_skel.skeleton.bank import NONE, Bank, padded
from stream_skel.skeleton.perturbation import MEMORY, decompose, list_in_sieve, price, publish

FAMILY_CAP = 32


@inner
def clear(bank: Bank, k: int, owner: int, family: int) -> None:
    """Make slot k an empty skeleton."""
    skeleton = bank.skeletons[k]
    skeleton.owner, skeleton.family, skeleton.anchored = owner, family, False
    skeleton.count = skeleton.pending = skeleton.traffic = skeleton.doubted = 0.0
    skeleton.born, skeleton.push, skeleton.breadth = bank.head.clock, 0.0, 1.0
    blend(bank.covariances[k], 0.0, bank.pooled, 0.0)
    for i in range(bank.head.features):
        bank.means[k, i] = bank.pushes[k, i] = 0.0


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
def _fold_weakest(bank: Bank, family: int) -> None:
    """Fold a family's least used skeleton into its nearest sibling."""
    weakest, nearest, least = NONE, NONE, np.inf
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        worth = skeleton.traffic + 0.01 * skeleton.count
        if skeleton.owner != NONE and skeleton.family == family and worth < least:
            weakest, least = k, worth
    least = np.inf
    for k in range(1, bank.head.used):
        if bank.skeletons[k].owner != NONE and bank.skeletons[k].family == family and k != weakest:
            distance = 0.0
            for i in range(bank.head.features):
                distance += (
                    bank.means[weakest, i] - bank.means[k, i]
                ) ** 2 * bank.sieve_precisions[i, k]
            if distance < least:
                nearest, least = k, distance
    gone, heir = bank.skeletons[weakest], bank.skeletons[nearest]
    share = gone.count / (gone.count + heir.count)
    for i in range(bank.head.features):
        bank.residual[i] = bank.means[weakest, i] - bank.means[nearest, i]
        bank.means[nearest, i] += share * bank.residual[i]
        bank.sieve_means[i, nearest] = bank.means[nearest, i]
        bank.anchors[nearest, i] += share * (bank.anchors[weakest, i] - bank.anchors[nearest, i])
    blend(bank.covariances[nearest], 1.0 - share, bank.covariances[weakest], share)
    add_outer(bank.covariances[nearest], 1.0, bank.residual, share * (1.0 - share))
    heir.count = min(heir.count + gone.count, MEMORY)
    heir.pending += gone.count
    heir.traffic += gone.traffic
    drop(bank, weakest, nearest)


@inner
def family_size(bank: Bank, family: int) -> int:
    size = 0
    for k in range(1, bank.head.used):
        size += bank.skeletons[k].owner != NONE and bank.skeletons[k].family == family
    return size


@kernel
def open_slot(bank: Bank, owner: int, family: int) -> int:
    """An empty skeleton for a class, or NONE if every family is down to its last.

    At a cap the largest family gives one up. The caller has seen to it that the arrays have room.
    """
    if family_size(bank, family) >= bank.tune[21]:
        _fold_weakest(bank, family)
    elif bank.head.live >= bank.head.max_skeletons:
        largest, most = NONE, 1
        for k in range(1, bank.head.used):
            skeleton = bank.skeletons[k]
            if skeleton.owner != NONE and bank.classes[skeleton.owner].skeletons > most:
                size = family_size(bank, skeleton.family)
                if size > most:
                    largest, most = skeleton.family, size
        if most == 1:
            return NONE
        _fold_weakest(bank, largest)
    k = 1
    while k < bank.head.used and bank.skeletons[k].owner != NONE:
        k += 1
    bank.head.used = max(bank.head.used, k + 1)
    bank.head.live += 1
    bank.classes[owner].skeletons += 1
    clear(bank, k, owner, family)
    price(bank, k)
    return k


@kernel
def anchor(bank: Bank, k: int) -> None:
    """Take skeleton k as it is now for the shape that its drift is measured from."""
    bank.skeletons[k].anchored = max(int(bank.skeletons[k].count), 1)
    blend(bank.anchor_covariances[k], 0.0, bank.covariances[k], 1.0)
    for i in range(bank.head.features):
        bank.anchors[k, i] = bank.means[k, i]


@kernel
def reprice(bank: Bank) -> None:
    """Renew every skeleton's cost, after a change of priors or owners."""
    for k in range(1, bank.head.used):
        price(bank, k)


def make_room(bank: Bank, more: int) -> None:
    """Grow the arrays so that `more` skeletons can start, and the learner one after them."""
    needed = int(bank.head["live"]) + more + 2
    if needed > len(bank.skeletons):
        bank.resize(K=padded(max(needed, len(bank.skeletons) * 2)))


@kernel
def republish(bank: Bank) -> None:
    """Derive all that scoring reads from the state."""
    for k in range(1, bank.head.used):
        if bank.skeletons[k].owner != NONE:
            publish(bank, k)
        list_in_sieve(bank, k)


def widen(bank: Bank, first_values: np.ndarray) -> None:
    """Add features. Each is constant at its first value, and every skeleton is unsure of it."""
    old = len(bank.order)
    new = np.arange(old, old + len(first_values))
    bank.resize(d=old + len(new))
    bank.order[new], bank.centre[new], bank.amplitude[new], bank.floor[new] = (
        new,
        first_values,
        1.0,
        bank.tune[0],
    )
    bank.first_rows[:, old:] = bank.kept_rows[:, old:] = np.nan
    bank.pooled[new, new] = bank.covariances[:, new, new] = bank.anchor_covariances[:, new, new] = (
        1.0
    )
    for k in np.flatnonzero(bank.skeletons["owner"][1:]) + 1:
        decompose(bank, k)
