"""How a skeleton learns a reading: its moments take it at once, and its axes follow in steps.

Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.jit.linking import late
from stream_skel.skeleton import narrow, wide
from stream_skel.skeleton.algebra import add_outer, copy
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.costs import factorise
from stream_skel.skeleton.shrinkage import prior_weight, set_target
from stream_skel.skeleton.tuning import STEP_READINGS, TUNING
from stream_skel.skeleton.wide_scoring import is_wide


@inner
def _add_to_covariance(bank: Bank, k: int, weight: float) -> None:
    """(18). Missing features add their conditional covariance."""
    share, covariance = weight / (bank.skeletons[k].count + weight), bank.covariances[k]
    add_outer(covariance, 1.0 - share, bank.residual, share * (1.0 - share))
    missing, absent, factor = bank.found.missing, bank.absent, bank.conditional
    for a in range(missing):
        for b in range(missing):
            conditional = -bank.floor[absent[a]] * (a == b)  # the floor returns in `shrink`
            for j in range(max(a, b), missing):
                conditional += factor[a, j] * factor[b, j]
            covariance[absent[a], absent[b]] += share * conditional


@inner
def _add_to_waiting(bank: Bank, k: int, weight: float) -> None:
    """Keep the residual for a wide skeleton's next step, and note how far off it lay."""
    skeleton, squares = bank.skeletons[k], zeros(bank.whitened)
    place = min(skeleton.waiting, STEP_READINGS - 1)  # it is full only if a step was interrupted
    scale = np.sqrt(skeleton.count / (skeleton.count + weight))
    for block in range(0, len(bank.x), LANES):
        store(bank.waiting_rows, (k, place, block), load(bank.residual, (block,)) * scale)
        squares += load(bank.whitened, (block,)) * load(bank.whitened, (block,))
    bank.waiting_shares[k, place] = weight / (skeleton.count + prior_weight(bank) + weight)
    distance = total(squares) / (bank.head.features - bank.found.missing)
    skeleton.misfit += weight * np.log(max(distance, TUNING.least_distance))
    skeleton.waiting = place


@inner
def absorb(bank: Bank, k: int, weight: float, pace: float) -> None:
    """Add the reading to skeleton k's moments, after `measure` or `load_residual`.

    The reading counts as `weight` in the covariance, and moves the mean by `pace` of the way.
    """
    skeleton, e = bank.skeletons[k], bank.residual
    if weight > 0.0:
        if is_wide(bank):
            _add_to_waiting(bank, k, weight)
        else:
            _add_to_covariance(bank, k, weight)
        skeleton.waiting += 1
    for block in range(0, len(e), LANES):
        store(bank.means, (k, block), load(bank.means, (k, block)) + load(e, (block,)) * pace)
    copy(bank.means[k], bank.sieve_means[:, k])
    skeleton.count = min(skeleton.count + weight, TUNING.memory)
    skeleton.pending += weight


def decompose(bank: Bank, k: int) -> None:
    """Give skeleton k exact axes, after a change of its covariance that was no small step."""
    if bank.wide:
        wide.assign(bank, k, wide.running(bank, k))
    else:
        narrow.decompose(bank, k)


@inner
def first_axes(bank: Bank, k: int) -> None:
    """Decompose a narrow skeleton, unless its axes would not last: it has few readings to its
    features, or the end of a warm-up will replace it. Cholesky's factor then scores it for less.
    """
    is_rough = len(bank.first_rows) or bank.skeletons[k].count < 2 * bank.head.features
    if is_rough and not bank.head.rotation:
        _refactorise(bank, k)
    else:
        narrow.decompose(bank, k)


@late
def _refactorise(bank: Bank, k: int) -> None:
    set_target(bank, k)
    factorise(bank, k)


@inner
def follow(bank: Bank, k: int) -> None:
    """Take a step, once enough of skeleton k's covariance is new or enough readings wait."""
    skeleton, d = bank.skeletons[k], bank.head.features
    due = TUNING.step_share * (skeleton.count + prior_weight(bank))
    if is_wide(bank):
        if skeleton.pending >= due or skeleton.waiting >= STEP_READINGS:
            wide.step(bank, k)
        return
    due = max(due, d * TUNING.least_step_per_feature, d * d * TUNING.least_step_per_pair)
    most = max(STEP_READINGS, d * TUNING.step_readings_per_feature)
    # Readings of little weight would take thousands to add up, so they count by number.
    if skeleton.pending >= min(due, most) or skeleton.waiting - skeleton.pending >= most / 2:
        if skeleton.has_axes:
            narrow.step(bank, k)
        else:
            first_axes(bank, k)
