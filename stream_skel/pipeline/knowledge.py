"""What the engineer knows: inputs, directions and hard limits. They can change at any time."""

import math

import numpy as np
from msgspec.structs import replace

from stream_skel.pipeline.settings import Settings


def hard_limits(settings: Settings) -> np.ndarray:
    """(2, d) each sensor's lower and upper limit, infinite where it has none."""
    limits = np.repeat([[-math.inf], [math.inf]], len(settings.sensors), axis=1)
    for name, ends in settings.limits.items():
        for side, end in enumerate(ends):
            if end is not None:
                limits[side, settings.sensors.index(name)] = end
    return limits


def past_limits(values: np.ndarray, settings: Settings) -> np.ndarray:
    """Which of (n, d) values are past a hard limit."""
    low, high = hard_limits(settings)
    return np.asarray((values < low) | (values > high))


def bounds(expected: np.ndarray, band: np.ndarray, settings: Settings) -> np.ndarray:
    """(2, n, d) the values below and above which each sensor pages."""
    ends = np.array([expected - band, expected + band])
    for j, name in enumerate(settings.sensors):
        direction = settings.direction.get(name)
        if name in settings.inputs or direction == "up":
            ends[0, :, j] = -math.inf
        if name in settings.inputs or direction == "down":
            ends[1, :, j] = math.inf
    return np.asarray(np.where(np.isnan(expected), np.nan, ends.clip(*hard_limits(settings))))


def inherited(new: Settings, old: Settings) -> Settings:
    """The new settings, with what the old ones said of each sensor of which they say nothing."""
    limits = {name: ends for name, ends in old.limits.items() if name in new.sensors}
    direction = {name: way for name, way in old.direction.items() if name in new.sensors}
    inputs = tuple(name for name in new.sensors if name in (*new.inputs, *old.inputs))
    return replace(
        new,
        inputs=inputs if len(inputs) < len(new.sensors) else new.inputs,
        direction=direction | new.direction,
        limits=limits | new.limits,
        silences=tuple({each.id: each for each in (*old.silences, *new.silences)}.values()),
    )
