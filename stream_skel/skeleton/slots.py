"""Starting, folding and dropping skeletons, within the caps."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.linking import late
from stream_skel.skeleton import wide
from stream_skel.skeleton.algebra import add_outer, blend, copy
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.costs import enter, renew_cost
from stream_skel.skeleton.disturbance import measure
from stream_skel.skeleton.perturbation import first_axes
from stream_skel.skeleton.tuning import TUNING
from stream_skel.skeleton.wide_scoring import is_wide


@lean
def blank(bank: Bank, k: int) -> None:
    """Empty skeleton k, which keeps its owner and family. What it held leaves no trace."""
    skeleton = bank.skeletons[k]
    owner, family = skeleton.owner, skeleton.family
    bank.skeletons[k] = bank.new_skeleton
    skeleton.owner, skeleton.family = owner, family
    blend(bank.covariances[k], 0.0, bank.pooled, 0.0)
    if k != NONE:  # the spare is not saved
        blend(bank.anchor_covariances[k], 0.0, bank.pooled, 0.0)
        blend(bank.axes[k], 0.0, bank.pooled, 0.0)
    bank.means[k] = bank.anchors[k] = bank.pushes[k] = bank.eigenvalues[k] = 0.0
    renew_cost(bank, k)


@lean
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
    renew_cost(bank, k)


@inner
def _in_family(bank: Bank, k: int, family: int) -> bool:
    return bank.skeletons[k].owner != NONE and bank.skeletons[k].family == family


@late
def _fold_weakest(bank: Bank, family: int) -> None:
    """Fold a family's least used skeleton into its nearest sibling."""
    weakest, nearest, least, means = NONE, NONE, np.inf, bank.means
    for k in range(1, bank.head.used):
        if _in_family(bank, k, family) and bank.skeletons[k].traffic < least:
            weakest, least = k, bank.skeletons[k].traffic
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
    heir.count = min(heir.count + gone.count, TUNING.memory)
    heir.traffic += gone.traffic
    if is_wide(bank):
        wide.fold(bank, nearest, weakest, share)
    else:
        blend(bank.covariances[nearest], 1.0 - share, bank.covariances[weakest], share)
        add_outer(bank.covariances[nearest], 1.0, bank.residual, share * (1.0 - share))
        heir.pending += gone.count
    drop(bank, weakest, nearest)


@inner
def _family_size(bank: Bank, family: int) -> int:
    size = 0
    for k in range(1, bank.head.used):
        size += _in_family(bank, k, family)
    return size


@lean
def open_slot(bank: Bank, owner: int, family: int) -> int:
    """An empty skeleton for a class, or NONE if every family is down to its last.

    At a cap the largest family gives one up. The caller has seen to it that the arrays have room.
    """
    crowded = family if _family_size(bank, family) >= TUNING.family_cap else NONE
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
    bank.skeletons[k].owner, bank.skeletons[k].family = owner, family
    blank(bank, k)
    return k


@inner
def _copy_shape(bank: Bank, k: int, source: int) -> None:
    """Score skeleton k by the shape of skeleton `source`."""
    skeleton, other = bank.skeletons[k], bank.skeletons[source]
    skeleton.volume, skeleton.box, skeleton.has_axes = other.volume, other.box, other.has_axes
    blend(bank.axes[k], 0.0, bank.axes[source], 1.0)
    blend(bank.whiteners[k], 0.0, bank.whiteners[source], 1.0)
    copy(bank.eigenvalues[source], bank.eigenvalues[k])
    copy(bank.precisions[source], bank.precisions[k])


@late
def start_at_reading(bank: Bank, owner: int, parent: int) -> None:
    """Start a skeleton at the reading, with the shape of `parent` unless that is NONE."""
    family = bank.classes[owner].serial
    if parent != NONE:
        measure(bank, parent)
        family = bank.skeletons[parent].family
        # At a cap the parent's slot may be the one that is freed, so the spare holds its shape.
        _copy_shape(bank, NONE, parent)
        blend(bank.covariances[NONE], 0.0, bank.covariances[parent], 1.0)
    for i in range(bank.head.features):
        filled = 0.0 if parent == NONE else bank.means[parent, i] + bank.residual[i]
        bank.means[NONE, i] = filled if np.isnan(bank.x[i]) else bank.x[i]
    k = open_slot(bank, owner, family)
    if k == NONE:
        return
    bank.skeletons[k].count = bank.skeletons[k].traffic = 1.0
    copy(bank.means[NONE], bank.means[k])
    if is_wide(bank):
        wide.start(bank, k, parent != NONE)
    elif parent != NONE:
        _copy_shape(bank, k, NONE)
        enter(bank, k)
    else:
        first_axes(bank, k)


def make_room(bank: Bank, more: int) -> None:
    """Grow the arrays so that `more` skeletons can start, and the learner one after them."""
    needed = int(bank.head["live"]) + more + 2
    if needed > len(bank.skeletons):
        most = int(bank.head["max_skeletons"]) + 2
        ample = max(2 * len(bank.skeletons), TUNING.cold_slots * (len(bank.first_rows) > 0))
        bank.resize(K=max(needed, min(int(ample), most)))


def add_skeleton(bank: Bank, owner: int) -> int:
    """`open_slot` in the class's own family, with room made for it."""
    make_room(bank, 1)
    return open_slot(bank, owner, int(bank.classes[owner]["serial"]))
