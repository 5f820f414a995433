"""A wide skeleton's covariance in the bank, and its update. It is numpy, being matrix products.

Unlike a narrow one, it has its prior and the floor in it from the start, and its noise is that of
readings which it has not seen.
"""

import numpy as np

from stream_skel.jit.interpreting import interpreted
from stream_skel.skeleton import factors
from stream_skel.skeleton.bank import NONE, TAILS, Bank
from stream_skel.skeleton.costs import enter
from stream_skel.skeleton.factors import Axes, Factors
from stream_skel.skeleton.tuning import RANK, TUNING


def read(bank: Bank, stored: np.ndarray) -> Factors:
    """A copy of one of the bank's (r, w) covariances."""
    rows = stored[:, : len(bank.order)].astype(np.float64)
    return Factors(rows[:RANK], rows[RANK])


def write(stored: np.ndarray, covariance: Factors) -> None:
    count, d = covariance.loadings.shape
    stored[:] = 0
    stored[:count, :d], stored[RANK, :d] = covariance


def floor_of(bank: Bank) -> np.ndarray:
    return bank.floor[: len(bank.order)]


def vague(features: int) -> Factors:
    """The covariance to assume where nothing is known: the coordinates give each feature 1."""
    return Factors(np.empty((0, features)), np.ones(features))


def _waiting(bank: Bank, k: int) -> tuple[float, np.ndarray]:
    """The share of skeleton k's covariance that its waiting readings leave, and their loadings."""
    count = bank.skeletons[k]["waiting"]
    shares = bank.waiting_shares[k, :count]
    kept = np.cumprod(np.append(1 - shares, 1.0)[::-1])[::-1]  # from each reading on
    rows = bank.waiting_rows[k, :count, : len(bank.order)]
    return float(kept[0]), rows * np.sqrt(shares * kept[1:])[:, None]


def running(bank: Bank, k: int) -> Factors:
    """Skeleton k's covariance with its waiting readings: (18)."""
    (loadings, noise), (kept, rows) = read(bank, bank.covariances[k]), _waiting(bank, k)
    return Factors(np.concatenate([np.sqrt(kept) * loadings, rows]), kept * noise)


def publish(bank: Bank, k: int, axes: Axes) -> None:
    """Make `axes`, whose metric is the noise, skeleton k's covariance, and score it by them.

    Its whitener holds the directions, and then one over the root of each feature's noise.
    """
    d, skeleton = len(bank.order), bank.skeletons[k]
    covariance = Factors(axes.loadings, axes.metric)
    variances, values = covariance.variances, 1 + np.maximum(axes.excess, 1e-9)
    write(bank.covariances[k], covariance)
    write(bank.whiteners[k], Factors(axes.directions, axes.metric**-0.5))
    bank.eigenvalues[k, :RANK], bank.precisions[k, :d] = values, 1 / variances
    bank.waiting_rows[k] = bank.waiting_shares[k] = 0
    skeleton["volume"] = np.exp((np.log(axes.metric).sum() + np.log(values).sum()) / (TAILS + d))
    skeleton["box"] = np.exp(np.log(variances).sum() / (TAILS + d))
    skeleton["has_axes"], skeleton["waiting"], skeleton["pending"], skeleton["misfit"] = 1, 0, 0, 0
    enter(bank, k)


def assign(bank: Bank, k: int, covariance: Factors) -> None:
    """Give skeleton k the exact principal axes of any covariance."""
    publish(bank, k, factors.exact_axes(factors.condensed(covariance, floor_of(bank))))
    bank.head["exact_steps"] += 1


def _next_noise(bank: Bank, k: int, old: np.ndarray, left: np.ndarray, kept: float) -> np.ndarray:
    """The noise after a step, in the proportions of what the axes `left` over.

    Its level follows the waiting readings' distances, since those were measured unseen.
    """
    skeleton, floor = bank.skeletons[k], floor_of(bank)
    ratios = (left / old)[old > floor]
    pace = min(TUNING.noise_pace * (1 - kept), 1)
    level = np.exp(pace * skeleton["misfit"] / skeleton["pending"])
    least = skeleton["least_share"] * bank.anchor_covariances[k, RANK, : len(old)]
    return np.maximum(
        left * level / (np.median(ratios) if len(ratios) else 1), np.fmax(floor, least)
    )


