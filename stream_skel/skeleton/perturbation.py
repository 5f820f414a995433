"""The update of one skeleton: an exact running covariance, and axes that follow it.

Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.skeleton.algebra import add_outer, blend, multiply, transpose, whitener
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.pricing import factorise, price, publish

MEMORY = 2048.0  # the cap on N, without which a skeleton freezes
_TOLERANCE = 0.03  # the relative error of a typical score that a first-order step may leave
_LEAST_EIGENVALUE = 1e-7
_ABOVE_ROUNDING = 1.0 + 1e-9  # keeps a covariance positive definite, however large it is


@inner
def prior_weight(bank: Bank) -> float:
    """How many readings its family's covariance is worth to a skeleton; as printed, none."""
    return 0.01 if bank.head.rotation else max(8.0, bank.head.features / 2.0)


@inner
def absorb(bank: Bank, k: int, weight: float, pace: float) -> None:
    """Add `bank.residual`, which `measure` has completed, to skeleton k's moments: (18).

    The reading counts as `weight` in the covariance, and moves the mean by `pace` of the way.
    """
    skeleton, covariance, e = bank.skeletons[k], bank.covariances[k], bank.residual
    if weight > 0.0:
        share = weight / (skeleton.count + weight)
        add_outer(covariance, 1.0 - share, e, share * (1.0 - share))
        missing, absent, factor = bank.found.missing, bank.absent, bank.work[1]
        for a in range(missing):
            for b in range(missing):
                conditional = -bank.floor[absent[a]] * (a == b)  # the floor returns in `shrink`
                for j in range(max(a, b), missing):
                    conditional += factor[a, j] * factor[b, j]
                covariance[absent[a], absent[b]] += share * conditional
    for block in range(0, len(e), LANES):
        store(bank.means, (k, block), load(bank.means, (k, block)) + load(e, (block,)) * pace)
    for i in range(bank.head.features):
        bank.sieve_means[i, k] = bank.means[k, i]
    skeleton.count = min(skeleton.count + weight, MEMORY)
    skeleton.pending += weight


@inner
def pool(bank: Bank) -> None:
    """Renew the pooled within-skeleton covariance of the known classes."""
    d, pooled, freedom = bank.head.features, bank.pooled, 1e-9
    blend(pooled, 0.0, pooled, 0.0)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        known = skeleton.owner != NONE and not bank.classes[skeleton.owner].proposed
        if known and skeleton.count > 1.0:
            blend(pooled, 1.0, bank.covariances[k], skeleton.count)
            freedom += skeleton.count - 1.0
    # With few readings to a feature, correlations are mostly chance and variances may be zero.
    chance = d * d / (d * d + freedom * freedom)
    for i in range(d):
        variance = pooled[i, i] / freedom
        for j in range(d):
            pooled[i, j] *= (1.0 - chance) / freedom
        pooled[i, i] = variance + 1.0 / (1.0 + freedom) ** 2
    bank.head.pooled_at = bank.head.labelled


@inner
def pool_family(bank: Bank, family: int) -> float:
    """Put in `work[3]` the scatter of a family and of its prior. Returns its degrees of freedom."""
    freedom = 8.0 * prior_weight(bank)
    blend(bank.work[3], 0.0, bank.pooled, freedom)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        if skeleton.family == family and skeleton.owner != NONE and skeleton.count > 1.0:
            blend(bank.work[3], 1.0, bank.covariances[k], skeleton.count)
            freedom += skeleton.count - 1.0
    return freedom


@inner
def add_floor(bank: Bank, covariance: np.ndarray) -> None:
    for i in range(bank.head.features):
        covariance[i, i] = max(covariance[i, i], 0.0) * _ABOVE_ROUNDING + bank.floor[i]


@inner
def shrink(bank: Bank, k: int, freedom: float) -> None:
    """Put in `work[0]` the covariance that skeleton k's axes should have, after `pool_family`.

    It is the skeleton's own, shrunk toward its family's, which is shrunk toward the pooled one.
    """
    count, prior, out = bank.skeletons[k].count, prior_weight(bank), bank.work[0]
    spare = k == NONE  # and so not yet counted in its family
    share, whole = prior / (freedom + spare * (count - 1.0)), count - 1.0 + prior
    blend(out, 0.0, bank.work[3], share / whole)
    blend(out, 1.0, bank.covariances[k], count * (1.0 + spare * share) / whole)
    add_floor(bank, out)


@inner
def target(bank: Bank, k: int) -> None:
    shrink(bank, k, pool_family(bank, bank.skeletons[k].family))


