"""The distance from a wide skeleton, at 2 RANK d operations where all axes would take d².

A residual is divided by each feature's noise, and then squeezed along each principal axis by the
root of its eigenvalue. That whitens it, and leaves it in the order of the features.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.jit.linking import late
from stream_skel.skeleton.algebra import add_outer, copy, dot, whitener
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.tuning import RANK

_ROUNDING = 1e-5  # the relative error of a long sum in float32, at most
_ABOVE_ROUNDING = 1.0 + 1e-6  # keeps a system of float32 axes positive definite


@inner
def is_wide(bank: Bank) -> bool:
    return len(bank.along) > 0


@inner
def _scale(bank: Bank, k: int) -> float:
    """Put the residual over the noise in `bank.whitened`. Returns its squared length."""
    squares = zeros(bank.whitened)
    for block in range(0, len(bank.x), LANES):
        scaled = load(bank.whiteners, (k, RANK, block)) * load(bank.residual, (block,))
        store(bank.whitened, (block,), scaled)
        squares += scaled * scaled
    return np.float64(total(squares))


@inner
def _find_along(bank: Bank, k: int) -> float:
    """Put `bank.whitened` along each axis in `bank.along`. Returns the sum of their squares."""
    axes, along, squares = bank.whiteners, bank.along, 0.0
    for i in range(0, RANK, 2):
        first = second = zeros(along)
        for block in range(0, len(bank.x), LANES):
            vector = load(bank.whitened, (block,))
            first += vector * load(axes, (k, i, block))
            second += vector * load(axes, (k, i + 1, block))
        along[i], along[i + 1] = total(first), total(second)
        squares += along[i] ** 2 + along[i + 1] ** 2
    return squares


@inner
def squeeze(bank: Bank, k: int, least_along: float) -> float:
    """Squeeze `bank.whitened` along the axes, and return its squared length.

    It gives up, with infinity, if the squares along the axes add up to under `least_along`.
    """
    if _find_along(bank, k) < least_along:
        return np.inf
    axes, vector, squares = bank.whiteners, bank.whitened, zeros(bank.whitened)
    for i in range(0, RANK, 2):
        first = bank.along[i] * (1.0 - 1.0 / np.sqrt(bank.eigenvalues[k, i]))
        second = bank.along[i + 1] * (1.0 - 1.0 / np.sqrt(bank.eigenvalues[k, i + 1]))
        for block in range(0, len(vector), LANES):
            cut = load(axes, (k, i, block)) * first + load(axes, (k, i + 1, block)) * second
            store(vector, (block,), load(vector, (block,)) - cut)
    for block in range(0, len(vector), LANES):
        squares += load(vector, (block,)) * load(vector, (block,))
    return np.float64(total(squares))


@inner
def project(bank: Bank, k: int, limit: float) -> float:
    """Whiten `bank.residual`, and return its distance; or infinity, if that is past `limit`."""
    return squeeze(bank, k, _scale(bank, k) * (1.0 - _ROUNDING) - limit)


@inner
def split_whitened(bank: Bank, k: int) -> float:
    """Put the whitened residual along each axis in `bank.along`. Returns the rest, squared."""
    return max(dot(bank.whitened, bank.whitened) - _find_along(bank, k), 0.0)


@late
def complete(bank: Bank, k: int) -> float:
    """Fill the residual's missing features, which are 0, with their conditional mean.

    Returns the log-determinant of their conditional precision. By Woodbury's identity, however many
    are missing, the system to solve has a row for each axis.
    """
    axes, absent = bank.whiteners[k], bank.absent[: bank.found.missing]
    system, factor = np.empty((RANK, RANK)), np.empty((RANK, RANK))
    column, pulls = np.empty(RANK), np.empty(RANK)
    system[:] = log_determinant = 0.0
    for a in range(RANK):
        system[a, a] = _ABOVE_ROUNDING / (1.0 - 1.0 / bank.eigenvalues[k, a])
        log_determinant -= np.log(system[a, a])
    for i in absent:
        copy(axes[:, i], column)
        add_outer(system, 1.0, column, -1.0)
        log_determinant += 2.0 * np.log(axes[RANK, i])
    log_determinant += whitener(system, RANK, factor)
    _scale(bank, k)
    _find_along(bank, k)
    for b in range(RANK):
        pulls[b] = dot(factor[:, b], bank.along)
    for a in range(RANK):
        column[a] = dot(factor[a], pulls)
    for i in absent:
        bank.residual[i] = dot(column, axes[:, i]) / axes[RANK, i]
    return log_determinant
