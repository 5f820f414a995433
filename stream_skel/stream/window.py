"""Time features: each column as it is, smoothed, or as a rate of change.

A smoothed column is an exponential mean that lets a jump straight through. A rate is the distance
from a baseline that follows the column closely, but never past the level limit, so a slow rise
shows in the end. Both use the median of the last three values, so that a spike leaves no trail.
"""

import numpy as np

from stream_skel.compiling import kernel
from stream_skel.stream.settings import Settings
from stream_skel.stream.wandering import JUMP, present, step_noise, usual_range

_BASELINE_GAIN = 0.5
_LARGEST = 1e100  # the model's limit, which the difference of two values could pass

_KIND, _GAIN, _STEP, _LOW, _HIGH, _LEVEL, _LAST, _BEFORE = range(8)
_PLAIN, _SMOOTHED, _RATE = range(3)


@kernel
def _transform(rows: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            out[i, j] = value
            if state[_KIND, j] == _PLAIN or np.isnan(value):
                continue
            if np.isnan(state[_LEVEL, j]):
                state[_LEVEL, j] = state[_LAST, j] = state[_BEFORE, j] = value
            level, last, before = state[_LEVEL, j], state[_LAST, j], state[_BEFORE, j]
            median = max(min(value, last), min(max(value, last), before))
            if state[_KIND, j] == _RATE:
                out[i, j] = max(-_LARGEST, min(value - level, _LARGEST))
                level += state[_GAIN, j] * (median - level)
                level = max(state[_LOW, j], min(level, state[_HIGH, j]))
            elif abs(value - level) <= state[_STEP, j]:
                level += state[_GAIN, j] * (value - level)
                out[i, j] = level
            elif abs(median - level) > state[_STEP, j]:
                level = median
            state[_LEVEL, j], state[_LAST, j], state[_BEFORE, j] = level, value, last


class Window:
    """One source's time features."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._timed = settings.timed
        self.state = np.zeros((8, len(settings.columns)))

    def fit(self, seed: np.ndarray) -> np.ndarray:
        """Take each column's noise and limits from a source's seed, and give its features."""
        settings = self._settings
        for name in settings.smoothed:
            j = settings.columns.index(name)
            values = present(seed[:, j])
            self.state[:_LOW, j] = _SMOOTHED, 2 / (settings.span + 1), JUMP * step_noise(values)
            self.state[_LEVEL:, j] = np.median(values[: settings.span]) if len(values) else np.nan
        for name, fleet_range in zip(settings.rates, settings.fleet_ranges, strict=True):
            j = settings.columns.index(name)
            low, high = usual_range(seed[:, j])
            room = max(settings.level_limit * (high - low), fleet_range)
            self.state[:_LEVEL, j] = _RATE, _BASELINE_GAIN, 0, low - room, high + room
            self.state[_LEVEL:, j] = np.nan
        return self.transform(seed)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        if not self._timed:
            return rows
        features = np.empty_like(rows)
        _transform(rows, self.state, features)
        return features
