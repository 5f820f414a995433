"""A fault's signature: how each sensor departs from its source's normal, free of units.

Signatures are compared mainly by their cosine, so a fault keeps its name at another size.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.pipeline.library.tuning import TUNING

Changes = tuple[float, float, float, float]
"""One sensor's change of level, its offset from what is expected, how far out it is whichever the
side, and its rise in noise."""
Signature = dict[str, Changes]
"""The sensors that changed, most first."""

_WEIGHTS = np.array(TUNING.weights)
_TINY = 1e-9  # stands in for the length of a signature in which nothing changed
SUMMARY = (2, 3)
"""The shape of one sensor's `summarise`."""
_LEVEL, _ERROR, _SIZE = range(3)


class Sample(NamedTuple):
    """(k, d) each: k readings of d sensors as their normal judged them, NaN where absent."""

    actual: np.ndarray
    expected: np.ndarray
    departure: np.ndarray


def _or_zero(values: np.ndarray) -> np.ndarray:
    """Several times as quick as `np.nan_to_num` on arrays so small."""
    return np.where(np.isfinite(values), values, 0.0)


def moments(values: np.ndarray) -> np.ndarray:
    """The means and the standard deviations down the first axis; NaN where there is no value."""
    seen = np.isfinite(values)
    counts, values = seen.sum(0), np.where(seen, values, 0.0)
    with np.errstate(invalid="ignore", over="ignore"):
        means = values.sum(0) / counts
        return np.array([means, np.sqrt(np.square((values - means) * seen).sum(0) / counts)])


