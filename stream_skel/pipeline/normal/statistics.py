"""Small summaries of a seed's columns."""

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.pipeline.normal.tuning import TUNING


def quantile(values: np.ndarray, share: float) -> float:
    """The nearest value at or above the quantile, which is quicker to find than `np.quantile`."""
    place = min(int(share * len(values)), len(values) - 1)
    return float(np.partition(values, place)[place])


def ends(ordered: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The values that leave out `share` at either end of the sorted last axis."""
    cut = int(share * ordered.shape[-1])
    return ordered[..., cut], ordered[..., -1 - cut]


def explained(values: np.ndarray, groups: np.ndarray) -> float:
    """The share of the variance that lies between the means of the groups, numbered from 0."""
    values = values - values[0]  # so that a constant becomes exactly 0
    values -= values.mean()
    between = np.sum(np.bincount(groups, values) ** 2 / np.maximum(np.bincount(groups), 1))
    return float(between / total) if (total := values @ values) > 0 else 0.0


def recent_means(values: np.ndarray, memory: float) -> np.ndarray:
    """Exponentially weighted down the first axis, each with its own row in it."""
    means = values.astype(float, order="C")
    _smooth(means.reshape(len(means), -1), 1 / memory)
    return means


@lean
def _smooth(rows: np.ndarray, gain: float) -> None:
    for i in range(1, len(rows)):
        for j in range(rows.shape[1]):
            rows[i, j] = rows[i - 1, j] + gain * (rows[i, j] - rows[i - 1, j])


def wander(series: np.ndarray) -> np.ndarray:
    """The share of the last axis's variance that lies between the means of its stretches."""
    size = series.shape[-1] // TUNING.stretches
    if size == 0:
        return np.ones(series.shape[:-1])
    series = series[..., : size * TUNING.stretches]
    series = series - series.mean(-1, keepdims=True)
    sums = series.reshape(*series.shape[:-1], TUNING.stretches, size).sum(-1, dtype=float)
    total = np.einsum("...n,...n->...", series, series, dtype=float)
    return sums.var(-1) * TUNING.stretches / size / np.maximum(total, 1e-300)


def carried_forward(values: np.ndarray) -> np.ndarray:
    """(n, d) with each NaN replaced by the last value above it, if there is one."""
    absent = np.isnan(values)
    if not absent.any():
        return values
    rows = np.maximum.accumulate(np.where(absent, 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, rows, 0)
