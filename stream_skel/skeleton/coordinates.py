"""From a sensor's units to the centred, scaled units in which skeletons live.

A feature becomes `amplitude * sign(u) * ((1 + |u|)^(1/4) - 1)`, with `u = gain * (raw - centre)`.
A small gain makes that a straight line. A larger one pulls in a long tail, and the seed batch
gets it only where its classes come out clearly more Gaussian.
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.jit.lanes import LANES, load, root, store
from stream_skel.skeleton.bank import BINS, Bank

MAX_VALUE = 1e100
LEAST_VARIANCE = 1e-5
NEVER_FROZEN = 1 << 60
_MAX_GAINED = 1e8
_STRAIGHT = 1e-3  # the gain of a straight feature, in its mean deviations from the median
_BENT = 6.0  # and that of a bent one
_FIRST_MOVE = 15.0  # u of a constant feature's first other value

Room = tuple[np.ndarray, np.ndarray]  # for the bent values, and for each class's sums of them


@inner
def place(bank: Bank, raw: np.ndarray) -> int:
    """Put `raw` in `bank.x`. Returns how many features are missing, or -1 for a refused value."""
    x, sign = bank.x, bank.residual
    missing = 0
    for i in range(bank.head.features):
        value = raw[np.uintp(bank.order[i])]
        move = value - bank.centre[i]
        if not abs(value) <= MAX_VALUE:
            if not np.isnan(value):
                return -1
            bank.absent[missing] = i
            missing += 1
            move = 0.0
        gained = abs(move) * bank.gain[i]
        if bank.gain[i] == 0.0 and abs(move) > 1e-15 * abs(value):
            gained = _FIRST_MOVE
        x[i] = min(gained, _MAX_GAINED)
        sign[i] = np.copysign(bank.amplitude[i], move)
    for block in range(0, len(x), LANES):
        at = (block,)
        store(x, at, (root(root(load(x, at) + 1.0)) - 1.0) * load(sign, at))
    for j in range(missing):
        x[bank.absent[j]] = np.nan
    return missing


@inner
def wake(bank: Bank, raw: np.ndarray) -> None:
    """Give each constant feature that moved in the reading just placed that move as its scale."""
    for i in range(bank.head.features):
        if bank.gain[i] == 0.0 and abs(bank.x[i]) > 0.0:
            bank.gain[i] = _FIRST_MOVE / max(abs(raw[bank.order[i]] - bank.centre[i]), 1e-200)


@lean
def place_rows(bank: Bank, rows: np.ndarray, out: np.ndarray) -> None:
    bank.found.current = False
    for n in range(len(rows)):
        place(bank, rows[n])
        for i in range(bank.head.features):
            out[n, i] = bank.x[i]


def raw_units(bank: Bank, placed: np.ndarray) -> np.ndarray:
    """The inverse of `place`, for (..., d) points; features stay in the bank's order."""
    d = len(bank.order)
    gained = np.expm1(4 * np.log1p(np.abs(placed) / bank.amplitude[:d]))
    gain = np.where(bank.gain[:d] > 0, bank.gain[:d], np.inf)
    return bank.centre[:d] + np.sign(placed) * gained / gain


def slope(bank: Bank, placed: np.ndarray) -> np.ndarray:
    """How fast `place` changes with each raw feature, at (..., d) placed points."""
    d = len(bank.order)
    amplitude = bank.amplitude[:d]
    return amplitude * bank.gain[:d] / 4 / (1 + np.abs(placed) / amplitude) ** 3


@inner
def _bend(value: float, centre: float, gain: float) -> float:
    """A value at amplitude 1."""
    fourth = np.sqrt(np.sqrt(1.0 + min(abs(value - centre) * gain, _MAX_GAINED)))
    return np.copysign(fourth - 1.0, value - centre)


@inner
def _fit_of(
    values: np.ndarray, classes: np.ndarray, centre: float, gain: float, room: Room
) -> float:
    """The log-likelihood a value, if each class is Gaussian once the values are bent."""
    bents, sums = room
    for j in range(len(values)):  # a loop of its own, so that the roots are vectorised
        bents[j] = _bend(values[j], centre, gain)
    for c in range(len(sums)):
        sums[c, 0] = sums[c, 1] = sums[c, 2] = 0.0
    n, product, log_slope = 0, 1.0, 0.0
    for j in range(len(values)):
        if not np.isnan(values[j]):
            bent, own = bents[j], np.uintp(classes[j])
            sums[own, 0] += 1.0
            sums[own, 1] += bent
            sums[own, 2] += bent * bent
            n += 1
            product *= 1.0 + abs(bent)
            if product > 1e200:
                product, log_slope = 1.0, log_slope - 3.0 * np.log(product)
    pooled = 1e-300
    for c in range(len(sums)):
        sums[c, 2] = max(sums[c, 2] - sums[c, 1] ** 2 / max(sums[c, 0], 1.0), 1e-9 * sums[c, 2])
        pooled += sums[c, 2] / n
    fit = log_slope - 3.0 * np.log(product)
    for c in range(len(sums)):
        fit -= 0.5 * sums[c, 0] * np.log(sums[c, 2] / max(sums[c, 0], 1.0) + 0.1 * pooled)
    return fit / n + np.log(gain)


