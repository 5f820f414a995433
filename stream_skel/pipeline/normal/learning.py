"""How a healthy skeleton learns: its moments take a reading at once, and its axes follow in steps.

It never forgets, so the longer a slow fault takes, the less of each reading it can absorb.
Equation numbers are those of State, Cocianu, Vlamos and Stefanescu (2006).
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.normal.layout import Bank, Work
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.skeleton import factors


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


def regularised(counts: np.ndarray, covariances: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """With few rows for so many columns, the slopes would fit noise."""
    width, counts = len(floors), counts[..., None]
    variances = np.maximum(covariances.diagonal(0, -2, -1), 0)
    ridge = np.minimum(width / counts, 1) ** 2 * variances + TUNING.vagueness / (counts + 1)
    return covariances + (ridge + floors)[..., None] * np.eye(width)


def publish(bank: Bank, which: slice = slice(None)) -> None:
    """Score these skeletons by their axes and eigenvalues."""
    axes, values = bank.axes[which], bank.eigenvalues[which]
    for place, k in enumerate(range(len(bank.skeletons))[which]):
        bank.precisions[k] = axes[place] / values[place] @ axes[place].T
    bank.skeletons["volume"][which] = np.log(values).sum(1)


def decompose(bank: Bank, floors: np.ndarray, which: slice = slice(None)) -> None:
    """Give these skeletons exact axes."""
    covariances = regularised(bank.skeletons["count"][which], bank.covariances[which], floors)
    values, bank.axes[which] = np.linalg.eigh(covariances)
    bank.eigenvalues[which] = np.maximum(values, floors.min())
    publish(bank, which)


def step(bank: Bank, floors: np.ndarray, k: int) -> bool:
    """Turn skeleton k's axes by (17), and take its eigenvalues from (16).

    Returns False if that left too large an error, so that they were solved exactly.
    """
    target = regularised(bank.skeletons["count"][k], bank.covariances[k], floors)
    bank.skeletons["pending"][k], axes = 0, bank.axes[k]
    axes = np.linalg.qr(axes @ factors.turn(axes.T @ target @ axes).T)[0]
    moment = axes.T @ target @ axes
    if not factors.is_nearly_diagonal(moment):
        decompose(bank, floors, slice(k, k + 1))
        return False
    bank.axes[k], bank.eigenvalues[k] = axes, moment.diagonal()
    publish(bank, slice(k, k + 1))
    return True


def variances_given_others(precisions: np.ndarray, d: int, lag: int) -> np.ndarray:
    """(..., d) each sensor's variance, given every column but itself and its recent mean."""
    j = np.arange(d)
    own = precisions[..., j, j]
    if lag:
        own = own - precisions[..., j, j + lag] ** 2 / precisions[..., j + lag, j + lag]
    return 1 / own