@inner
def _express(bank: Bank, k: int) -> float:
    """Put the off-diagonal of M = ΨᵀΣΨ in `work[1]`; its diagonal, (16), becomes the eigenvalues.

    Returns the relative error of a typical score that the off-diagonal still causes.
    """
    d, moment, values = bank.head.features, bank.work[1], bank.eigenvalues[k]
    multiply(bank.work[0], bank.axes[k], bank.work[2])
    multiply(bank.axes[k], bank.work[2], moment)
    inverses = bank.work[4, 0]
    for i in range(d):
        values[i] = max(moment[i, i], _LEAST_EIGENVALUE)
        inverses[i] = 1.0 / values[i]
        moment[i, i] = 0.0
    squares = zeros(moment)
    for i in range(d):
        for block in range(0, len(values), LANES):
            row = load(moment, (i, block))
            squares += row * row * load(inverses, (block,)) * inverses[i]
    residual = total(squares)
    return (residual + np.sqrt(2.0 * residual)) / d


@inner
def _rotate(bank: Bank, k: int) -> None:
    """Turn the axes by (17), damped where a gap is narrow, and make them orthonormal again."""
    d, axes, values = bank.head.features, bank.axes[k], bank.eigenvalues[k]
    turn, spare, turned = bank.work[1], bank.work[2], bank.work[3]
    for i in range(d):
        for block in range(0, len(values), LANES):
            change, gap = load(turn, (i, block)), load(values, (block,)) - values[i]
            store(turn, (i, block), change * gap / (gap * gap + change * change * 16.0 + 1e-300))
        turn[i, i] = 1.0
    transpose(axes, spare)
    multiply(spare, turn, turned)
    multiply(turned, turned, spare)
    whitener(spare, d, turn)  # Gram-Schmidt, by way of Cholesky's factor
    transpose(turned, spare)
    multiply(spare, turn, axes)


@inner
def _turn_push(bank: Bank, k: int) -> None:
    """Carry skeleton k's push from the terms of its old whitener to those of its new axes."""
    d, push, pull = bank.head.features, bank.pushes[k], bank.work[4, 0]
    before, after = 0.0, 1e-300
    for i in range(d):
        before, pull[i] = before + push[i] ** 2, 0.0
        for a in range(d):
            pull[i] += bank.whiteners[k, i, a] * push[a]
    for a in range(d):
        push[a] = 0.0
        for i in range(d):
            push[a] += bank.axes[k, i, a] * pull[i]
        push[a] *= np.sqrt(bank.eigenvalues[k, a])
        after += push[a] ** 2
    for a in range(d):
        push[a] *= np.sqrt(before) / np.sqrt(after)


@kernel
def decompose(bank: Bank, k: int) -> None:
    """Give skeleton k exact axes."""
    target(bank, k)
    d = bank.head.features
    covariance = np.empty((d, d))
    for i in range(d):
        for j in range(d):
            covariance[i, j] = bank.work[0, i, j]
    values, axes = np.linalg.eigh(covariance)
    for i in range(d):
        bank.eigenvalues[k, i] = max(values[i], _LEAST_EIGENVALUE)
        for j in range(d):
            bank.axes[k, i, j] = axes[i, j]
    _turn_push(bank, k)
    bank.skeletons[k].pending = 0.0
    publish(bank, k)
    price(bank, k)


@inner
def solve(bank: Bank, k: int) -> None:
    """`decompose`, but for the rough skeletons of a warm-up, which its end replaces."""
    if len(bank.first_rows) and not bank.head.rotation:
        target(bank, k)
        factorise(bank, k)
    else:
        decompose(bank, k)


@inner
def step(bank: Bank, k: int) -> bool:
    """Bring skeleton k's axes up to date. Returns whether a first-order step was enough.

    The step corrects itself: the off-diagonal of M holds the new ΔΣ and what the last step left.
    """
    skeleton, d = bank.skeletons[k], bank.head.features
    # A young skeleton's own sampling error dwarfs the residual, so it is allowed more.
    youth = (1.0 - skeleton.count / MEMORY) / (skeleton.count + prior_weight(bank))
    tolerance = _TOLERANCE + youth * d * d / 32.0
    target(bank, k)
    error = _express(bank, k)
    for _ in range(2):  # a second turn is still far cheaper than solving
        _rotate(bank, k)
        error = _express(bank, k)
        if not tolerance < error < 4.0 * tolerance:
            break
    if error > tolerance:
        decompose(bank, k)
        return False
    skeleton.pending = 0.0
    publish(bank, k)
    price(bank, k)
    return True


@inner
def follow(bank: Bank, k: int) -> None:
    """`step`, once enough readings have come. A step costs as much as d of them, so it waits."""
    skeleton, d = bank.skeletons[k], bank.head.features
    due = min(
        max((skeleton.count + prior_weight(bank)) / 5.0, d / 3.0, d * d / 160.0), 4.0 * max(16, d)
    )
    if skeleton.pending < due:
        return
    if skeleton.has_axes:
        first_order = step(bank, k)
        bank.head.first_order_steps += first_order
        bank.head.exact_steps += not first_order
    else:
        solve(bank, k)
