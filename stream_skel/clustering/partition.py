"""Rows in, labels out: the one call that the model makes. It does not import scikit-learn.

It is a rough form of `SoftAgglomerative` or `CMeans`, with one start and a few passes.
"""

import functools

import numpy as np

from stream_skel.clustering import centroids, counting, diagonal, merging
from stream_skel.clustering.refinement import Mixture, Table
from stream_skel.clustering.space import ABSOLUTE, LEAST_SPREAD, Space
from stream_skel.clustering.tuning import TUNING
from stream_skel.errors import SkelError
from stream_skel.jit.compiling import kernel

METHODS = ("soft", *centroids.KINDS)


@kernel
def _standardised(rows: np.ndarray) -> np.ndarray:
    """The features that vary by more than rounding, as centred and scaled columns."""
    n, count = len(rows), 0
    columns = np.empty((rows.shape[1], n))
    for i in range(rows.shape[1]):
        column, mean, squares = columns[count], 0.0, 0.0
        for j in range(n):
            column[j] = rows[j, i] - rows[0, i]
        for j in range(n):  # a loop of its own, or the difference could be taken after the sum
            mean += column[j]
        mean /= n
        for j in range(n):
            squares += (column[j] - mean) ** 2
        scale = np.sqrt(n / squares)
        for j in range(n):
            column[j] = (column[j] - mean) * scale
        count += squares > 1e-28 * n * rows[0, i] ** 2 + LEAST_SPREAD**2
    return columns[:count]


@functools.lru_cache
def _draws(seed: int, count: int) -> np.ndarray:
    """A share from each of `count` equal parts of 0 to 1. Seeding a generator is slow."""
    return (np.arange(count) + np.random.default_rng(seed).random(count)) / count


def _by_count(columns: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Agglomerate one small subset into `k` clusters, and refine them diagonally."""
    d, n = columns.shape
    if not d:
        return np.zeros(n, np.int64)
    m = min(n, max(TUNING.quick_subset, TUNING.quick_subset_a_cluster * k))
    subset = (_draws(seed, m) * n).astype(np.int64) if n > m else np.arange(n)
    pairs, seeds = np.empty((m - 1, 2), np.int64), np.empty(m, np.int64)
    merging.merge_by_moments(columns.take(subset, axis=1), pairs, np.empty(m - 1))
    merging.cut(pairs, k, 2, seeds)
    labels, floors = np.full(n, -1), np.full(d, TUNING.quick_floor)
    labels[subset], gaussians = seeds, (np.empty(k), np.empty((k, d)), np.empty((k, d)))
    for _ in range(TUNING.passes):
        diagonal.estimate(columns, floors, labels, *gaussians)
        if not diagonal.assign(columns, labels, *gaussians)[0]:
            break
    return labels


def _by_valleys(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Find the count on a sample, and give every row to its likeliest cluster."""
    columns = Space(rows, np.full(rows.shape[1], ABSOLUTE)).embedded(rows)
    rng, labels = np.random.default_rng(seed), np.zeros(len(rows), np.int64)
    sample = columns.take(np.sort(rng.permutation(len(labels))[: TUNING.quick_sample]), axis=1)
    pieces = _by_count(sample, counting.surplus(sample.shape[1], most), seed)
    found = counting.find_count(sample, pieces, most, rng)
    if found.any():
        Mixture.of(Table.of(sample), found, full=len(sample) <= TUNING.axes).assign(columns, labels)
    return labels


def partition(
    rows: np.ndarray,
    n_clusters: int | None,
    method: str = "soft",
    seed: int = 0,
    *,
    max_clusters: int = counting.MAX_CLUSTERS,
) -> np.ndarray:
    """Labels 0..k-1, in the order of their first rows, for finite `rows` (n, d).

    k is at most `n_clusters`, as clusters may empty; None finds the count, from 1 to
    `max_clusters`.
    """
    if method not in METHODS:
        raise SkelError(f"{method!r} is not a clustering method. Choose from {', '.join(METHODS)}.")
    if len(rows) < 2:
        return np.zeros(len(rows), np.int64)
    rows, count = np.require(rows, float, ["C", "W"]), n_clusters and min(n_clusters, len(rows))
    if method != "soft":
        points = centroids.Ranges.of(rows).scale(rows)
        options = centroids.Options(count, method, seed, max_clusters)
        labels = centroids.fit_centroids(points, options).labels(points)
    elif count:
        labels = _by_count(_standardised(rows), count, seed)
    else:
        labels = _by_valleys(rows, max_clusters, seed)
    counting.renumber(labels)
    return labels
