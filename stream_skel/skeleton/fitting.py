"""Skeletons fitted to, and measured against, a set of placed readings at once."""

import numpy as np

from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.jit.lanes import LANES, load, store
from stream_skel.jit.linking import late
from stream_skel.skeleton import narrow, wide_fitting
from stream_skel.skeleton.algebra import add_outer, add_product, blend, copy, whitener
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.costs import factorise
from stream_skel.skeleton.disturbance import measure, set_reading, subtract_mean
from stream_skel.skeleton.perturbation import absorb
from stream_skel.skeleton.shrinkage import add_floor, pool, pool_family, prior_weight, shrink
from stream_skel.skeleton.slots import blank
from stream_skel.skeleton.tuning import TUNING
from stream_skel.skeleton.wide_scoring import is_wide

_LEAST_LEFT = 0.02  # of 1 - leverage, which is under 0 where a row's holes were filled
_BATCH = 32  # rows whose squares are summed at a time


@kernel
def _chains(bank: Bank, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first row of each of `count` slots, each row's next in its slot, and a batch's room."""
    first, later = np.empty(count, np.int64), np.empty(len(slots), np.int64)
    first[:] = -1
    for n in range(len(slots) - 1, -1, -1):
        if slots[n] >= 0:
            later[n], first[slots[n]] = first[slots[n]], n
    return first, later, np.zeros((_BATCH, len(bank.x)))


@inner
def _add_batch(bank: Bank, k: int, batch: np.ndarray) -> None:
    """Add the rows of `batch` to `bank.residual`, and their squares to skeleton k's covariance."""
    add_product(bank.covariances[k], min(bank.skeletons[k].traffic, 1.0), batch, batch)
    bank.skeletons[k].traffic += len(batch)
    for block in range(0, batch.shape[1], LANES):
        sums = load(bank.residual, (block,))
        for j in range(len(batch)):
            sums += load(batch, (j, block))
        store(bank.residual, (block,), sums)


@inner
def _fit_complete(
    bank: Bank, k: int, rows: np.ndarray, n: int, later: np.ndarray, batch: np.ndarray
) -> int:
    """Give skeleton k the moments of the complete ones among rows n, `later[n]` and so on to -1.

    Returns how many others there were.
    """
    skeleton, mean, size, holes = bank.skeletons[k], bank.means[k], 0, 0
    skeleton.traffic = bank.residual[:] = 0.0
    while n >= 0:
        hole = False
        for i in range(rows.shape[1]):
            batch[size, i] = rows[n, i] - mean[i]
            hole |= np.isnan(rows[n, i])
        if not (hole or size or skeleton.traffic):  # sums about a member keep their digits
            copy(rows[n], mean)
            batch[0] = 0.0
        size, holes, n = size + (not hole), holes + hole, later[n]
        if size == len(batch) or (size and n < 0):
            _add_batch(bank, k, batch[:size])
            size = 0
    if skeleton.traffic:
        share = 1.0 / skeleton.traffic
        add_outer(bank.covariances[k], share, bank.residual, -share * share)
        for i in range(rows.shape[1]):
            mean[i] += share * bank.residual[i]
        skeleton.count = min(skeleton.traffic, TUNING.memory)
    return holes


@late
def _absorb_incomplete(bank: Bank, rows: np.ndarray, slots: np.ndarray, again: bool) -> None:
    """Absorb each row that lacks a feature into its slot."""
    for n in range(len(rows)):
        k = slots[n]
        set_reading(bank, rows[n])
        if k < 0 or not bank.found.missing:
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

    When `seeding`, the pooled covariance is renewed too. A skeleton with no row stays out of the
    sieve. A narrow one gets Cholesky's factor, and no axes yet.
    """
    for k in chosen:
        blank(bank, k)
    if is_wide(bank):
        wide_fitting.fit(bank, rows, slots, chosen, seeding)
        return
    first, later, batch = _chains(bank, slots, bank.head.used)
    for turn in range(TUNING.filling_passes):
        holes, complete, fewest = 0, 0.0, np.inf
        for k in chosen:
            own = _fit_complete(bank, k, rows, first[k], later, batch)
            holes, complete = holes + own, complete + bank.skeletons[k].traffic
            fewest = min(fewest, bank.skeletons[k].traffic if own else np.inf)
        # The complete rows alone give a shape by which a few holes are filled well in one pass.
        few = holes <= TUNING.few_holes * complete and fewest > 0.0
        if holes and (turn or not few):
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
        if not holes or (few and turn):
            break


@kernel
def log_volume(bank: Bank, rows: np.ndarray, parts: np.ndarray, count: int) -> float:
    """Half the log-determinant of complete `rows`' covariance within their `count` parts."""
    bank.head.factorisations += 1
    if is_wide(bank):
        return wide_fitting.log_volume(bank, rows, parts, count)
    first, later, batch = _chains(bank, parts, count)
    within = bank.target
    blend(within, 0.0, bank.pooled, 0.0)
    for part in range(count):
        _fit_complete(bank, NONE, rows, first[part], later, batch)
        blend(within, 1.0, bank.covariances[NONE], bank.skeletons[NONE].traffic / len(rows))
    add_floor(bank, within)
    return whitener(within, bank.head.features, bank.product) / 2.0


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


@inner
def left_out(bank: Bank, n: int, m: float) -> float:
    """The distance that row n of the spare's last `fit`, a member at m, would have if left out."""
    if is_wide(bank):
        return bank.held_out[n]
    count = bank.skeletons[NONE].count  # Sherman and Morrison's formula
    grown = m * count / (count - 1.0)
    leverage = grown / (count - 1.0 + prior_weight(bank))
    return grown * count / (count - 1.0) / max(1.0 - leverage, _LEAST_LEFT)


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
