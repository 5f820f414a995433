"""The first-order step of axes that are held in plain arrays.

Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.skeleton.tuning import TUNING


@kernel
def turn(moment: np.ndarray) -> np.ndarray:
    """(17) for axes in which the covariance is `moment`: row i is new axis i, in the old ones."""
    new = np.empty_like(moment)
    for i in range(len(moment)):
        for j in range(len(moment)):
            gap, change = moment[i, i] - moment[j, j], moment[i, j]
            new[i, j] = change * gap / (gap**2 + TUNING.damping * change**2 + 1e-300) + (i == j)
    return new


@lean
def error(moment: np.ndarray, noise: float, features: int) -> float:
    """The relative error of a typical distance, if `moment` plus `noise` is taken for diagonal."""
    residual = 0.0
    for i in range(len(moment)):
        for j in range(i):
            residual += 2 * moment[i, j] ** 2 / (moment[i, i] + noise) / (moment[j, j] + noise)
    return float((residual + np.sqrt(2 * residual)) / features)


@inner
def _make_orthonormal(rows: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(i + 1):
            overlap = 0.0
            for a in range(len(rows)):
                overlap += rows[i, a] * rows[j, a]
            share = overlap if j < i else 1 - 1 / np.sqrt(overlap)
            for a in range(len(rows)):
                rows[i, a] -= share * rows[j, a]


@kernel
def follow(covariance: np.ndarray, axes: np.ndarray, values: np.ndarray) -> int:
    """Turn the columns of `axes` by (17), and take their eigenvalues from (16).

    Gives 0 if that leaves too large an error, so that they must be solved exactly.
    """
    rows = turn(axes.T @ covariance @ axes) @ axes.T
    _make_orthonormal(rows)
    moment = rows @ covariance @ rows.T
    for i in range(len(rows)):
        values[i] = moment[i, i]
        for j in range(len(rows)):
            axes[j, i] = rows[i, j]
    return int(error(moment, 0.0, len(moment)) <= TUNING.tolerance)


@kernel
def invert(axes: np.ndarray, values: np.ndarray, precision: np.ndarray) -> float:
    """Fill in the inverse of the covariance with these axes, and give its log-determinant."""
    scaled, volume = np.empty_like(axes), 0.0
    for i in range(len(axes)):
        volume += np.log(values[i])
        for j in range(len(axes)):
            scaled[i, j] = axes[i, j] / values[j]
    np.dot(scaled, axes.T, precision)
    return volume
