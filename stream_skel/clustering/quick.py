"""Soft agglomeration of one small subset and a few diagonal passes, in microseconds."""

import functools

import numpy as np

from stream_skel.clustering.diagonal import assign, estimate
from stream_skel.clustering.merging import cut, merge_by_moments
from stream_skel.clustering.space import LEAST_SPREAD
from stream_skel.jit.compiling import kernel

_SUBSET = 32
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


@functools.lru_cache(maxsize=64)
def _draws(seed: int, count: int) -> np.ndarray:
    """A share from each of `count` equal parts of 0 to 1. Seeding a generator is slow."""
    return (np.arange(count) + np.random.default_rng(seed).random(count)) / count


def quick_labels(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Labels for at most `k` clusters."""
    columns: np.ndarray = np.empty(rows.shape[::-1])
    columns = columns[: _standardise(np.require(rows, requirements=["C", "W"]), columns)]
    d, n = columns.shape
    if not d:
        return np.zeros(n, np.int64)
    m = min(n, max(_SUBSET, 5 * k))
    subset = (_draws(seed, m) * n).astype(np.int64) if n > m else np.arange(n)
    pairs, seeds = np.empty((m - 1, 2), np.int64), np.empty(m, np.int64)
    merge_by_moments(columns.take(subset, axis=1), pairs, np.empty(m - 1))
    cut(pairs, k, max(2, m // (4 * k)), seeds)  # outliers must not use up the count
    labels = np.full(n, -1)
    labels[subset] = seeds
    floors = np.full(d, _FLOOR)
    gaussians = np.empty(k), np.empty((k, d)), np.empty((k, d))
    for _ in range(_PASSES):
        estimate(columns, floors, labels, *gaussians)
        if not assign(columns, labels, *gaussians)[0]:
            break
    return labels
