"""Skeletons fitted to, and measured against, a set of placed readings at once."""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import blend
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.correction import correct, weigh
from stream_skel.skeleton.disturbance import measure, subtract_mean
from stream_skel.skeleton.perturbation import (
    absorb,
    decompose,
    pool,
    price,
    prior_weight,
    sketch,
    step,
)
from stream_skel.skeleton.search import best_of, best_place, search, take
from stream_skel.skeleton.slots import clear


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
            seen = skeleton.count = skeleton.traffic
            absorb(bank, k, 1.0, 1.0 / (seen + 1.0))
            skeleton.traffic = seen + 1.0
    return holes


@kernel
def fit(
    bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool, axes: bool
) -> None:
    """Fit the `chosen` skeletons anew, each to the rows that name it in `slots` (-1 for none).

    Missing features are filled by expectation-maximisation. When `seeding`, the pooled covariance
    is renewed too. Without `axes` the skeletons can only be scored. One with no row is left out
    of the sieve.
    """
    for k in chosen:
        clear(bank, k, bank.skeletons[k].owner, bank.skeletons[k].family)
    young = NONE
    for turn in range(6):
        for k in chosen:
            bank.skeletons[k].traffic = 0.0
        last = not _accumulate(bank, rows, slots, turn > 0) or turn == 5
        if seeding:
            pool(bank)
        for k in chosen:
            skeleton = bank.skeletons[k]
            if skeleton.count == 0.0:
                owner, skeleton.owner = skeleton.owner, NONE
                price(bank, k)
                skeleton.owner = owner
            elif (
                axes
                and last
                and young != NONE
                and skeleton.count < bank.tune[113] * prior_weight(bank)
            ):
                blend(bank.axes[k], 0.0, bank.axes[young], 1.0)  # both are mostly the prior
                step(bank, k)
            elif axes and last:
                decompose(bank, k)
                young = k if skeleton.count < bank.tune[113] * prior_weight(bank) else young
            else:
                sketch(bank, k)
        if last:
            break


@kernel
def judge_rows(
    bank: Bank, rows: np.ndarray, owners: np.ndarray, chosen: np.ndarray, out: np.ndarray
) -> None:
    """Record in `out[n]`, for each chosen row n, how it sits with its best skeleton."""
    for n in chosen:
        take(bank, rows[n])
        search(bank)
        found, kept = bank.found, out[n]
        best = best_place(bank)
        if best >= 0:
            entry = bank.shortlist[best]
            kept.skeleton, kept.reach, kept.novelty = entry.skeleton, entry.reach, found.novelty
            kept.distance = min(entry.distance, found.distance)
            if bank.tune[115] and best_of(bank, owners[n]) >= 0:
                correct(bank, weigh(bank), owners[n])


@kernel
def _measure_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Each row's distance from skeleton k in `out[0]`, and its reach in `out[1]`."""
    for n in range(len(rows)):
        take(bank, rows[n])
        out[0, n], out[1, n] = measure(bank, k)


def fit_one(bank: Bank, k: int, rows: np.ndarray, *, axes: bool) -> None:
    fit(bank, rows, np.full(len(rows), k), np.array([k]), False, axes)


def measured(bank: Bank, k: int, rows: np.ndarray) -> np.ndarray:
    """(2, n): each placed row's distance from skeleton k, and its reach."""
    out = np.empty((2, len(rows)))
    _measure_rows(bank, k, np.require(rows, np.float64, "CW"), out)
    return out
