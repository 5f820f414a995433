"""A narrow skeleton's axes: turned by a first-order step, or solved exactly.

Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.jit.linking import late
from stream_skel.skeleton.algebra import blend, copy, dot, multiply, transpose, whitener
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.costs import publish
from stream_skel.skeleton.shrinkage import prior_weight, set_target
from stream_skel.skeleton.tuning import TUNING

_LEAST_EIGENVALUE = 1e-7


@inner
def _express(bank: Bank, k: int) -> float:
    """Put the off-diagonal of M = ΨᵀΣΨ in `bank.moment`; its diagonal is the eigenvalues: (16).

    Returns the relative error of a typical score that the off-diagonal still causes.
    """
    d, moment, values = bank.head.features, bank.moment, bank.eigenvalues[k]
    multiply(bank.target, bank.axes[k], bank.product)
    multiply(bank.axes[k], bank.product, moment)
    inverses = bank.scales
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
    turn, spare, turned = bank.moment, bank.product, bank.turned
    for i in range(d):
        for block in range(0, len(values), LANES):
            change, gap = load(turn, (i, block)), load(values, (block,)) - values[i]
            damped = gap * gap + change * change * TUNING.damping + 1e-300
            store(turn, (i, block), change * gap / damped)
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
    d, push, pull = bank.head.features, bank.pushes[k], bank.scales
    before = dot(push, push)
    for i in range(d):
        pull[i] = dot(bank.whiteners[k, i], push)
    for a in range(d):
        push[a] = dot(bank.axes[k, :d, a], pull) * np.sqrt(bank.eigenvalues[k, a])
    scale = np.sqrt(before / (dot(push, push) + 1e-300))
    for a in range(d):
        push[a] *= scale


@inner
def _keep_width(bank: Bank, k: int) -> None:
    """Raise each eigenvalue to the skeleton's least share of its anchor's variance on that axis."""
    blend(bank.target, 0.0, bank.anchor_covariances[k], bank.skeletons[k].least_share)
    multiply(bank.target, bank.axes[k], bank.product)
    for a in range(bank.head.features):
        least = dot(bank.axes[k, :, a], bank.product[:, a])
        bank.eigenvalues[k, a] = max(bank.eigenvalues[k, a], least)


@inner
def _finish(bank: Bank, k: int) -> None:
    if bank.skeletons[k].least_share > 0.0:
        _keep_width(bank, k)
    publish(bank, k)


@late
def decompose(bank: Bank, k: int) -> None:
    """Give skeleton k exact axes."""
    set_target(bank, k)
    d = bank.head.features
    values, axes = np.linalg.eigh(bank.target[:d, :d])
    for i in range(d):
        bank.eigenvalues[k, i] = max(values[i], _LEAST_EIGENVALUE)
        copy(axes[i], bank.axes[k, i])
    _turn_push(bank, k)
    _finish(bank, k)
    bank.head.exact_steps += 1


@inner
def step(bank: Bank, k: int) -> None:
    """Bring skeleton k's axes up to date by a first-order step, or else by a decomposition.

    The step corrects itself: the off-diagonal of M holds the new ΔΣ and what the last step left.
    """
    skeleton, d = bank.skeletons[k], bank.head.features
    youth = (1.0 - skeleton.count / TUNING.memory) / (skeleton.count + prior_weight(bank))
    tolerance = TUNING.tolerance + youth * d * d * TUNING.youth_tolerance
    set_target(bank, k)
    _express(bank, k)
    for _ in range(2):  # a second turn is far cheaper than solving
        _rotate(bank, k)
        if _express(bank, k) <= tolerance:
            _finish(bank, k)
            bank.head.first_order_steps += 1
            return
    decompose(bank, k)
