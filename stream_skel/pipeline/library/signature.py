"""A fault's signature: how each sensor departs from its source's normal, free of units.

Signatures are compared by their cosine, so a fault keeps its name at another size.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.pipeline.library.tuning import TUNING

Changes = tuple[float, float, float, float]
"""One sensor's change of level, of departure, of that departure's size, and of noise."""
Signature = dict[str, Changes]
"""The sensors that changed, most first."""

_CHANGES = 4
SUMMARY = (2, 4)
"""The shape of one sensor's `summarise`."""
_LEVEL, _RESIDUAL, _DEPARTURE, _SIZE = range(4)


class Sample(NamedTuple):
    """(k, d) each: k readings of d sensors as their normal judged them, NaN where absent."""

    actual: np.ndarray
    expected: np.ndarray
    departure: np.ndarray


def _or_zero(values: np.ndarray) -> np.ndarray:
    """Several times as quick as `np.nan_to_num` on arrays so small."""
    return np.where(np.isfinite(values), values, 0.0)


def _moments(values: np.ndarray) -> np.ndarray:
    """The means and the standard deviations down the first axis; NaN where there is no value."""
    seen = np.isfinite(values)
    counts, values = seen.sum(0), np.where(seen, values, 0.0)
    means = values.sum(0) / counts
    return np.array([means, np.sqrt(np.square((values - means) * seen).sum(0) / counts)])


def swings_of(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(_moments(values)[1])


def summarise(sample: Sample) -> np.ndarray:
    """(2, 4, d) the means and the standard deviations of level, residual, departure and size."""
    actual, expected, departure = sample
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.concatenate([actual, actual - expected, departure, np.abs(departure)], axis=1)
        return _moments(values).reshape(*SUMMARY, actual.shape[1])


def signature(
    during: Sample, before: np.ndarray, usual: np.ndarray, sensors: Sequence[str]
) -> Signature:
    """`before` summarises the readings before the fault. `usual` (2, d) has each sensor's noise,
    and how far it swung in its seed.

    A change counts against the sensor's swings, so that one that wanders or cycles says little.
    """
    (means, swings), (earlier, earlier_swings) = summarise(during), _or_zero(before)
    spread, seed_swing = usual
    with np.errstate(invalid="ignore", divide="ignore"):
        scales = np.hypot(spread, earlier_swings)
        swing = np.hypot(earlier_swings[_LEVEL], _or_zero(seed_swing)) / math.sqrt(2)
        # With no earlier readings, as of a new source, the expected value stands in for them.
        level = np.where(np.isnan(before[0, _LEVEL]), means[_RESIDUAL], (means - earlier)[_LEVEL])
        noise = np.maximum(swings - np.fmax(earlier_swings, spread), 0)[_RESIDUAL]
        # What was out before belongs to another alert.
        departure = means[_DEPARTURE] - np.where(earlier[_SIZE] > 1, earlier[_DEPARTURE], 0)
        # The departure of a sensor that is only noisier is positive, though it has not risen.
        departure[(departure > 0) & (swings[_RESIDUAL] > 2 * np.abs(means[_RESIDUAL]))] = 0
        changes = [
            level / np.hypot(spread, swing),
            TUNING.limit * departure,
            TUNING.limit * np.maximum(means - earlier, 0)[_SIZE],
            TUNING.noise * noise / scales[_RESIDUAL],
        ]
    return _squashed(np.array(changes), sensors)


def of_shifts(shifts: np.ndarray, sensors: Sequence[str]) -> Signature:
    """That of a fault which only moves each sensor by so many of its usual noises."""
    return _squashed(np.array([shifts, shifts, np.abs(shifts), np.zeros(len(sensors))]), sensors)


def enlarged(small: Signature) -> Signature:
    """How a shift that stayed inside its limits will look when it is large enough to page."""
    levels = np.array([level for level, *_ in small.values()])
    largest = np.abs(levels).max(initial=0)
    return of_shifts(TUNING.paging_shift * levels / largest, list(small)) if largest else small


def _squashed(changes: np.ndarray, sensors: Sequence[str]) -> Signature:
    """A logarithm keeps the worst sensor from drowning those that tell two faults apart."""
    changes = _or_zero(changes)
    changes = (np.sign(changes) * np.log1p(np.maximum(np.abs(changes) - TUNING.chance, 0))).round(3)
    sizes = (changes**2).sum(0)
    worst = np.argsort(-sizes, kind="stable")[: TUNING.sensors]
    worst = worst[sizes[worst] > 0].tolist()
    return {
        sensors[j]: tuple(each) for j, each in zip(worst, changes.T[worst].tolist(), strict=True)
    }


def size(signature: Signature) -> float:
    return math.hypot(*(change for changes in signature.values() for change in changes))


def leading(signatures: Sequence[Signature], share: float) -> list[str]:
    """The sensors that changed by at least this share of the most, in any of the signatures."""
    sizes = [{name: math.hypot(*each[name]) for name in each} for each in signatures]
    return sorted({name for s in sizes for name in s if s[name] >= share * max(s.values())})


def directions(signatures: Sequence[Signature], sensors: Sequence[str]) -> np.ndarray:
    """(k, 4 d) unit vectors, whose products are cosines. Other sensors are left out."""
    places = {name: j for j, name in enumerate(sensors)}
    vectors = np.zeros((len(signatures), len(sensors), _CHANGES))
    for vector, each in zip(vectors, signatures, strict=True):
        for name in each.keys() & places.keys():
            vector[places[name]] = each[name]
    flat = vectors.reshape(len(signatures), _CHANGES * len(sensors))
    lengths = np.linalg.norm(flat, axis=1, keepdims=True)
    return flat / np.where(lengths > 0, lengths, 1)


def leeway(vectors: np.ndarray) -> np.ndarray:
    """How far each direction's cosines may fall short: many sensors seldom agree by chance."""
    shares = (vectors.reshape(len(vectors), -1, _CHANGES) ** 2).sum(2)
    sensors = 1 / np.maximum((shares**2).sum(1), 1e-9)  # those that take part, in effect
    return np.where(
        shares.any(1), np.minimum(TUNING.leeway * np.log(sensors), TUNING.most_leeway), 0
    )


def nearness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(k, m) between two sets of directions. From `TUNING.alike` on, two are one fault."""
    return np.asarray(some @ others.T + np.minimum.outer(leeway(some), leeway(others)))


def alike(some: Sequence[Signature], others: Sequence[Signature]) -> bool:
    """Whether two alerts look like one fault."""
    sensors = sorted({name for each in (*some, *others) for name in each})
    if not (sensors and some and others):
        return False
    return bool(
        nearness(directions(some, sensors), directions(others, sensors)).max() >= TUNING.alike
    )


def in_words(changes: Changes) -> str:
    level, departure, _, noise = changes
    return "noisier" if noise > abs(level) else "higher" if (level or departure) > 0 else "lower"