def _to_and_fro(values: np.ndarray) -> np.ndarray:
    """(d,) The mean move over a stride, less the part of it that leads one way.

    So a slow hunting counts as a quick jitter does, while a shift or a ramp is no noise.
    """
    is_absent = np.isnan(values)
    without_gaps = np.take_along_axis(values, is_absent.argsort(0, kind="stable"), 0)
    strides = np.maximum((~is_absent).sum(0) // TUNING.strides, 1)
    padded = np.concatenate([without_gaps, np.full_like(values, np.nan)])
    moves = np.take_along_axis(padded, np.arange(len(values))[:, None] + strides, 0) - without_gaps
    return np.asarray(moments(np.abs(moves))[0] - np.abs(moments(moves)[0]))


def summarise(sample: Sample) -> np.ndarray:
    """(2, 3, d) the means and the swings of level, error and size of departure."""
    actual, expected, departure = sample
    with np.errstate(invalid="ignore"):  # a wild value is recorded as infinite
        errors = actual - expected
    errors[np.isinf(errors)] = np.nan
    summary = moments(np.stack([actual, errors, np.abs(departure)], axis=1))
    summary[1, _ERROR] = _to_and_fro(errors)
    return summary


def signature(
    during: Sample, before: np.ndarray, usual: np.ndarray, sensors: Sequence[str]
) -> Signature:
    """`before` summarises the readings before the fault. `usual` (2, d) has each sensor's noise,
    and how far it swung in its seed.

    Errors count in the sensor's usual noise. Its skeleton's deviation would not do: that widens
    when other sensors are far out, and so bends a fault's shape as the fault grows.
    """
    (means, swings), (earlier, earlier_swings) = summarise(during), _or_zero(before)
    spread, seed_swing = usual
    was_out = earlier[_SIZE] > 1  # and so that much belongs to another alert
    # With no earlier readings, as of a new source, the expected value stands in for them.
    level = np.where(np.isnan(before[0, _LEVEL]), means[_ERROR], (means - earlier)[_LEVEL])
    # It counts against the sensor's swings, so that one that wanders or cycles says little.
    swing = np.hypot(earlier_swings[_LEVEL], _or_zero(seed_swing)) / math.sqrt(2)
    # What is expected of a bystander follows the faulty sensors, or was off before the fault. So
    # one that is inside its limits has only a new offset, and no more than it has itself moved.
    own_offset = np.clip((means - earlier)[_ERROR], -abs(level), abs(level))
    offset = np.where(means[_SIZE] >= 1, (means - was_out * earlier)[_ERROR], own_offset)
    noise = np.maximum(swings - np.maximum(was_out * earlier_swings, spread), 0)[_ERROR]
    with np.errstate(invalid="ignore", divide="ignore"):
        changes = [
            level / np.hypot(spread, swing),
            offset / spread,
            TUNING.limit * np.maximum(means - earlier, 0)[_SIZE],
            TUNING.noise * noise / spread,
        ]
    return _squashed(np.array(changes), sensors)


def of_shifts(shifts: np.ndarray, sensors: Sequence[str]) -> Signature:
    """That of a fault which only moves each sensor by so many of its usual noises."""
    return _squashed(np.array([shifts, shifts, np.abs(shifts), np.zeros(len(sensors))]), sensors)


def of_words(words: Mapping[str, str | None]) -> Signature:
    """That of a fault in text features alone. It is like only one with just these values."""
    feature = " ".join(f"{name}={words[name] or ''}" for name in sorted(words))
    return of_shifts(np.array([TUNING.paging_shift]), [feature])


def is_of_words(feature: str) -> bool:
    return "=" in feature


def enlarged(small: Signature) -> Signature:
    """How a shift that stayed inside its limits will look when it is large enough to page."""
    levels = np.array([level for level, *_ in small.values()])
    largest = np.abs(levels).max(initial=0)
    return of_shifts(TUNING.paging_shift * levels / largest, list(small)) if largest else small


def _squashed(changes: np.ndarray, sensors: Sequence[str]) -> Signature:
    """A logarithm keeps the worst sensor from drowning those that tell two faults apart."""
    changes = _or_zero(changes)
    changes = (np.sign(changes) * np.log1p(np.maximum(np.abs(changes) - TUNING.chance, 0))).round(3)
    sizes = _WEIGHTS**2 @ changes**2
    worst = np.argsort(-sizes, kind="stable")[: TUNING.sensors]
    worst = worst[sizes[worst] > 0].tolist()
    return {
        sensors[j]: tuple(each) for j, each in zip(worst, changes.T[worst].tolist(), strict=True)
    }


def leading(signatures: Sequence[Signature], share: float) -> list[str]:
    """The sensors that changed by at least this share of the most, in any of the signatures.

    Offsets do not count, since a sensor that wanders may have had its own long before.
    """
    sizes = [
        {name: math.hypot(level, out, noise) for name, (level, _, out, noise) in each.items()}
        for each in signatures
    ]
    return sorted({name for s in sizes for name in s if s[name] > share * max(s.values())})


class Vectors(NamedTuple):
    """k signatures over the same d sensors, ready to be compared."""

    directions: np.ndarray
    """(k, 4 d) unit vectors, whose products are cosines."""
    log_lengths: np.ndarray
    leeway: np.ndarray
    """How far each one's cosines may fall short: many sensors seldom agree by chance."""

    @classmethod
    def of(cls, signatures: Sequence[Signature], sensors: Sequence[str]) -> "Vectors":
        """Other sensors are left out."""
        places = {name: j for j, name in enumerate(sensors)}
        vectors = np.zeros((len(signatures), len(sensors), len(_WEIGHTS)))
        for vector, each in zip(vectors, signatures, strict=True):
            for name in each.keys() & places.keys():
                vector[places[name]] = each[name]
        vectors *= _WEIGHTS
        lengths = np.maximum(np.linalg.norm(vectors, axis=(1, 2)), _TINY)
        vectors /= lengths[:, None, None]
        shares = (vectors**2).sum(2)
        taking_part = 1 / np.maximum((shares**2).sum(1), _TINY)  # so many sensors, in effect
        leeway = np.minimum(TUNING.leeway * np.log(taking_part), TUNING.most_leeway)
        directions = vectors.reshape(len(signatures), len(sensors) * len(_WEIGHTS))
        return cls(directions, np.log(lengths), leeway)

    def nearness(self, others: "Vectors") -> np.ndarray:
        """(k, m) From `TUNING.alike` on, two are one fault."""
        unequal = np.abs(np.subtract.outer(self.log_lengths, others.log_lengths))
        leeway = np.minimum.outer(self.leeway, others.leeway) - TUNING.unequal * unequal
        return np.asarray(self.directions @ others.directions.T + leeway)


def nearness(some: Sequence[Signature], others: Sequence[Signature]) -> np.ndarray:
    """Of each to each, over all the sensors that they have."""
    sensors = sorted({name for each in (*some, *others) for name in each})
    return Vectors.of(some, sensors).nearness(Vectors.of(others, sensors))


def alike(some: Sequence[Signature], others: Sequence[Signature]) -> bool:
    """Whether two alerts look like one fault."""
    return bool((nearness(some, others) >= TUNING.alike).any())


def in_words(changes: Changes) -> str:
    level, offset, _, noise = changes
    shift = max(level, offset, key=abs)
    return "noisier" if noise > abs(shift) else "higher" if shift > 0 else "lower"
