"""Chooses each feature's coordinates, which `skeleton.coordinates` describes, from a batch.

A feature is bent only where its classes come out clearly more Gaussian for it.
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.policy.sampling import thinned
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import BINS, Bank
from stream_skel.skeleton.coordinates import LEAST_VARIANCE, ROUNDING, bend

NEVER_SEEN = 1e4  # the least variance of a feature with no value yet: nothing in it is strange
# Gains, in mean deviations from the median: a line, a slight bend, and a sharp one.
_STRAIGHT, _SLIGHT, _BENT = 1e-3, 1.5, 6.0

Room = tuple[np.ndarray, np.ndarray]  # for the bent values, and for each class's sums of them


@inner
def _log_likelihood(
    values: np.ndarray, classes: np.ndarray, centre: float, gain: float, room: Room
) -> float:
    """The log-likelihood a value, if each class is Gaussian once the values are bent."""
    bents, sums = room
    for j in range(len(values)):  # a loop of its own, so that the roots are vectorised
        bents[j] = bend(values[j], centre, gain)
    sums[:], n, product, logs = 0.0, 0, 1.0, 0.0
    for j in range(len(values)):
        if not np.isnan(values[j]):
            bent, own = bents[j], np.uintp(classes[j])
            sums[own, 0] += 1.0
            sums[own, 1] += bent
            sums[own, 2] += bent * bent
            n += 1
            product *= 1.0 + abs(bent)  # the curve's slope is this to the power -3
            if product > 1e200:
                product, logs = 1.0, logs + np.log(product)
    pooled = 1e-300
    for c in range(len(sums)):
        sums[c, 2] = max(sums[c, 2] - sums[c, 1] ** 2 / max(sums[c, 0], 1.0), 1e-9 * sums[c, 2])
        pooled += sums[c, 2] / n
    fit = -3.0 * (logs + np.log(product))
    for c in range(len(sums)):
        variance = sums[c, 2] / max(sums[c, 0], 1.0) + TUNING.pooled_share * pooled
        fit -= 0.5 * sums[c, 0] * np.log(variance)
    return fit / n + np.log(gain)


@inner
def _best_curve(
    values: np.ndarray, ordered: np.ndarray, width: float, classes: np.ndarray, room: Room
) -> tuple[float, float]:
    """The centre and gain of the likeliest curve: straight, bent at the median, or at an end."""
    n, end = len(ordered), 2 * len(ordered) // TUNING.spread_parts
    centre, gain, best = ordered[n // 2], _STRAIGHT / width, -np.inf
    if not len(classes):
        return centre, gain
    for place, bending in (
        (n // 2, _STRAIGHT),
        (n // 2, _SLIGHT),
        (n // 2, _BENT),
        (end, _BENT),
        (n - 1 - end, _BENT),
    ):
        trial_centre, trial_gain = ordered[place], bending / width
        fit = _log_likelihood(values, classes, trial_centre, trial_gain, room)
        if bending == _STRAIGHT:
            fit += TUNING.bend_gain + TUNING.bend_chance / n
        if fit > best:
            best, centre, gain = fit, trial_centre, trial_gain
    return centre, gain


@inner
def _set_curve(bank: Bank, i: int, ordered: np.ndarray, trim: int, width: float) -> None:
    """Given feature i's centre and gain, set its amplitude, its bins and its least variance."""
    n, centre, gain = len(ordered), bank.centre[i], bank.gain[i]
    first, second, step = 0.0, 0.0, np.inf
    for j in range(n):
        bent = bend(min(max(ordered[j], ordered[trim]), ordered[n - 1 - trim]), centre, gain)
        first, second = first + bent, second + bent * bent
        if j and ordered[j] - ordered[j - 1] > 1e-6 * width:
            step = min(step, ordered[j] - ordered[j - 1])
    amplitude = 1.0 / np.sqrt(max(second / n - (first / n) ** 2, 1e-12))
    end = n // TUNING.spread_parts
    low = bend(ordered[end], centre, gain) * amplitude
    high = bend(ordered[n - 1 - end], centre, gain) * amplitude
    bank.amplitude[i], bank.bin_scale[i] = amplitude, (BINS - 2) / (high - low + 1e-3)
    bank.bin_start[i] = low - 1.5 / bank.bin_scale[i]
    # A sensor that reports in steps is never surer than the variance of its rounding.
    median = ordered[n // 2]
    step = (bend(median + step, centre, gain) - bend(median, centre, gain)) * amplitude
    bank.floor[i] += min(step, 1.0) ** 2 / 12.0


@inner
def _choose(
    bank: Bank, i: int, values: np.ndarray, ordered: np.ndarray, classes: np.ndarray, room: Room
) -> None:
    """Fix feature i's coordinates from its `values`, which `ordered` has sorted, NaN last."""
    n = len(ordered)
    while n and np.isnan(ordered[n - 1]):
        n -= 1
    median = ordered[n // 2] if n else 0.0
    bank.centre[i], bank.gain[i], bank.amplitude[i] = median, 0.0, 1.0
    bank.floor[i] = LEAST_VARIANCE if n else NEVER_SEEN
    bank.bin_start[i], bank.bin_scale[i] = -(BINS + 1) / 8, 4.0
    if n == 0 or ordered[n - 1] - ordered[0] <= ROUNDING * abs(median):
        return
    trim = n // TUNING.width_parts  # at each end, unless nothing else varies
    if ordered[n - 1 - trim] - ordered[trim] <= ROUNDING * abs(median):
        trim = 0
    width = 1e-200
    for j in range(n):
        width += abs(min(max(ordered[j], ordered[trim]), ordered[n - 1 - trim]) - median) / n
    bank.centre[i], bank.gain[i] = _best_curve(values, ordered[:n], width, classes, room)
    _set_curve(bank, i, ordered[:n], trim * TUNING.width_parts // TUNING.spread_parts, width)


@kernel
def _choose_each(
    bank: Bank, features: np.ndarray, columns: np.ndarray, ordered: np.ndarray, classes: np.ndarray
) -> None:
    room = np.empty(len(classes)), np.empty((len(bank.classes), 3))
    for j in range(len(features)):
        _choose(bank, features[j], columns[j], ordered[j], classes, room)


def choose_scales(
    bank: Bank, features: np.ndarray, rows: np.ndarray, owners: np.ndarray | None
) -> None:
    """Fix the coordinates of the bank's `features` from raw `rows`, which have a column for each.

    With no `owners` to judge a bend by, every feature stays straight.
    """
    sample = thinned(len(rows), TUNING.sample)
    columns = np.ascontiguousarray(rows.take(sample, 0).T)
    classes = sample[:0] if owners is None else owners[sample]
    _choose_each(bank, features, columns, np.sort(columns), classes)
    if len(sample) < len(rows):  # it may have missed the few values, or moves, of a feature
        for j in np.flatnonzero(bank.gain[features] == 0):
            column = np.ascontiguousarray(rows[None, :, j])
            _choose_each(bank, features[j : j + 1], column, np.sort(column), sample[:0])
