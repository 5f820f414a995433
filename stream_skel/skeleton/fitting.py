"""Skeletons fitted to, and measured against, a set of placed readings at once."""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import blend
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.correction import correct, weigh
from stream_skel.skeleton.disturbance import measure, subtract_mean
from stream_skel.skeleton.memory import note
from stream_skel.skeleton.perturbation import absorb, decompose, pool, prior_weight, sketch, step
from stream_skel.skeleton.search import best_of, best_place, search, take
from stream_skel.skeleton.slots import clear

_PASSES = 6  # of expectation-maximisation, where features are missing


@inner
def _accumulate(bank: Bank, rows: np.ndarray, slots: np.ndarray, again: bool) -> bool:
    """Absorb each row into its slot. Returns whether a feature was missing anywhere."""
    holes = False
    for n in range(len(rows)):
        k = slots[n]
        if k >= 0:
            take(bank, rows[n])
            holes |= bank.found.missing > 0
            if again:
                measure(bank, k)
            else:  # with no shape to go by yet, a missing feature is taken to be at the mean
                subtract_mean(bank, k)
                for a in range(bank.found.missing):
                    bank.residual[bank.absent[a]] = 0.0
                bank.found.missing = 0
            skeleton = bank.skeletons[k]
            skeleton.count = skeleton.traffic  # past the cap on N, every row still counts alike
            skeleton.traffic += 1.0
            absorb(bank, k, 1.0, 1.0 / skeleton.traffic)
    return holes


@kernel
def fit(bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool) -> None:
    """Fit the `chosen` skeletons anew, each to the rows that name it in `slots` (negative: none).

    When `seeding`, the pooled covariance is renewed too. Until `find_axes`, the skeletons can only
    be scored. One with no row stays out of the sieve.
    """
    for k in chosen:
        clear(bank, k, bank.skeletons[k].owner, bank.skeletons[k].family)
    for turn in range(_PASSES):
        for k in chosen:
            bank.skeletons[k].traffic = 0.0
        holes = _accumulate(bank, rows, slots, turn > 0)
        if seeding:
            pool(bank)
        for k in chosen:
            if bank.skeletons[k].count > 0.0:
                sketch(bank, k)
        if not holes:
            break


@kernel
def find_axes(bank: Bank, chosen: np.ndarray) -> None:
    """Give fitted skeletons their axes. Those that are mostly prior are a step from each other."""
    young = NONE
    for k in chosen:
        count = bank.skeletons[k].count
        if young != NONE and 0.0 < count < prior_weight(bank):
            blend(bank.axes[k], 0.0, bank.axes[young], 1.0)
            step(bank, k)
        elif count > 0.0:
            decompose(bank, k)
            young = k if count < prior_weight(bank) else young


@kernel
def hold_out(
    bank: Bank, rows: np.ndarray, owners: np.ndarray, chosen: np.ndarray, out: np.ndarray
) -> None:
    """Note in `out[n]` how each chosen row sits with the skeletons, and train the correction."""
    for n in chosen:
        take(bank, rows[n])
        search(bank)
        if bank.found.known >= 0:
            note(bank, out[n], best_place(bank))
            if best_of(bank, owners[n]) >= 0:
                correct(bank, weigh(bank), owners[n])


@kernel
def _measure_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(rows)):
        take(bank, rows[n])
        out[0, n], out[1, n] = measure(bank, k)


def fit_one(bank: Bank, k: int, rows: np.ndarray) -> None:
    """Fit skeleton k anew to all of `rows`, axes included."""
    fit(bank, np.ascontiguousarray(rows), np.full(len(rows), k), np.array([k]), False)
    decompose(bank, k)


def measured(bank: Bank, k: int, rows: np.ndarray) -> np.ndarray:
    """(2, n): each placed row's distance from skeleton k, and its reach."""
    out = np.empty((2, len(rows)))
    _measure_rows(bank, k, np.require(rows, np.float64, ["C", "W"]), out)
    return out
