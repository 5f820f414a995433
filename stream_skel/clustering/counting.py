"""From too many clusters to the number that the rows support."""

import numpy as np

from stream_skel.clustering.diagonal import VARIANCE_FLOOR
from stream_skel.clustering.merging import TIE
from stream_skel.clustering.refinement import Mixture, Table
from stream_skel.clustering.tuning import TUNING
from stream_skel.clustering.valleys import join_unparted, split_at_gaps
from stream_skel.jit.compiling import kernel

MAX_CLUSTERS = 32


def surplus(rows: int, most: int) -> int:
    """How many clusters to start from, when at most `most` may be left."""
    return max(min(max(most, MAX_CLUSTERS) + TUNING.surplus, rows // TUNING.rows_a_piece), 1)


@kernel
def renumber(labels: np.ndarray) -> np.ndarray:
    """Number the clusters from 0 in the order of their first rows, in place.

    Gives the old number of each.
    """
    most = count = 0
    for label in labels:
        most = max(most, label)
    old, new = np.empty(most + 1, np.int64), np.empty(most + 1, np.int64)
    new[:] = -1
    for j, label in enumerate(labels):
        if new[label] < 0:
            old[count], new[label], count = label, count, count + 1
        labels[j] = new[label]
    return old[:count]


def _dither(columns: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Spread each value over its feature's resolution, or rounding would pass for valleys.

    A feature with two values is a flag rather than a rounded measure, and stays as it is. Returns
    all the columns, and those in which no one value holds a twentieth of the rows.
    """
    ordered = np.sort(columns, axis=1)
    gaps = np.diff(ordered, axis=1)
    distinct = gaps > TIE
    steps = np.where(distinct, gaps, np.inf).min(axis=1, initial=np.inf)
    steps[distinct.sum(axis=1) < 2] = 0
    dithered = columns + steps[:, None] * (rng.random(columns.shape) - 0.5)
    run = max(columns.shape[1] // 20, 3)
    return dithered, dithered[(ordered[:, run:] > ordered[:, :-run]).all(axis=1)]


def _on_principal_axes(columns: np.ndarray) -> np.ndarray:
    """The rows' places on the widest principal axes of `columns`."""
    columns = columns[:: 1 + len(columns) // TUNING.most_rotated]
    gaps = columns - columns.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(gaps @ gaps.T)[1].T[-TUNING.axes :]
    return axes * np.sign(axes.sum(axis=1, keepdims=True) + TIE) @ gaps


def _regroup_whitened(columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Reclassify with the pooled within-cluster covariance divided out.

    Per-feature distances and Gaussians cut a long, slanted cloud across its length, even where two
    classes lie side by side.
    """
    (d, n), ones = columns.shape, np.ones(len(columns))
    gaps = columns - Mixture.of(Table(columns, ones), labels).means[labels].T
    pooled = gaps @ gaps.T / n
    pooled += np.diag((TUNING.discriminant_ridge + d / n) * np.diag(pooled) + VARIANCE_FLOOR)
    white = np.linalg.inv(np.linalg.cholesky(pooled)) @ columns
    # Floors of 1 keep the clusters' variances nearly equal.
    return Table(white, ones).refine(labels, TUNING.passes).labels


def find_count(
    columns: np.ndarray, pieces: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Regroup `pieces` of finite `columns` into at most `most` clusters with valleys between."""
    columns, continuous = _dither(columns, rng)
    if len(columns) > TUNING.axes:
        columns = _on_principal_axes(columns)
    for _ in range(TUNING.whitenings):
        pieces = _regroup_whitened(columns, pieces)
    labels = join_unparted(columns, pieces, most)
    if len(continuous):  # a gap between classes that lie side by side is along a narrow axis
        split_at_gaps(np.vstack([continuous, _on_principal_axes(continuous)]), labels, most)
    return labels
