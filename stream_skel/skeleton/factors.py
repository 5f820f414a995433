"""A wide covariance as a few loadings and a variance for each feature, and its principal axes.

Axes are found in a *metric*, a variance for each feature by whose root that feature is divided.
Where the metric is the noise, every direction off the axes has the eigenvalue 1.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stream_skel.skeleton.tuning import RANK, TUNING
from stream_skel.skeleton.turning import error, turn

_FAINT = 1e-3  # the length, in the metric, of a loading that only holds an axis's place


class Factors(NamedTuple):
    """The covariance loadingsᵀ loadings + diag(noise). Weighted residuals are loadings too."""

    loadings: np.ndarray
    """(m, d)"""
    noise: np.ndarray
    """(d,)"""

    @property
    def variances(self) -> np.ndarray:
        return self.noise + squares(self.loadings.T)

    def scaled(self, scales: np.ndarray) -> "Factors":
        """The covariance once each feature is multiplied by its scale."""
        return Factors(self.loadings * scales, self.noise * scales**2)


class Axes(NamedTuple):
    """A covariance's principal part, in a metric."""

    directions: np.ndarray
    """(RANK, d) orthonormal, the widest first."""
    excess: np.ndarray
    """(RANK,) the variance along each, beyond the noise."""
    metric: np.ndarray

    @property
    def loadings(self) -> np.ndarray:
        return self.directions * np.sqrt(self.excess)[:, None] * np.sqrt(self.metric)


class Split(NamedTuple):
    """Loadings in a metric, as their parts along some directions and off them."""

    directions: np.ndarray
    along: np.ndarray
    """(m, RANK)"""
    outside: np.ndarray
    """(m, d)"""


def squares(rows: np.ndarray) -> np.ndarray:
    """Each row's squared length."""
    return np.einsum("ij,ij->i", rows, rows)


def mixture(parts: Iterable[tuple[float, Factors]]) -> Factors:
    """The sum of weighted covariances."""
    parts = list(parts)
    loadings = np.concatenate([np.sqrt(weight) * part.loadings for weight, part in parts])
    return Factors(loadings, np.sum([weight * part.noise for weight, part in parts], 0))


def of_matrix(covariance: np.ndarray) -> Factors:
    values, axes = np.linalg.eigh(covariance)
    return Factors((axes * np.sqrt(np.maximum(values, 0))).T, np.zeros(len(values)))


@functools.lru_cache(maxsize=4)
def _probes(features: int) -> np.ndarray:
    """Fixed directions in general position, each about 1 long."""
    count = RANK + TUNING.spare_probes
    return np.random.default_rng(0).normal(size=(count, features)) / np.sqrt(features)


def _widest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The RANK principal directions of a few rows, and their sums of squares along them."""
    mixes = np.linalg.eigh(rows @ rows.T)[1]
    directions = mixes[:, ::-1][:, :RANK].T @ rows
    lengths = np.maximum(squares(directions), 1e-300)
    return directions / np.sqrt(lengths)[:, None], lengths


def exact_axes(covariance: Factors) -> Axes:
    """The axes of a covariance that has at most RANK loadings, in the metric of its noise."""
    rows = _FAINT * _probes(len(covariance.noise))[:RANK]
    rows[: len(covariance.loadings)] += covariance.loadings / np.sqrt(covariance.noise)
    return Axes(*_widest(rows), covariance.noise)


def in_metric(loadings: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Loadings over the metric's root, as float32, which halves the cost of their products."""
    return np.multiply(loadings, metric**-0.5, dtype=np.float32)


def split_along(directions: np.ndarray, rows: np.ndarray) -> Split:
    single = directions.astype(rows.dtype)
    along = rows @ single.T
    return Split(directions, along.astype(np.float64), rows - along @ single)


def principal_split(rows: np.ndarray, guess: np.ndarray | None = None, passes: int = 2) -> Split:
    """`split_along` the rows' own principal directions, found by `passes` of power iteration.

    `guess` has up to RANK directions to start from.
    """
    span = _probes(rows.shape[1]).astype(rows.dtype)
    if len(rows) <= len(span):
        span = np.concatenate([rows, _FAINT * span[: max(RANK - len(rows), 0)]])
    else:
        if guess is not None:
            span[: len(guess)] = guess
        for _ in range(passes):
            span = np.linalg.qr(rows @ span.T)[0].T @ rows
    return split_along(_widest(span.astype(np.float64))[0], rows)


def truncated(split: Split, metric: np.ndarray) -> Factors:
    """The covariance of split rows, with all that is off the axes taken for noise.

    Noise lies along the axes as well, so each hands that much back to the features.
    """
    outside = squares(split.outside.T).astype(np.float64)
    spill = outside.sum() / (len(metric) - RANK)
    excess = np.maximum(squares(split.along.T) - spill, _FAINT**2)
    noise = metric * (outside + spill * squares(split.directions.T))
    return Factors(Axes(split.directions, excess, metric).loadings, noise)


def condensed(covariance: Factors, floor: np.ndarray) -> Factors:
    """The nearest covariance with at most RANK loadings, and noise of at least `floor`."""
    if len(covariance.loadings) <= RANK:
        return covariance._replace(noise=np.maximum(covariance.noise, floor))
    metric, guess = np.maximum(covariance.variances, floor), None
    for _ in range(2):  # the first pass finds the noise, which is the right metric
        split = principal_split(in_metric(covariance.loadings, metric), guess, passes=1)
        (loadings, noise), guess = truncated(split, metric), split.directions
        metric = np.maximum(noise + covariance.noise, floor)
    return Factors(loadings, metric)


def gram_schmidt(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows made orthonormal in their order, and the squared length that each had left."""
    lower = np.linalg.cholesky(rows @ rows.T)
    return np.linalg.inv(lower) @ rows, lower.diagonal() ** 2


def turned(directions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Orthonormal `directions` after a first-order step toward the principal ones of `rows`.

    It is (17) of State et al. The axes that are not kept share one eigenvalue, so their terms add
    up to the part of Σψ that lies off the kept ones. Both kinds of turn are damped where a gap is
    narrow.
    """
    along = (directions.astype(rows.dtype) @ rows.T).astype(np.float64)
    moment = along @ along.T
    values = moment.diagonal()
    outside = along.astype(rows.dtype) @ rows - moment @ directions
    outside /= np.sqrt(values**2 + squares(outside))[:, None]
    return gram_schmidt(turn(moment) @ directions + outside)[0]


def score_error(split: Split) -> float:
    """The relative error of a typical distance, if the directions are taken for principal."""
    return error(split.along.T @ split.along, 1.0, split.outside.shape[1])
