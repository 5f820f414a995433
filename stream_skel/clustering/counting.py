"""From too many clusters to the number that the rows support."""

import numpy as np

from stream_skel.clustering.merging import TIE
from stream_skel.clustering.tuning import TUNING
from stream_skel.clustering.valleys import join_unparted, split_at_gaps

MAX_CLUSTERS = 32
_ROTATED = 256  # the most features that go into principal axes, as the cost is cubic


def surplus(rows: int, most: int) -> int:
    """How many clusters to start from, when at most `most` may be left."""
    return max(min(max(most, MAX_CLUSTERS) + TUNING.surplus, rows // 4), 1)


def fewest_rows(rows: int, count: int) -> int:
    """The least branch of a tree that is one of `count` clusters. Outliers must not use them up."""
    return max(2, int(TUNING.stray_share * rows) // count)


def renumber(labels: np.ndarray) -> int:
    """Number the clusters from 0 in the order of their first rows, in place. Gives their count."""
    firsts = np.full(labels.max() + 1, len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    labels[:] = firsts.argsort().argsort()[labels]
    return int(np.count_nonzero(firsts < len(labels)))


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """Renumber `labels`, and return the old number of each cluster."""
    before = labels.copy()
    clusters = np.empty(renumber(labels), np.int64)
    clusters[labels] = before
    return clusters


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
    columns = columns[:: 1 + len(columns) // _ROTATED]
    gaps = columns - columns.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(gaps @ gaps.T)[1].T[-TUNING.axes :]
    return axes * np.sign(axes.sum(axis=1, keepdims=True) + TIE) @ gaps


def find_count(
    columns: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Regroup `labels`, in place, into at most `most` clusters with valleys between them."""
    columns, continuous = _dither(columns, rng)
    if len(columns) > TUNING.axes:
        columns = _on_principal_axes(columns)
    join_unparted(columns, labels, renumber(labels), most)
    split_at_gaps(continuous, labels, renumber(labels), most)
    return labels
