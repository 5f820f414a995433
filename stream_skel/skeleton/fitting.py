"""Skeletons fitted to, and measured against, a set of placed readings at once."""

import numpy as np

from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.disturbance import measure, subtract_mean
from stream_skel.skeleton.moments import chains, fit_complete
from stream_skel.skeleton.perturbation import (
    absorb,
    decompose,
    pool,
    pool_family,
    shrink,
)
from stream_skel.skeleton.pricing import factorise
from stream_skel.skeleton.search import set_reading
from stream_skel.skeleton.slots import clear

_PASSES = 6  # of expectation-maximisation, where features are missing


@inner
def _absorb_incomplete(bank: Bank, rows: np.ndarray, slots: np.ndarray, again: bool) -> None:
    """Absorb each row that lacks a feature into its slot."""
    for n in range(len(rows)):
        k = slots[n]
        if k < 0:
            continue
        set_reading(bank, rows[n])
        if not bank.found.missing:
            continue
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


@kernel
def fit(bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool) -> None:
    """Fit the `chosen` skeletons anew, each to the rows that name it in `slots` (negative: none).

    When `seeding`, the pooled covariance is renewed too. The skeletons get no axes yet, and one
    with no row stays out of the sieve.
    """
    first, later, batch = chains(bank, slots, bank.head.used)
    for k in chosen:
        clear(bank, k, bank.skeletons[k].owner, bank.skeletons[k].family)
    for turn in range(_PASSES):
        holes = False
        for k in chosen:
            holes |= fit_complete(bank, k, rows, first[k], later, batch)
        if holes:
            _absorb_incomplete(bank, rows, slots, turn > 0)
        if seeding:
            pool(bank)
        family, freedom = -1, 0.0
        for k in chosen:
            if bank.skeletons[k].family != family:
                family = bank.skeletons[k].family
                freedom = pool_family(bank, family)
            if bank.skeletons[k].count > 0.0:
                shrink(bank, k, freedom)
                factorise(bank, k)
        if not holes:
            break


@lean
def _measure_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(rows)):
        set_reading(bank, rows[n])
        out[0, n], out[1, n] = measure(bank, k)


def fit_all(
    bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, *, seeding: bool = True
) -> None:
    """`fit`, and find the axes now if the disturbance is their turn. Else they await a step."""
    fit(bank, rows, slots, chosen, seeding)
    if bank.head["rotation"]:
        for k in chosen:
            decompose(bank, k)


def fit_one(bank: Bank, k: int, rows: np.ndarray) -> None:
    """Fit skeleton k anew to all of `rows`."""
    fit_all(bank, np.ascontiguousarray(rows), np.full(len(rows), k), np.array([k]), seeding=False)


def measured(bank: Bank, k: int, rows: np.ndarray) -> np.ndarray:
    """(2, n): each placed row's distance from skeleton k, and its reach."""
    out = np.empty((2, len(rows)))
    _measure_rows(bank, k, np.require(rows, np.float64, ["C", "W"]), out)
    return out
