"""From a sensor's departures to spells of trouble: when one begins, and its kind."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.normal import loads
from stream_skel.pipeline.normal.channels import GAIN, VIEW
from stream_skel.pipeline.normal.layout import Bank
from stream_skel.pipeline.normal.tuning import (
    CLOCK,
    JUMP,
    LEVEL,
    NOISE,
    OF_LEVEL,
    OF_NOISE,
    OF_RELATION,
    OF_SLOW_LEVEL,
    STAY,
    TUNING,
    UNREST,
)
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.stage import FIGURES, TROUBLES

_LEVEL, _RELATION, _NOISE, _DRIFT, _SENSOR, _DURATION, _CLOCK = range(1, len(TROUBLES))
_STEPS, _LENGTH, _OFFSET = range(1, len(FIGURES))


@inner
def _is_noise(channels: np.ndarray) -> bool:
    moved = max(abs(channels[OF_RELATION].departure), abs(channels[OF_LEVEL].departure))
    return channels[OF_NOISE].departure > max(moved, 1.0)


@inner
def _kind(sensor: Record, channels: np.ndarray) -> int:
    """Of a sensor that is out: it is absent only if it sends an error code."""
    width, view = sensor.high - sensor.low, VIEW[int(sensor.worst)]
    if sensor.age > 0 or 0 < TUNING.absurd * width < max(abs(sensor.level_1), abs(sensor.level_2)):
        return _SENSOR
    if _is_noise(channels) or view == UNREST:
        return _NOISE
    if view in (STAY, CLOCK):
        return _DURATION if view == STAY else _CLOCK
    if view != JUMP and sensor.astray > TUNING.slow and not sensor.leap:
        return _DRIFT
    moved = max(abs(channels[OF_LEVEL].departure), abs(channels[OF_SLOW_LEVEL].departure))
    is_in_range = moved < 1 and sensor.low <= sensor.level_1 <= sensor.high
    return _RELATION if sensor.related and is_in_range else _LEVEL


@inner
def describe(
    sensor: Record, channels: np.ndarray, is_in_band: bool, by_clock: float, figure: np.ndarray
) -> None:
    """Fill in the figure that is out, unless that is the reading itself.

    `by_clock` is the sensor's deviation at this hour.
    """
    channel, view = channels[int(sensor.worst)], VIEW[int(sensor.worst)]
    if view == NOISE:
        unit = sensor.jitter * sensor.scale
        figure[0], figure[1], figure[2] = _STEPS, channel.value * unit, channel.middle * unit
    elif view == UNREST:
        figure[0], figure[1] = _STEPS, np.sqrt(abs(channel.value)) * sensor.scale
        figure[2] = np.sqrt(abs(channel.middle)) * sensor.scale
    elif view == STAY:
        longest = channel.high if channel.value > 0 else channel.low
        figure[0], figure[1], figure[2] = _LENGTH, sensor.stay, abs(longest)
    elif is_in_band and view != JUMP:
        unit = 1.0 if view == LEVEL else by_clock if view == CLOCK else sensor.deviation
        figure[0], figure[1] = _OFFSET, (channel.value - channel.middle) * unit * sensor.scale


@inner
def begin_spell(bank: Bank, sensor: Record, j: int, reading: int) -> None:
    sensor.since, sensor.lasted, sensor.calm = reading, 0.0, 0.0
    sensor.awaited = sensor.off_clock = sensor.with_others = sensor.later = 0
    for k in range(len(bank.skeletons)):
        bank.leans[k, j] = bank.showed[k, j] = bank.well[k, j] = 0


@inner
def weigh(size: float, lasting: float, sensor: Record, channels: np.ndarray) -> None:
    """A smoothed channel outlasts its cause, so evidence grows only while that goes on."""
    steepness = TUNING.steepness if GAIN[int(sensor.worst)] == 1 else TUNING.smoothed_steepness
    step = min(max(steepness * (size - 1), -1.0), 1.0 if sensor.goes_on else -0.5)
    sensor.evidence = min(max(sensor.evidence + step, 0.0), TUNING.opens_at)
    is_proven = sensor.evidence >= min(TUNING.opens_at, lasting or np.inf)
    if is_proven and sensor.goes_on and sensor.lasted >= lasting and not sensor.trouble:
        sensor.trouble = _kind(sensor, channels)
        sensor.owed *= not loads.is_elsewhere(sensor)
    elif sensor.trouble in (_LEVEL, _RELATION) and _is_noise(channels):
        sensor.trouble = _NOISE  # its first few readings looked like a jump
