"""Soft agglomeration of one small subset and a few diagonal passes, in microseconds."""

import numpy as np

from stream_skel.clustering.counting import find_count
from stream_skel.clustering.diagonal import assign, estimate
from stream_skel.clustering.merging import cut, merge_by_moments
from stream_skel.clustering.space import LEAST_SPREAD
from stream_skel.compiling import kernel

_SUBSET = 32
_PIECES = 12  # the fewest clusters to start from when finding the count
_PASSES = 3
_FLOOR = 0.05  # of the pooled variances; counting each feature's ties would cost too much here


@kernel
def _standardise(rows: np.ndarray, columns: np.ndarray) -> int:
    """Write the features that vary, centred and scaled, into `columns`. Returns how many."""
    n, d = rows.shape
    kept = 0
    for i in range(d):
        mean = square = 0.0
        for j in range(n):
            columns[kept, j] = rows[j, i] - rows[0, i]
        for j in range(n):
            mean += columns[kept, j]
        mean /= n
        for j in range(n):
            square += (columns[kept, j] - mean) ** 2
        if square > 1e-28 * n * rows[0, i] ** 2 + LEAST_SPREAD**2:  # more than rounding
            factor = np.sqrt(n / square)
            for j in range(n):
                columns[kept, j] = (columns[kept, j] - mean) * factor
            kept += 1
    return kept


def quick_labels(
    rows: np.ndarray, count: int | None, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Labels for `count` clusters, or if it is None for as many as are found, up to `most`."""
    columns: np.ndarray = np.empty(rows.shape[::-1])
    columns = columns[: _standardise(np.require(rows, requirements=["C", "W"]), columns)]
    d, n = columns.shape
    if not d:
        return np.zeros(n, np.int64)
    k = count or min(max(_PIECES, min(most, n // 10)), max(n // 4, 1))
    m = min(n, max(_SUBSET, 5 * k))
    subset = rng.permutation(n)[:m]
    pairs, seeds = np.empty((m - 1, 2), np.int64), np.empty(m, np.int64)
    merge_by_moments(columns.take(subset, axis=1), pairs, np.empty(m - 1))
    cut(pairs, k, max(2, m // (4 * k)) if count else 1, seeds)  # outliers must not use up a count
    labels = np.full(n, -1)
    labels[subset] = seeds
    floors = np.full(d, _FLOOR)
    gaussians = np.empty(k), np.empty((k, d)), np.empty((k, d))
    for _ in range(_PASSES):
        estimate(columns, floors, labels, *gaussians)
        if not assign(columns, labels, *gaussians)[0]:
            break
    return labels if count else find_count(columns, labels, most, rng)
