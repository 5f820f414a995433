"""Skeletons fitted to, and measured against, a set of placed readings at once."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.interpreting import interpreted
from stream_skel.skeleton import narrow, narrow_fitting, wide_fitting
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.disturbance import measure, set_reading
from stream_skel.skeleton.shrinkage import prior_weight
from stream_skel.skeleton.wide_scoring import is_wide

_LEAST_LEFT = 0.02  # of 1 - leverage, which is under 0 where a row's holes were filled


@interpreted
def fit(bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool) -> None:
    """Fit the `chosen` skeletons anew, each to the rows that name it in `slots` (negative: none).

    When `seeding`, the pooled covariance is renewed too. A skeleton with no row stays out of the
    sieve.
    """
    (wide_fitting.fit if bank.wide else narrow_fitting.fit)(bank, rows, slots, chosen, seeding)


def fit_all(
    bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, *, seeding: bool = True
) -> None:
    """`fit`, and find the axes now if the disturbance is their turn. Else they await a step."""
    fit(bank, rows, slots, chosen, seeding)
    if bank.head["rotation"] and not bank.wide:
        for k in chosen:
            narrow.decompose(bank, k)


def fit_one(bank: Bank, k: int, rows: np.ndarray) -> None:
    """Fit skeleton k anew to all of `rows`."""
    fit_all(bank, np.ascontiguousarray(rows), np.full(len(rows), k), np.array([k]), seeding=False)


def fit_spare_for_query(bank: Bank, rows: np.ndarray) -> None:
    """Fit the spare skeleton to answer a question, which must change nothing, not even a count."""
    head = bank.arrays["head"].copy()
    fit_one(bank, NONE, rows)
    bank.arrays["head"][()] = head


@inner
def left_out(bank: Bank, n: int, m: float) -> float:
    """The distance that row n of the spare's last `fit`, a member at m, would have if left out."""
    if is_wide(bank):
        return bank.held_out[n]
    count = bank.skeletons[NONE].count  # Sherman and Morrison's formula
    grown = m * count / (count - 1.0)
    leverage = grown / (count - 1.0 + prior_weight(bank))
    return grown * count / (count - 1.0) / max(1.0 - leverage, _LEAST_LEFT)


def log_volume(bank: Bank, rows: np.ndarray, parts: np.ndarray, count: int) -> float:
    """Half the log-determinant of complete `rows`' covariance within their `count` parts."""
    volume = wide_fitting.log_volume if bank.wide else narrow_fitting.log_volume
    return volume(bank, rows, parts, count)


@lean
def _measure_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(rows)):
        set_reading(bank, rows[n])
        out[0, n], out[1, n] = measure(bank, k)


def measured(bank: Bank, k: int, rows: np.ndarray) -> np.ndarray:
    """(2, n): each placed row's distance from skeleton k, and its reach."""
    out = np.empty((2, len(rows)))
    _measure_rows(bank, k, np.require(rows, np.float64, ["C", "W"]), out)
    return out
