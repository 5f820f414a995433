"""The update of one skeleton: an exact running covariance, and axes that follow it.

Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import add_outer, blend, multiply, transpose, whitener
from stream_skel.skeleton.bank import NONE, TAILS, Bank
from stream_skel.skeleton.lanes import LANES, load, store, total, zeros

MEMORY = 2048.0  # the cap on N, without which a skeleton freezes
PROPOSED = 1 << 31  # the tag's bit that sorts a proposal's skeletons after the known ones
FREE = (1 << 32) - 1


@inner
def prior_weight(bank: Bank) -> float:
    """How many readings the family's pooled covariance is worth to each of its skeletons."""
    return 0.01 if bank.head.rotation else max(bank.tune[4], bank.tune[5] * bank.head.features)


@inner
def absorb(bank: Bank, k: int, weight: float, pace: float) -> None:
    """Add `bank.residual`, which `measure` has completed, to skeleton k's moments: (18).

    The reading counts as `weight` in the covariance, and moves the mean by `pace` of the way.
    """
    skeleton, covariance, e = bank.skeletons[k], bank.covariances[k], bank.residual
    share = weight / (skeleton.count + weight)
    if weight > 0.0:
        add_outer(covariance, 1.0 - share, e, share * (1.0 - share))
        missing, absent, factor = bank.found.missing, bank.absent, bank.work[1]
        for a in range(missing):
            for b in range(missing):
                conditional = 0.0
                for j in range(max(a, b), missing):
                    conditional += factor[a, j] * factor[b, j]
                if a == b:  # the floor comes back in `target`
                    conditional -= bank.floor[absent[a]]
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
    d, pooled = bank.head.features, bank.pooled
    freedom = 0.0
    blend(pooled, 0.0, pooled, 0.0)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        if (
            skeleton.owner != NONE
            and skeleton.count > 1.0
            and not bank.classes[skeleton.owner].proposed
        ):
            blend(pooled, 1.0, bank.covariances[k], skeleton.count)
            freedom += skeleton.count - 1.0
            for j in range(k - 1, 0, -1):
                other = bank.skeletons[j]
                if (
                    other.owner != NONE
                    and other.family == skeleton.family
                    and other.count > 1.0
                    and bank.tune[80]
                ):
                    gap = bank.work[4, 2]
                    for block in range(0, len(gap), LANES):
                        store(
                            gap,
                            (block,),
                            load(bank.means, (k, block)) - load(bank.means, (j, block)),
                        )
                    add_outer(pooled, 1.0, gap, bank.tune[80] * min(skeleton.count, other.count))
                    break
    # With few readings to a feature, correlations are mostly chance and variances may be zero.
    chance = d * d / (d * d + freedom * freedom)
    for i in range(d):
        variance = pooled[i, i] / max(freedom, 1e-9)
        for j in range(d):
            pooled[i, j] *= (1.0 - chance) / max(freedom, 1e-9)
        pooled[i, i] = variance + bank.tune[6] / (1.0 + freedom) ** 2
    bank.head.pooled_at = bank.head.labelled


@inner
def target(bank: Bank, k: int, out: np.ndarray) -> None:
    """The covariance that skeleton k's axes should have: its own, shrunk toward its family's."""
    skeleton, prior = bank.skeletons[k], prior_weight(bank)
    freedom = prior * bank.tune[7]
    blend(out, 0.0, bank.pooled, freedom)
    for j in range(1, bank.head.used):
        other = bank.skeletons[j]
        if other.family == skeleton.family and other.owner != NONE and other.count > 1.0 and j != k:
            blend(out, 1.0, bank.covariances[j], other.count)
            freedom += other.count - 1.0
    freedom += skeleton.count - 1.0
    whole = skeleton.count - 1.0 + prior
    excess = bank.work[4, 2]
    for i in range(bank.head.features):  # spread that the prior lacks says little of correlations
        excess[i] = max(
            bank.covariances[k, i, i]
            - bank.tune[77] * out[i, i] / max(freedom - skeleton.count + 1.0, 1e-9),
            0.0,
        )
    blend(
        out,
        prior / freedom / whole,
        bank.covariances[k],
        skeleton.count * (1.0 + prior / freedom) / whole,
    )
    for i in range(bank.head.features):
        out[i, i] = (
            max(out[i, i], 0.0)
            + bank.floor[i]
            + excess[i]
            * prior
            / whole
            * (
                bank.tune[75]
                if k == NONE or bank.classes[skeleton.owner].proposed
                else bank.tune[76]
            )
        )


@inner
def list_in_sieve(bank: Bank, k: int) -> None:
    """Derive skeleton k's cost factor and its entry in the sieve."""
    skeleton = bank.skeletons[k]
    bank.found.current = False
    skeleton.factor = skeleton.volume * skeleton.rarity
    bank.sieve_factors[k] = skeleton.box * skeleton.rarity
    bank.tags[k] = (
        FREE if skeleton.owner == NONE else k + PROPOSED * bank.classes[skeleton.owner].proposed
    )


@inner
def price(bank: Bank, k: int) -> None:
    """Renew skeleton k's prior from its recent traffic."""
    skeleton = bank.skeletons[k]
    log_prior = bank.tune[8] * np.log(skeleton.traffic + bank.tune[9])
    skeleton.rarity = np.exp(-2.0 * log_prior / (TAILS + bank.head.features))
    list_in_sieve(bank, k)


