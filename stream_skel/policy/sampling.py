"""Small tools on sets of rows, for the bootstrap and for CR alike."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.coordinates import LEAST_VARIANCE, place_rows
from stream_skel.skeleton.disturbance import chi_square_at

Cut = Callable[[np.ndarray, int], np.ndarray]
"""Clusters finite rows into at most so many parts, and gives each row's."""
Progress = Callable[[float], None]
"""Is told the share of the work that is done."""


def silently(_: float) -> None:
    """Progress that nobody watches."""


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` places of `count`, evenly spread."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def filled(rows: np.ndarray) -> np.ndarray:
    """`rows` with each missing value at its column's mean, for clustering."""
    holes = np.isnan(rows)
    if not holes.any():
        return rows
    means = np.where(holes, 0.0, rows).sum(0) / np.maximum((~holes).sum(0), 1)
    return np.where(holes, means, rows)


def placed(bank: Bank, rows: np.ndarray) -> np.ndarray:
    """Raw rows in the bank's coordinates and order of features."""
    out = np.empty(rows.shape)
    place_rows(bank, np.require(rows, np.float64, ["C", "W"]), out)
    return out


def chi_square(features: int, tail: float) -> float:
    """The distance that a share `tail` of a Gaussian's readings exceed."""
    return max(chi_square_at(-NormalDist().inv_cdf(tail), features), LEAST_VARIANCE)
