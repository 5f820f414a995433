"""Which sensors wander by nature, as a temperature does with the seasons."""

import itertools
from collections.abc import Iterable

import numpy as np

from stream_skel.pipeline.normal import statistics
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.settings import Settings

_GRADUAL = 0.25  # of the variance, that a wander makes by small steps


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
    if np.count_nonzero(offsets) < TUNING.fewest_alike:
        return False
    offsets /= np.abs(offsets).max()
    offsets -= offsets.mean()
    correlation = offsets[1:] @ offsets[:-1] / (offsets @ offsets)
    return bool(correlation > max(TUNING.alike, TUNING.beyond_chance / np.sqrt(len(values))))


def wanders(values: np.ndarray) -> bool:
    """Whether a sensor moves far by small steps, and not by switching its way of running."""
    moves_far = statistics.wander(values) > TUNING.explains
    return bool(moves_far and gradual_share(values) > _GRADUAL and has_memory(values))


def gradual_share(values: np.ndarray) -> float:
    """The share of the variance that is left without the leaps, up to 1."""
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) < TUNING.fewest_alike:
        return 0.0
    small = np.where(np.abs(steps) > TUNING.leap * _size(moves), 0, steps)
    return min(float(np.cumsum(small).std() / values.std()) ** 2, 1.0)


def only_rises(column: np.ndarray) -> bool:
    """Whether it never fell and rose in every stretch, as a count of running hours does."""
    values = column[~np.isnan(column)]
    marks = values[:: max(len(values) // TUNING.stretches, 1)]
    return bool(len(marks) > 2 and (np.diff(marks) > 0).all() and (np.diff(values) >= 0).all())


def wandering_in_most(seeds: Iterable[np.ndarray], settings: Settings) -> dict[str, float]:
    """One short seed seldom shows how far a sensor wanders, but the fleet's together do."""
    surveyed = list(itertools.islice(seeds, 0 if settings.raw else TUNING.surveyed))
    ranges = {}
    for j, name in enumerate(settings.sensors if len(surveyed) > 1 else ()):
        columns = [seed[~np.isnan(seed[:, j]), j] for seed in surveyed]
        # The first stretch of each may be a start-up.
        if np.mean([wanders(c[len(c) // TUNING.stretches :]) for c in columns]) > 0.5:
            ranges[name] = float(np.ptp([np.median(column) for column in columns if len(column)]))
    return ranges
