"""How far some skeletons, taken together, have moved, spread and turned from their anchors."""

import math
from typing import NamedTuple

import numpy as np

from stream_skel.skeleton import factors, wide
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.tuning import RANK, TUNING


class _Comparison(NamedTuple):
    """The covariance now beside the anchors', both in the anchors' standard deviations."""

    scale: np.ndarray
    """Those standard deviations."""
    along_move: float
    """The anchors' variance along the move, times its squared length."""
    variances: np.ndarray
    """Each feature's now."""
    unevenness: float
    """d tr(R²) / tr(R)², for R the covariance now as the anchors' whitens it; 1 for one shape."""


def _narrow(
    bank: Bank, slots: np.ndarray, weights: np.ndarray, move: np.ndarray, stretch: np.ndarray
) -> _Comparison:
    d = len(move)
    floor = np.diag(bank.floor[:d])
    now = bank.covariances[slots, :d, :d] * stretch[:, None] * stretch[:, :, None]
    now = np.tensordot(weights, now, 1) + floor
    then = np.tensordot(weights, bank.anchor_covariances[slots, :d, :d], 1) + floor
    scale = np.sqrt(np.maximum(then.diagonal(), floor.diagonal()))
    move, now, then = move / scale, now / scale / scale[:, None], then / scale / scale[:, None]
    relative = np.linalg.solve(then + 1e-9 * np.eye(d), now)
    unevenness = d * np.vdot(relative, relative.T) / relative.trace() ** 2
    return _Comparison(scale, move @ then @ move, now.diagonal(), unevenness)


def _wide(
    bank: Bank, slots: np.ndarray, weights: np.ndarray, move: np.ndarray, stretch: np.ndarray
) -> _Comparison:
    covariances = map(factors.Factors.scaled, (wide.running(bank, k) for k in slots), stretch)
    now = factors.mixture(zip(weights, covariances, strict=True))
    anchors = (wide.read(bank, bank.anchor_covariances[k]) for k in slots)
    then = factors.mixture(zip(weights, anchors, strict=True))
    then = factors.condensed(then, wide.floor_of(bank))
    variances = then.variances
    pull = move / variances
    along_move = np.sum((then.loadings @ pull) ** 2) + then.noise @ pull**2
    directions, excess, metric = factors.exact_axes(then)
    rows, noise = now.scaled(metric**-0.5)
    rows = rows - (rows @ directions.T * (1 - (1 + excess) ** -0.5)) @ directions
    diagonal = factors.squares(rows.T)
    squared = np.sum((rows @ rows.T) ** 2) + (2 * diagonal + noise) @ noise
    unevenness = len(move) * squared / (diagonal + noise).sum() ** 2
    return _Comparison(np.sqrt(variances), along_move, now.variances / variances, unevenness)


def compare_with_anchors(
    bank: Bank,
    slots: np.ndarray,
    weights: np.ndarray,
    move: np.ndarray,
    stretch: np.ndarray,
) -> tuple[float, float, float, np.ndarray]:
    """The shift, spread, rotation and features' moves that `Drift` describes.

    `move` is that of the weighted mean. Each skeleton's features are multiplied by its row of
    `stretch`, which takes them to the units that they had at its anchor.
    """
    compared = (_wide if bank.wide else _narrow)(bank, slots, weights, move, stretch)
    d, move = len(move), move / compared.scale
    length = float(move @ move)
    shift = length / math.sqrt(max(compared.along_move, 1e-12 * length)) if length else 0.0
    # What sampling alone gives: each axis is off by d / N, and a wide skeleton has RANK of them.
    error = d * (1 / bank.skeletons["anchored"][slots].sum() + 1 / TUNING.memory)
    chance = TUNING.drift_margin * error * (RANK * (2 + error) / d if bank.wide else 1)
    rotation = math.atan(math.sqrt(max(compared.unevenness - 1 - chance, 0.0)))
    return shift, math.sqrt(max(compared.variances.mean(), 0.0)), rotation, move
