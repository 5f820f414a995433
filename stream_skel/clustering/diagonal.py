"""Bayesian refinement as printed: a prior times a product of per-feature Gaussians.

A NaN cell is left out of its row's product and of its cluster's moments.
"""

import numpy as np

from stream_skel.clustering.merging import TIE
from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import kernel

VARIANCE_FLOOR = 1e-6
_BLOCK = 512


@kernel
def estimate(
    columns: np.ndarray,
    floors: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Fill `sizes` (k), `means` and `variances` (k, d) from the rows whose label is not -1.

    `floors` (d) is the share of each feature's pooled variance that every cluster gets on top.
    """
    k, d = means.shape
    seen = np.empty((k, d))
    sizes[:] = seen[:] = means[:] = variances[:] = 0.0
    for row in range(len(labels)):
        c = labels[row]
        if c >= 0:
            sizes[c] += 1
            for i in range(d):
                x = columns[i, row]
                if x == x:
                    seen[c, i] += 1
                    means[c, i] += x
                    variances[c, i] += x * x
    for i in range(d):
        scatter, freedom = 0.0, 0.0
        for c in range(k):
            if seen[c, i] > 0:
                means[c, i] /= seen[c, i]
                variances[c, i] = abs(variances[c, i] - seen[c, i] * means[c, i] ** 2)
                scatter += variances[c, i]
                freedom += seen[c, i] - 1
        pooled = scatter / freedom if freedom > 0 else 0.0
        for c in range(k):
            prior = TUNING.prior_rows / (1 + (seen[c, i] / TUNING.few_rows) ** 2)
            own = (variances[c, i] + prior * pooled) / (seen[c, i] + prior)
            variances[c, i] = own + floors[i] * pooled + VARIANCE_FLOOR


@kernel
def assign(
    columns: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> tuple[int, float]:
    """Move each row to its likeliest cluster. Returns the rows moved and the log-likelihood."""
    k, d = means.shape
    n = len(labels)
    cost, lowest, winner = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK, np.int64)
    total = 0.0
    for size in sizes:
        total += size
    moved, likelihood = 0, 0.0
    for start in range(0, n, _BLOCK):
        width = min(_BLOCK, n - start)
        lowest[:], winner[:] = np.inf, 0
        for c in range(k):
            if sizes[c] == 0:
                continue
            cost[:] = -2 * np.log(sizes[c] / total)
            for i in range(d):
                mean, precision = means[c, i], 1 / variances[c, i]
                log = np.log(2 * np.pi * variances[c, i])
                for j in range(width):
                    gap = columns[i, np.uint64(start + j)] - mean  # unsigned, so it vectorises
                    cost[j] += gap * gap * precision + log if gap == gap else 0.0
            for j in range(width):
                if cost[j] < lowest[j] - TIE:
                    lowest[j], winner[j] = cost[j], c
        for j in range(width):
            moved += labels[start + j] != winner[j]
            labels[start + j] = winner[j]
            likelihood -= lowest[j] / 2
    return moved, likelihood
