"""How much the reading in `bank.x` would disturb one skeleton."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.jit.linking import late
from stream_skel.skeleton import wide_scoring
from stream_skel.skeleton.algebra import dot, whitener
from stream_skel.skeleton.bank import TAILS, Bank
from stream_skel.skeleton.tuning import RANK
from stream_skel.skeleton.wide_scoring import is_wide

_CUBE_ROOT_VARIANCE = 2 / 9  # of a χ² over its degrees, times those


@inner
def set_reading(bank: Bank, placed: np.ndarray) -> None:
    """Put a reading that is already placed in `bank.x`."""
    bank.found.current, bank.found.missing = False, 0
    for i in range(len(placed)):
        bank.x[i] = placed[i]
        if np.isnan(placed[i]):
            bank.absent[bank.found.missing] = i
            bank.found.missing += 1


@inner
def _project(bank: Bank, k: int, limit: float) -> float:
    """Whiten `bank.residual` along skeleton k's axes. Returns m = Σ z² / λ.

    It gives up, with infinity, once m is sure to pass `limit`; the narrowest axes come first.
    For a skeleton that has no axes yet, its triangular whitener gives the same m.
    """
    if is_wide(bank):
        return wide_scoring.project(bank, k, limit)
    e, axes = bank.single, bank.whiteners
    depth = len(e) if bank.skeletons[k].has_axes else LANES  # a triangle is zero further down
    for block in range(0, len(e), LANES):
        store(e, (block,), load(bank.residual, (block,)))
    squares = zeros(e)
    for block in range(0, len(e), LANES):
        if block and total(squares) > limit:
            return np.inf
        a = b = c = d = zeros(e)
        for i in range(0, min(block + depth, axes.shape[1]), 4):
            a += load(axes, (k, i, block)) * e[np.uintp(i)]
            b += load(axes, (k, i + 1, block)) * e[np.uintp(i + 1)]
            c += load(axes, (k, i + 2, block)) * e[np.uintp(i + 2)]
            d += load(axes, (k, i + 3, block)) * e[np.uintp(i + 3)]
        z = (a + b) + (c + d)
        store(bank.whitened, (block,), z)
        squares += z * z
    return np.float64(total(squares))


@inner
def subtract_mean(bank: Bank, k: int) -> None:
    for block in range(0, len(bank.x), LANES):
        store(bank.residual, (block,), load(bank.x, (block,)) - load(bank.means, (k, block)))


@inner
def _complete(bank: Bank, k: int) -> float:
    """Fill the residual's missing features with their conditional mean.

    Leaves U in `bank.conditional`, where U Uᵀ is their conditional covariance, and returns the
    log-determinant of its inverse.
    """
    missing, absent, axes = bank.found.missing, bank.absent, bank.whiteners
    precision, factor, pull = bank.product, bank.conditional, bank.variances
    for a in range(missing):
        bank.residual[absent[a]] = 0.0
    if is_wide(bank):
        return wide_scoring.complete(bank, k)
    _project(bank, k, np.inf)
    for a in range(missing):
        pull[a] = dot(axes[k, absent[a]], bank.whitened)
        for b in range(a, missing):
            precision[a, b] = dot(axes[k, absent[a]], axes[k, absent[b]])
    log_determinant = whitener(precision, missing, factor)
    for b in range(missing):
        along = dot(factor[: b + 1, b], pull)
        for a in range(b + 1):
            bank.residual[absent[a]] -= factor[a, b] * along
    return log_determinant


@lean
def chi_square_at(normal: float, degrees: int) -> float:
    """The χ² with the tail probability of a standard `normal` value (Wilson-Hilferty)."""
    variance = _CUBE_ROOT_VARIANCE / degrees
    return degrees * max(1.0 - variance + normal * np.sqrt(variance), 0.0) ** 3


@inner
def at_equal_tail(m: float, present: int, features: int) -> float:
    """A χ² of `present` degrees, at equal tail probability in `features`."""
    few = _CUBE_ROOT_VARIANCE / present
    return chi_square_at((np.cbrt(m / present) - 1.0 + few) / np.sqrt(few), features)


@inner
def _missing_constants(bank: Bank, k: int) -> int:
    """The missing features that do not vary in skeleton k, and would add nothing to a distance."""
    count = 0
    for a in range(0 if is_wide(bank) else bank.found.missing):
        i = bank.absent[a]
        count += bank.covariances[k, i, i] <= bank.floor[i]
    return count


@inner
def measure(bank: Bank, k: int) -> tuple[float, float]:
    """The reading's squared Mahalanobis distance m from skeleton k, and its reach.

    The reach times the skeleton's factor is the cost; with no feature missing it is TAILS + m.
    Otherwise both come from the marginal. Leaves the residual and its whitened form in the bank.
    """
    return measure_within(bank, k, np.inf)


@inner
def measure_within(bank: Bank, k: int, limit: float) -> tuple[float, float]:
    """`measure`, which may answer infinity for a distance past `limit`."""
    subtract_mean(bank, k)
    if bank.found.missing == 0:
        m = _project(bank, k, limit)
        return m, TAILS + m
    features = bank.head.features
    present = features - bank.found.missing
    log_determinant = _complete(bank, k)
    m = _project(bank, k, np.inf)
    reach = np.exp(((TAILS + present) * np.log(TAILS + m) + log_determinant) / (TAILS + features))
    return at_equal_tail(m, present, features - _missing_constants(bank, k)), reach


@inner
def load_residual(bank: Bank, k: int) -> None:
    """Leave in the bank what `absorb` needs of the reading, like `measure` but sooner."""
    if bank.found.missing or is_wide(bank):
        measure(bank, k)
    else:
        subtract_mean(bank, k)


@inner
def measure_columns(bank: Bank, k: int, columns: np.ndarray, out: np.ndarray) -> None:
    """The distance of each of the padded float32 (d, n) `columns`, which is quicker than by rows.

    NaN marks those that `measure` must take: where a feature is missing, or the data is wide.
    Skeleton k must have no axes yet: the zeros of its triangular whitener are left out.
    """
    d, axes = 0 if is_wide(bank) else len(columns), bank.whiteners[k]
    for block in range(0, len(out), LANES):
        squares = zeros(out) + (0.0 if d else np.nan)
        for axis in range(0, d, 4):
            a = b = c = e = zeros(out)
            for i in range(min(axis + 4, d)):
                gaps = load(columns, (i, block)) - bank.sieve_means[i, np.uintp(k)]
                a += gaps * axes[i, np.uintp(axis)]
                b += gaps * axes[i, np.uintp(axis + 1)]
                c += gaps * axes[i, np.uintp(axis + 2)]
                e += gaps * axes[i, np.uintp(axis + 3)]
            squares += (a * a + b * b) + (c * c + e * e)
        store(out, (block,), squares)


@late
def _rotation(bank: Bank, k: int) -> float:
    """Equation 35 of State et al. times N + 1, for the reading that `measure` last saw."""
    d, values, z, outside = bank.head.features, bank.eigenvalues[k], bank.whitened, 0.0
    if is_wide(bank):  # only the principal axes count; all the others have the eigenvalue 1
        d, z, outside = len(bank.along), bank.along, wide_scoring.split_whitened(bank, k)
    turn = 0.0
    for i in range(d):
        squares = outside / max(values[i] - 1.0, 1e-9) ** 2
        for j in range(d):
            if j != i:  # (17); tied eigenvalues are held a hair apart
                gap = max(abs(values[i] - values[j]), 1e-9 * values[i])
                squares += np.float64(z[j]) ** 2 * values[j] / gap**2
        turn += abs(z[i]) * np.sqrt(values[i] * squares)
    return turn / d


@inner
def disturbance(bank: Bank, k: int, m: float) -> float:
    """The disturbance of skeleton k by the reading that `measure` just found at distance m.

    The full one is the whole first-order change, of mean, eigenvalues and axes, in the Fisher
    metric and times N + 1.
    """
    if bank.head.rotation:
        return _rotation(bank, k)
    return np.sqrt(0.5 * (m * m + bank.head.features))


@inner
def shares(bank: Bank, k: int, out: np.ndarray) -> None:
    """Each feature's share of the disturbance of skeleton k, in the caller's order of features.

    m is the sum of e_i (Σ⁻¹e)_i over the features. A negative term has no share.
    """
    measure(bank, k)
    whole = 1e-30
    if is_wide(bank):
        wide_scoring.squeeze(bank, k, 0.0)
    for i in range(bank.head.features):
        if is_wide(bank):
            pull = bank.whitened[i] * bank.whiteners[k, RANK, i]
        else:
            pull = dot(bank.whiteners[k, i], bank.whitened)
        term = 0.0 if np.isnan(bank.x[i]) else max(bank.residual[i] * pull, 0.0)
        out[bank.order[i]] = term
        whole += term
    for i in range(bank.head.features):
        out[i] /= whole
