"""Time features: each column as it is, as a rate of change, or smoothed and followed.

A rate is the distance from a baseline that keeps close behind the column, but never passes the
level limit, so a slow rise shows in the end. Smoothing is an exponential mean that lets a jump
straight through. Both use the median of the last three values, so that a spike leaves no trail.
A followed column has its slow drift taken off, within a limit, for as long as it looks normal.
"""

import numpy as np

from stream_skel.jit.compiling import kernel
from stream_skel.pipeline import wandering
from stream_skel.pipeline.settings import Settings

_BASELINE_GAIN = 0.5
_FOLLOW_GAIN = 1 / 300
_FOLLOW_GATE = 5.0  # standard deviations from the seed's mean, past which following pauses
_SMOOTHED_GATE = 1.5  # the same for a smoothed column, in which a smaller step stands out
_FOLLOW_PULL = 3.0  # the most that one reading counts for, in deviations after smoothing
_FOLLOW_LIMIT = 2.0  # ranges of the seed
_LARGEST = 1e100  # the model's limit, which the difference of two values could pass

# The rows of a window's state. _LOW and _HIGH bound a rate's _LEVEL, or else the _OFFSET.
_KIND, _GAIN, _JUMP, _LOW, _HIGH, _CENTRE, _SPREAD, _PULL, _OFFSET, _LEVEL, _LAST, _BEFORE = range(
    12
)
_PLAIN, _SMOOTHED, _RATE = range(3)


@kernel
def _transform(rows: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = feature = rows[i, j]
            if np.isnan(value):
                out[i, j] = value
                continue
            if np.isnan(state[_LEVEL, j]):
                state[_LEVEL, j] = state[_LAST, j] = state[_BEFORE, j] = value
            level, last, before = state[_LEVEL, j], state[_LAST, j], state[_BEFORE, j]
            median = max(min(value, last), min(max(value, last), before))
            if state[_KIND, j] == _RATE:
                feature = value - level
                level += state[_GAIN, j] * (median - level)
                level = max(state[_LOW, j], min(level, state[_HIGH, j]))
            elif state[_KIND, j] == _SMOOTHED:
                if abs(value - level) <= state[_JUMP, j]:
                    feature = level = level + state[_GAIN, j] * (value - level)
                elif abs(median - level) > state[_JUMP, j]:
                    level = median
            feature -= state[_OFFSET, j]
            error, pull = feature - state[_CENTRE, j], state[_PULL, j]
            gate = _SMOOTHED_GATE if state[_KIND, j] == _SMOOTHED else _FOLLOW_GATE
            if pull > 0 and abs(error) < gate * state[_SPREAD, j]:
                offset = state[_OFFSET, j] + _FOLLOW_GAIN * max(-pull, min(error, pull))
                state[_OFFSET, j] = max(state[_LOW, j], min(offset, state[_HIGH, j]))
            state[_LEVEL, j], state[_LAST, j], state[_BEFORE, j] = level, value, last
            out[i, j] = max(-_LARGEST, min(feature, _LARGEST))


class Window:
    """One source's time features."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._timed = settings.timed
        self.state = np.zeros((12, len(settings.columns)))

    def fit(self, usual: np.ndarray) -> None:
        """Take each column's noise and limits from a source's normal readings."""
        if not self._timed:
            return
        settings, state = self._settings, self.state
        fleet_ranges = dict(zip(settings.rates, settings.fleet_ranges, strict=True))
        state[_LEVEL:] = np.nan
        for j, name in enumerate(settings.columns):
            values = wandering.present(usual[:, j])
            low, high = wandering.usual_range(values)
            if len(values):
                state[_CENTRE, j], state[_SPREAD, j] = values.mean(), values.std()
            if name in fleet_ranges:
                room = max(settings.level_limit * (high - low), fleet_ranges[name])
                state[:_CENTRE, j] = _RATE, _BASELINE_GAIN, 0, low - room, high + room
                continue
            room = _FOLLOW_LIMIT * (high - low)
            state[_LOW:_CENTRE, j] = -room, room
            if name in settings.smoothed and (settings.smooth_all or wandering.is_white(values)):
                jump = wandering.JUMP * wandering.step_noise(values)
                state[:_LOW, j] = _SMOOTHED, 2 / (settings.span + 1), jump
                state[_LEVEL:, j] = state[_CENTRE, j]
        start = state.copy()
        features = self.transform(usual)
        self.state = start
        for j, name in enumerate(settings.columns):
            if name in settings.followed and len(values := wandering.present(features[:, j])):
                start[_PULL, j] = _FOLLOW_PULL * values.std()

    def transform(self, rows: np.ndarray) -> np.ndarray:
        if not self._timed:
            return rows
        features = np.empty_like(rows)
        _transform(rows, self.state, features)
        return features

    def levels(self) -> dict[str, float]:
        """The drift that the model does not see: each level's move, in its seed's deviations."""
        if not self._timed:
            return {}
        moves = {}
        for name, state in zip(self._settings.columns, self.state.T.tolist(), strict=True):
            if state[_SPREAD] > 0 and (state[_KIND] == _RATE or state[_PULL] > 0):
                move = state[_LEVEL] - state[_CENTRE] if state[_KIND] == _RATE else state[_OFFSET]
                moves[name] = move / state[_SPREAD]
        return moves
