"""Which sensors wander by nature, and their readings as the classifier gets them.

A temperature soon leaves its seed's range. Left in, that would fill CR and propose a class for each
season. So the classifier gets such a sensor's distance from its own recent level.
"""

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.expectation import statistics
from stream_skel.pipeline.expectation.channels import median
from stream_skel.pipeline.expectation.tuning import TUNING

FOLLOWER = saved.record(
    gain="how fast `level` follows the sensor; 0 if it does not wander",
    damping="the share of the last feature that stays in the next; 0 unless a model came smoothed",
    jump="the least move that passes unsmoothed",
    offset="added to the feature, to keep it where the classifier learnt it",
    level="the sensor's recent level, NaN at first",
    last="its last two values",
    before="",
    smoothed="",
    held="1 while `level` is held still",
)
_LARGEST = 1e100  # the classifier's limit, which the difference of two values could pass
_CYCLES = 3  # a seed with no more turns of a cycle than this is too short for it
_PURE = 0.75  # the share of the variance in one frequency that makes a wander a cycle


@lean
def follow(
    values: np.ndarray, departure: np.ndarray, followers: np.ndarray, features: np.ndarray
) -> None:
    """A level is held still while its sensor is out, so that a lasting fault stays a departure."""
    for i in range(len(values)):
        for j in range(len(followers)):
            follower, value = followers[j], values[i, j]
            features[i, j] = value
            if np.isnan(value):
                continue
            if np.isnan(follower.level):
                follower.level = follower.last = follower.before = follower.smoothed = value
            feature, usual = value, median(value, follower.last, follower.before)
            follower.last, follower.before = value, follower.last
            if abs(value - follower.smoothed) <= follower.jump:
                feature = follower.smoothed = value + follower.damping * (follower.smoothed - value)
            elif abs(usual - follower.smoothed) > follower.jump:
                follower.smoothed = usual
            if follower.gain > 0:
                is_out = abs(departure[i, j]) > 1
                if follower.held and not is_out:
                    follower.level = usual
                feature -= follower.level
                follower.level += 0.0 if is_out else follower.gain * (usual - follower.level)
                follower.held = is_out
            features[i, j] = min(max(feature + follower.offset, -_LARGEST), _LARGEST)


def _size(differences: np.ndarray) -> float:
    """Their mean size, with the largest hundredth cut down so that no spike decides."""
    sizes = np.abs(differences)
    return float(np.minimum(sizes, statistics.quantile(sizes, 1 - TUNING.knee)).mean())


def has_memory(values: np.ndarray) -> bool:
    """Whether neighbouring values are alike, beyond chance. In a shuffled seed they are not."""
    if len(values) < TUNING.fewest_readings:
        return False
    ordered = np.sort(values)
    offsets = np.clip(values, *statistics.ends(ordered, TUNING.knee)) - ordered[len(values) // 2]
    if np.count_nonzero(offsets) < TUNING.fewest_in_mode:
        return False
    offsets /= np.abs(offsets).max()
    offsets -= offsets.mean()
    correlation = offsets[1:] @ offsets[:-1] / (offsets @ offsets)
    return bool(correlation > max(TUNING.alike, TUNING.beyond_chance / np.sqrt(len(values))))


def wanders(values: np.ndarray) -> bool:
    """Whether a sensor that has memory moves far by small steps, and not by switching modes."""
    if statistics.wander(values) <= TUNING.wanders:
        return False
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) < TUNING.fewest_in_mode:
        return False
    small = np.where(np.abs(steps) > TUNING.leap * _size(moves), 0, steps)
    return bool(np.cumsum(small).std() > values.std() / 2)


def wanders_later(values: np.ndarray) -> bool:
    """Judged on all but the first stretch, which may be a start-up."""
    values = values[len(values) // TUNING.stretches :]
    return has_memory(values) and wanders(values)


def only_rises(column: np.ndarray) -> bool:
    """Whether it never fell and rose in every stretch, as a count of running hours does."""
    values = column[~np.isnan(column)]
    marks = values[:: max(len(values) // TUNING.stretches, 1)]
    return bool(len(marks) > 2 and (np.diff(marks) > 0).all() and (np.diff(values) >= 0).all())


def too_short_for(values: np.ndarray) -> str | None:
    """The movement of a wandering sensor that its seed shows only a part of, in words."""
    if statistics.wander(values) <= TUNING.too_short:
        return None
    power = np.abs(np.fft.rfft(values - values.mean())) ** 2
    turns = int(power.argmax())
    if power[turns] < _PURE * power.sum():
        return "a slow wander"
    return f"a cycle of about {len(values) // turns:,} readings" if turns <= _CYCLES else None
