"""How a healthy skeleton learns: its moments take a reading at once, and its axes follow in steps.

It never forgets, so the longer a slow fault takes, the less of each reading it can absorb.
Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.linking import by_address
from stream_skel.pipeline.normal.layout import Bank, Work
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.skeleton import turning

_follow, _invert = by_address(turning.follow), by_address(turning.invert)


@inner
def absorb(bank: Bank, work: Work, k: int, point: np.ndarray) -> bool:
    """Add the reading to skeleton k's moments, by (18). Returns whether a step is due."""
    skeleton, offsets = bank.skeletons[k], work.offsets[k]
    skeleton.count += 1
    skeleton.pending += 1
    share = 1 / skeleton.count
    for a in range(len(point)):
        offsets[a] = point[a] - bank.means[k, a]
        bank.means[k, a] += share * offsets[a]
    for a in range(len(point)):
        row, pull = bank.covariances[k, a], share * (1 - share) * offsets[a]
        for b in range(len(point)):
            row[b] = (1 - share) * row[b] + pull * offsets[b]
    return skeleton.pending > TUNING.step_share * skeleton.count


def _ridge(count: Any, variance: Any, width: int) -> Any:
    """With few rows for so many columns, the slopes would fit noise."""
    scarcity = np.minimum(width / count, 1.0) ** 2
    return scarcity * np.maximum(variance, 0.0) + TUNING.vagueness / (count + 1)


_one_ridge = inner(_ridge)


def regularised(counts: np.ndarray, covariances: np.ndarray, floors: np.ndarray) -> np.ndarray:
    ridge = _ridge(counts[..., None], covariances.diagonal(0, -2, -1), len(floors))
    return covariances + (ridge + floors)[..., None] * np.eye(len(floors))


def publish(bank: Bank, which: slice = slice(None)) -> None:
    """Score these skeletons by their axes and eigenvalues."""
    for k in range(len(bank.skeletons))[which]:
        volume = turning.invert(bank.axes[k], bank.eigenvalues[k], bank.precisions[k])
        bank.skeletons["volume"][k] = volume


def decompose(bank: Bank, floors: np.ndarray, which: slice = slice(None)) -> None:
    """Give these skeletons exact axes."""
    covariances = regularised(bank.skeletons["count"][which], bank.covariances[which], floors)
    values, bank.axes[which] = np.linalg.eigh(covariances)
    bank.eigenvalues[which] = np.maximum(values, floors.min())
    publish(bank, which)


def settle(bank: Bank, floors: np.ndarray, lag: int = 0) -> Bank:
    """Work out all that follows from new skeletons' counts and covariances."""
    decompose(bank, floors)
    bank.least[:] = variances_given_others(bank.precisions, bank.least.shape[1], lag)
    return bank


@inner
def step(bank: Bank, floors: np.ndarray, k: int) -> bool:
    """Give skeleton k a first-order step. Returns False if it must be decomposed after all."""
    skeleton, target = bank.skeletons[k], bank.precisions[k]  # which is about to be replaced
    skeleton.pending = 0
    for a in range(len(floors)):
        for b in range(len(floors)):
            target[a, b] = bank.covariances[k, a, b]
        target[a, a] += _one_ridge(skeleton.count, target[a, a], len(floors)) + floors[a]
    if not _follow(target, bank.axes[k], bank.eigenvalues[k]):
        return False
    skeleton.volume = _invert(bank.axes[k], bank.eigenvalues[k], bank.precisions[k])
    return True


def variances_given_others(precisions: np.ndarray, d: int, lag: int) -> np.ndarray:
    """(..., d) each sensor's variance, given every column but itself and its recent mean."""
    j = np.arange(d)
    own = precisions[..., j, j]
    if lag:
        own = own - precisions[..., j, j + lag] ** 2 / precisions[..., j + lag, j + lag]
    return 1 / own