@interpreted
def step(bank: Bank, k: int) -> None:
    """Take skeleton k's waiting readings in by a first-order step, or else by a decomposition."""
    d, skeleton = len(bank.order), bank.skeletons[k]
    metric, target = bank.covariances[k, RANK, :d].copy(), running(bank, k)
    rows = factors.in_metric(target.loadings, metric)
    widest_first = np.argsort(-bank.eigenvalues[k, :RANK], kind="stable")
    directions = bank.whiteners[k, widest_first, :d].astype(np.float64)
    try:
        split = factors.split_along(factors.turned(directions, rows), rows)
        first_order = factors.score_error(split) <= TUNING.tolerance
    except np.linalg.LinAlgError:  # eigenvalues so far apart that the narrow axes are rounding
        first_order = False
    loadings, left = factors.truncated(
        split if first_order else factors.principal_split(rows), metric
    )
    noise = _next_noise(bank, k, metric, left + target.noise, target.noise[0] / metric[0])
    axes = _axes_of(Factors(loadings, noise), first_order)
    if skeleton["least_share"]:
        anchor = read(bank, bank.anchor_covariances[k]).loadings / np.sqrt(noise)
        least = skeleton["least_share"] * factors.squares(axes.directions @ anchor.T)
        axes = axes._replace(excess=np.maximum(axes.excess, least))
    publish(bank, k, axes)
    bank.head["first_order_steps" if first_order else "exact_steps"] += 1


def _axes_of(covariance: Factors, nearly: bool) -> Axes:
    """Axes in the metric of the new noise, for loadings that may be `nearly` orthogonal in it."""
    if not nearly:
        return factors.exact_axes(covariance)
    rows = covariance.loadings / np.sqrt(covariance.noise)
    return Axes(*factors.gram_schmidt(rows), covariance.noise)


@interpreted
def pool(bank: Bank) -> None:
    """`shrinkage.pool` for wide data."""
    slots, d = bank.proposed_skeletons(False), len(bank.order)
    slots = slots[bank.skeletons["count"][slots] > 1]
    counts = bank.skeletons["count"][slots] - 1
    freedom = counts.sum()
    parts = [
        (n / freedom, read(bank, bank.covariances[k])) for k, n in zip(slots, counts, strict=True)
    ]
    pooled = factors.mixture([*parts, (1 / (1 + freedom) ** 2, vague(d))])
    chance = RANK**2 / (RANK**2 + freedom**2)  # with few readings, the axes are mostly chance
    noise = (1 - chance) * pooled.noise + chance * pooled.variances
    shrunk = Factors(np.sqrt(1 - chance) * pooled.loadings, noise)
    write(bank.pooled, factors.condensed(shrunk, floor_of(bank)))
    bank.head["factorisations"] += 1


def pooled(bank: Bank) -> Factors:
    covariance = read(bank, bank.pooled)
    return covariance if covariance.noise.all() else vague(len(bank.order))


@interpreted
def fold(bank: Bank, k: int, other: int, share: float) -> None:
    """Give `other` a share of skeleton k's covariance; `bank.residual` is between their means."""
    gap = Factors(bank.residual[None, : len(bank.order)], np.zeros(len(bank.order)))
    parts = [(1 - share, running(bank, k)), (share, running(bank, other))]
    assign(bank, k, factors.mixture([*parts, (share * (1 - share), gap)]))


@interpreted
def start(bank: Bank, k: int, inherits: bool) -> None:
    """Give a skeleton of one reading the shape in the spare slot, or else the pooled one.

    That reading's own noise is in the mean, so the next one's lies twice as far.
    """
    loadings, noise = read(bank, bank.covariances[NONE]) if inherits else pooled(bank)
    assign(bank, k, Factors(loadings, 2 * noise))
