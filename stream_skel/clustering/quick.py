"""Soft agglomeration of one small subset and a few diagonal passes, in microseconds."""

import functools

import numpy as np

from stream_skel.clustering.counting import fewest_rows
from stream_skel.clustering.diagonal import assign, estimate
from stream_skel.clustering.merging import cut, merge_by_moments
from stream_skel.clustering.space import LEAST_SPREAD
from stream_skel.clustering.tuning import TUNING


def _standardised(rows: np.ndarray) -> np.ndarray:
    """The features that vary by more than rounding, as centred and scaled columns."""
    columns = np.subtract(rows.T, rows[0, :, None], order="C")
    columns -= columns.sum(axis=1, keepdims=True) / len(rows)
    squares = np.einsum("ij,ij->i", columns, columns)
    varies = squares > 1e-28 * len(rows) * rows[0] ** 2 + LEAST_SPREAD**2
    if not varies.all():
        columns, squares = columns[varies], squares[varies]
    columns *= np.sqrt(len(rows) / squares)[:, None]
    return columns


@functools.lru_cache(maxsize=64)
def _draws(seed: int, count: int) -> np.ndarray:
    """A share from each of `count` equal parts of 0 to 1. Seeding a generator is slow."""
    return (np.arange(count) + np.random.default_rng(seed).random(count)) / count


def quick_labels(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Labels for at most `k` clusters."""
    columns = _standardised(rows)
    d, n = columns.shape
    if not d:
        return np.zeros(n, np.int64)
    m = min(n, max(TUNING.quick_subset, TUNING.quick_subset_a_cluster * k))
    subset = (_draws(seed, m) * n).astype(np.int64) if n > m else np.arange(n)
    pairs, seeds = np.empty((m - 1, 2), np.int64), np.empty(m, np.int64)
    merge_by_moments(columns.take(subset, axis=1), pairs, np.empty(m - 1))
    cut(pairs, k, fewest_rows(m, k), seeds)
    labels = np.full(n, -1)
    labels[subset] = seeds
    floors = np.full(d, TUNING.quick_floor)
    gaussians = np.empty(k), np.empty((k, d)), np.empty((k, d))
    for _ in range(TUNING.passes):
        estimate(columns, floors, labels, *gaussians)
        if not assign(columns, labels, *gaussians)[0]:
            break
    return labels
