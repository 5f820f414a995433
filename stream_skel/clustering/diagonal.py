"""Bayesian refinement as printed: a prior times a product of per-feature Gaussians.

A NaN cell is left out of its row's product and of its cluster's moments.
"""

import numpy as np

from stream_skel.clustering.merging import TIE
from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import kernel
from stream_skel.jit.lanes import LANES, load, store, zeros

VARIANCE_FLOOR = 1e-6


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
    (k, d), total = means.shape, 0.0
    priors, precisions, logs = np.empty(k), np.empty((k, d)), np.empty((k, d))
    for size in sizes:
        total += size
    for c in range(k):
        priors[c] = -2 * np.log(sizes[c] / total)  # infinite for an empty cluster
        for i in range(d):
            precisions[c, i], logs[c, i] = 1 / variances[c, i], np.log(2 * np.pi * variances[c, i])
    values, present, costs = np.empty((d, LANES)), np.empty((d, LANES)), np.empty((k, LANES))
    moved, likelihood, values[:], present[:] = 0, 0.0, 0.0, 0.0
    for start in range(0, len(labels), LANES):
        width = min(LANES, len(labels) - start)
        for i in range(d):
            for j in range(width):
                x = columns[i, np.uintp(start + j)]  # unsigned, so it vectorises
                values[i, j], present[i, j] = x if x == x else 0.0, x == x
        for c in range(k):
            cost = zeros(costs) + priors[c]
            for i in range(d):
                gap = load(values, (i, 0)) - means[c, i]
                cost += (gap * gap * precisions[c, i] + logs[c, i]) * load(present, (i, 0))
            store(costs, (c, 0), cost)
        for j in range(width):
            lowest, winner = np.inf, 0
            for c in range(k):
                lowest = min(lowest, costs[c, j])
            while costs[winner, j] > lowest + TIE:
                winner += 1
            moved += labels[start + j] != winner
            labels[start + j] = winner
            likelihood -= lowest / 2
    return moved, likelihood