@inner
def _log_product(values: np.ndarray) -> float:
    product, logarithm = 1.0, 0.0
    for value in values:
        product *= value
        if not 1e-200 < product < 1e200:
            product, logarithm = 1.0, logarithm + np.log(product)
    return logarithm + np.log(product)


@inner
def publish(bank: Bank, k: int) -> None:
    """Derive what scoring reads from skeleton k's axes and eigenvalues."""
    d, axes, values = bank.head.features, bank.axes, bank.eigenvalues
    scales, variances = bank.work[4, 0], bank.work[4, 1]
    for a in range(d):
        scales[a] = 1.0 / np.sqrt(values[k, a])
    for i in range(d):
        variance = zeros(axes)
        for block in range(0, len(scales), LANES):
            row = load(axes, (k, i, block))
            store(bank.whiteners, (k, i, block), row * load(scales, (block,)))
            variance += row * row * load(values, (k, block))
        variances[i] = total(variance)
        bank.sieve_precisions[i, k] = 1.0 / variances[i]
        bank.sieve_means[i, k] = bank.means[k, i]
    bank.skeletons[k].volume = np.exp(_log_product(values[k, :d]) / (TAILS + d))
    bank.skeletons[k].box = np.exp(_log_product(variances[:d]) / (TAILS + d))
    list_in_sieve(bank, k)


@inner
def _express(bank: Bank, k: int) -> float:
    """Put M = ΨᵀΣΨ in `work[1]`; its diagonal, (16), becomes the eigenvalues.

    Returns the relative error of a typical score that the off-diagonal still causes.
    """
    d, moment, values = bank.head.features, bank.work[1], bank.eigenvalues[k]
    multiply(bank.work[0], bank.axes[k], bank.work[2])
    multiply(bank.axes[k], bank.work[2], moment)
    inverses = bank.work[4, 0]
    for i in range(d):
        values[i] = max(moment[i, i], 1e-7)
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
            store(
                turn,
                (i, block),
                change * gap / (gap * gap + change * change * bank.tune[10] + 1e-300),
            )
        turn[i, i] = 1.0
    transpose(axes, spare)
    multiply(spare, turn, turned)
    multiply(turned, turned, spare)
    whitener(spare, d, turn)  # Gram-Schmidt, by way of Cholesky's factor
    transpose(turned, spare)
    multiply(spare, turn, axes)


@kernel
def _solve(bank: Bank, k: int) -> None:
    d = bank.head.features
    covariance = np.empty((d, d))
    for i in range(d):
        for j in range(d):
            covariance[i, j] = bank.work[0, i, j]
    values, axes = np.linalg.eigh(covariance)
    for i in range(d):
        bank.eigenvalues[k, i] = max(values[i], 1e-7)
        for j in range(d):
            bank.axes[k, i, j] = axes[i, j]


@kernel
def decompose(bank: Bank, k: int) -> None:
    """Give skeleton k exact axes."""
    target(bank, k, bank.work[0])
    _solve(bank, k)
    bank.skeletons[k].pending = 0.0
    publish(bank, k)
    price(bank, k)


@inner
def follow(bank: Bank, k: int) -> None:
    """Once enough has changed, bring skeleton k's axes up to date by a first-order step.

    The step corrects itself: the off-diagonal of M holds the new ΔΣ and what the last step left.
    """
    skeleton, d = bank.skeletons[k], bank.head.features
    weight = skeleton.count + prior_weight(bank)
    if skeleton.pending >= min(
        max(weight * bank.tune[13], d * bank.tune[111]), bank.tune[14] * max(16, d)
    ):
        step(bank, k)


@inner
def step(bank: Bank, k: int) -> None:
    skeleton, d = bank.skeletons[k], bank.head.features
    weight = skeleton.count + prior_weight(bank)
    target(bank, k, bank.work[0])
    _express(bank, k)
    # A young skeleton's own sampling error dwarfs the residual, so it is allowed more.
    tolerance = bank.tune[15] + bank.tune[16] * (d / 16.0) ** bank.tune[112] * d / weight * (
        1.0 - skeleton.count / MEMORY
    )
    first_order = False
    for _ in range(int(bank.tune[17])):
        _rotate(bank, k)
        if _express(bank, k) <= tolerance:
            first_order = True
            break
    if first_order:
        bank.head.first_order_steps += 1
    else:
        bank.head.exact_steps += 1
        _solve(bank, k)
    skeleton.pending = 0.0
    publish(bank, k)
    price(bank, k)


@inner
def sketch(bank: Bank, k: int) -> None:
    """Make skeleton k scoreable with no axes, by Cholesky's factor. For those on trial only."""
    target(bank, k, bank.work[0])
    factorise(bank, k)


@inner
def factorise(bank: Bank, k: int) -> None:
    """Score skeleton k by the covariance in `work[0]`."""
    d, skeleton = bank.head.features, bank.skeletons[k]
    covariance, factor = bank.work[0], bank.work[1]
    for i in range(d):
        bank.residual[i] = covariance[i, i]
        bank.sieve_precisions[i, k] = 1.0 / covariance[i, i]
        bank.sieve_means[i, k] = bank.means[k, i]
    skeleton.box = np.exp(_log_product(bank.residual[:d]) / (TAILS + d))
    skeleton.volume = np.exp(whitener(covariance, d, factor) / (TAILS + d))
    for i in range(d):
        for block in range(0, factor.shape[1], LANES):
            store(bank.whiteners, (k, i, block), load(factor, (i, block)))
    price(bank, k)