@inner
def _spread(ordered: np.ndarray, centre: float, gain: float, cut: int) -> float:
    """The standard deviation of bent values, with `cut` at each end pulled in to the next."""
    n, first, second = len(ordered), 0.0, 0.0
    low, high = ordered[cut], ordered[n - 1 - cut]
    for j in range(n):
        bent = _bend(min(max(ordered[j], low), high), centre, gain)
        first += bent
        second += bent * bent
    return np.sqrt(max(second / n - (first / n) ** 2, 0.0))


@inner
def _choose(
    bank: Bank,
    i: int,
    values: np.ndarray,
    ordered: np.ndarray,
    classes: np.ndarray,
    room: Room,
) -> None:
    """Fix feature i's coordinates from its seed `values`, which `ordered` has sorted, NaN last."""
    n = len(ordered)
    while n and np.isnan(ordered[n - 1]):
        n -= 1
    ordered = ordered[:n]
    median = ordered[n // 2] if n else 0.0
    bank.centre[i], bank.gain[i], bank.amplitude[i], bank.floor[i] = (
        median,
        0.0,
        1.0,
        LEAST_VARIANCE,
    )
    bank.bin_start[i], bank.bin_scale[i] = -(BINS + 1) / 8, 4.0
    if n == 0:  # never seen, so nothing about it can be strange
        bank.floor[i] = 1e4
    if n == 0 or ordered[n - 1] - ordered[0] <= 1e-15 * abs(median):
        return
    cut = n // 20
    if ordered[n - 1 - cut] - ordered[cut] <= 1e-15 * abs(median):
        cut = 0
    width, low, high = 0.0, ordered[cut], ordered[n - 1 - cut]
    for j in range(n):
        width += abs(min(max(ordered[j], low), high) - median)
    width = width / n + 1e-200
    centre, gain = median, _STRAIGHT / width
    best = _fit_of(values, classes, centre, gain, room) if len(classes) else 0.0
    best += 0.02 + 4.0 / n  # what a bend must gain, in nats a value
    for option in range(4 if len(classes) else 0):
        trial_centre = ordered[(n // 2, n // 2, n // 50, n - 1 - n // 50)[option]]
        trial_gain = (_BENT / 4 if option == 0 else _BENT) / width
        fit = _fit_of(values, classes, trial_centre, trial_gain, room)
        if fit > best:
            best, centre, gain = fit, trial_centre, trial_gain
    bank.centre[i], bank.gain[i] = centre, gain
    bank.amplitude[i] = 1.0 / max(_spread(ordered, centre, gain, cut // 5), 1e-6)
    low, high = (
        _bend(ordered[n // 100], centre, gain),
        _bend(ordered[n - 1 - n // 100], centre, gain),
    )
    bank.bin_scale[i] = (BINS - 2) / ((high - low) * bank.amplitude[i] + 1e-3)
    bank.bin_start[i] = low * bank.amplitude[i] - 1.5 / bank.bin_scale[i]
    # A sensor that reports in steps is never surer than the variance of its rounding.
    step = np.inf
    for j in range(1, n):
        gap = ordered[j] - ordered[j - 1]
        if gap > 1e-6 * width:
            step = min(step, gap)
    step = _bend(median + step, centre, gain) - _bend(median, centre, gain)
    bank.floor[i] += min(step * bank.amplitude[i], 1.0) ** 2 / 12.0


@kernel
def choose(bank: Bank, columns: np.ndarray, ordered: np.ndarray, classes: np.ndarray) -> None:
    """Fix the coordinates from a seed's (d, n) `columns`, the same sorted, and its classes."""
    room = np.empty(len(classes)), np.empty((len(bank.classes), 3))
    for i in range(len(columns)):
        _choose(bank, i, columns[i], ordered[i], classes, room)


@lean
def wake_rows(bank: Bank, rows: np.ndarray) -> None:
    """`wake` for raw rows that will be fitted and not observed."""
    bank.found.current = False
    for row in rows:
        place(bank, row)
        wake(bank, row)


@kernel
def note_stillness(bank: Bank, rows: np.ndarray) -> None:
    """Note how long each feature stood still in placed rows. Some are still by nature."""
    for i in range(rows.shape[1]):
        run = longest = ties = 0
        for n in range(1, len(rows)):
            same = rows[n, i] == rows[n - 1, i]
            run, ties = (run + 1) * same, ties + same
            longest = max(longest, run)
        bank.stillest[i] = longest if 2 * ties < len(rows) else NEVER_FROZEN
