"""Soft agglomeration of one small subset and a few diagonal passes, in microseconds."""

import numpy as np

from stream_skel.clustering.diagonal import assign, estimate
from stream_skel.clustering.merging import cut, merge_by_moments
from stream_skel.clustering.valleys import join_unparted
from stream_skel.compiling import kernel

_PASSES = 5


@kernel
def standardise(rows: np.ndarray, columns: np.ndarray) -> int:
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
        if square > 1e-28 * n * rows[0, i] ** 2:  # more than rounding
            factor = np.sqrt(n / square)
            for j in range(n):
                columns[kept, j] = (columns[kept, j] - mean) * factor
            kept += 1
    return kept


@kernel
def renumber(labels: np.ndarray) -> None:
    """Number the clusters from 0 in the order of their first rows; labels are under len(labels)."""
    numbers = np.empty(len(labels), np.int64)
    for j in range(len(labels)):
        numbers[j] = -1
    found = 0
    for j in range(len(labels)):
        if numbers[labels[j]] < 0:
            numbers[labels[j]] = found
            found += 1
        labels[j] = numbers[labels[j]]


def quick_labels(columns: np.ndarray, count: int, find: bool, seed: int) -> np.ndarray:
    """Labels for `count` clusters, or with `find` for at most that many."""
    d, n = columns.shape
    k = min(max(count, 12), max(n // 4, 1)) if find else count
    m = min(n, max(32, 5 * k))
    subset = np.random.default_rng(seed).permutation(n)[:m]
    pairs, seeds = np.empty((m - 1, 2), np.int64), np.empty(m, np.int64)
    merge_by_moments(columns.take(subset, axis=1), pairs, np.empty(m - 1))
    cut(pairs, k, 1 if find else max(2, m // (4 * k)), seeds)
    labels = np.full(n, -1)
    labels[subset] = seeds
    sizes, means, variances = np.empty(k), np.empty((k, d)), np.empty((k, d))
    for _ in range(_PASSES):
        estimate(columns, labels, sizes, means, variances)
        if not assign(columns, labels, sizes, means, variances)[0]:
            break
    if find:
        estimate(columns, labels, sizes, means, variances)
        join_unparted(columns, labels, sizes, means, count)
    return labels
