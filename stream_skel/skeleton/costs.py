"""What scoring reads of a skeleton: its whitener, the factor of its cost, its entry in the sieve.

A cost is prior times Student-t density, to the power -2 / (TAILS + d). The least cost is the
highest posterior, and comparing costs takes no logarithm.
"""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.skeleton.algebra import blend, copy, whitener
from stream_skel.skeleton.bank import NONE, TAILS, Bank

PROPOSED = 1 << 31  # the tag's bit that sorts a proposal's skeletons after the known ones
FREE = (1 << 32) - 1


@inner
def _tag(bank: Bank, k: int) -> None:
    skeleton = bank.skeletons[k]
    bank.found.current = False
    skeleton.factor = skeleton.volume * skeleton.rarity
    bank.sieve_factors[k] = skeleton.box * skeleton.rarity
    free = k == NONE or skeleton.owner == NONE or skeleton.count == 0.0
    tag = FREE if free else k + PROPOSED * bank.classes[skeleton.owner].proposed
    bank.tags[k] = tag ^ FREE  # so that a slot never used, being zero, is free


@inner
def renew_cost(bank: Bank, k: int) -> None:
    """Renew skeleton k's prior from its recent traffic. A silent one keeps that of one reading."""
    skeleton = bank.skeletons[k]
    skeleton.rarity = (skeleton.traffic + 1.0) ** (-2.0 / (TAILS + bank.head.features))
    _tag(bank, k)


@inner
def _root_of_product(values: np.ndarray) -> float:
    logarithm = 0.0
    for value in values:
        logarithm += np.log(value)
    return np.exp(logarithm / (TAILS + len(values)))


@inner
def _enter_sieve(bank: Bank, k: int) -> None:
    copy(bank.means[k], bank.sieve_means[:, k])
    copy(bank.precisions[k], bank.sieve_precisions[:, k])


@inner
def _box(bank: Bank, k: int, variances: np.ndarray) -> None:
    for i in range(len(variances)):
        bank.precisions[k, i] = 1.0 / variances[i]
    bank.skeletons[k].box = _root_of_product(variances)
    _enter_sieve(bank, k)


@inner
def publish(bank: Bank, k: int) -> None:
    """Score skeleton k by its axes and eigenvalues."""
    d, axes, values = bank.head.features, bank.axes, bank.eigenvalues
    scales, variances = bank.scales, bank.variances
    for a in range(d):
        scales[a] = 1.0 / np.sqrt(values[k, a])
    for i in range(d):
        variance = zeros(axes)
        for block in range(0, len(scales), LANES):
            row = load(axes, (k, i, block))
            store(bank.whiteners, (k, i, block), row * load(scales, (block,)))
            variance += row * row * load(values, (k, block))
        variances[i] = total(variance)
    _box(bank, k, variances[:d])
    skeleton = bank.skeletons[k]
    skeleton.volume = _root_of_product(values[k, :d])
    skeleton.has_axes, skeleton.pending, skeleton.waiting = True, 0.0, 0
    renew_cost(bank, k)


@inner
def factorise(bank: Bank, k: int) -> None:
    """Score skeleton k by Cholesky's factor of the covariance in `bank.target`."""
    d, factor, variances = bank.head.features, bank.product, bank.variances
    for i in range(d):
        variances[i] = bank.target[i, i]
    _box(bank, k, variances[:d])
    skeleton = bank.skeletons[k]
    skeleton.has_axes, skeleton.pending, skeleton.waiting = False, 0.0, 0
    bank.head.factorisations += 1
    skeleton.volume = np.exp(whitener(bank.target, d, factor) / (TAILS + d))
    blend(bank.whiteners[k, :d], 0.0, factor, 1.0)
    renew_cost(bank, k)


@lean
def renew_costs(bank: Bank) -> None:
    """Renew every skeleton's cost, after a change of traffic or owners."""
    for k in range(1, bank.head.used):
        renew_cost(bank, k)


@lean
def enter(bank: Bank, k: int) -> None:
    """Enter a skeleton in the sieve, once its mean, whitener and precisions are set."""
    _enter_sieve(bank, k)
    renew_cost(bank, k)


@lean
def rebuild(bank: Bank) -> None:
    """Derive all that scoring reads from a state that was just loaded, and change none of it."""
    for k in range(1, bank.head.used):
        _enter_sieve(bank, k)
        _tag(bank, k)
