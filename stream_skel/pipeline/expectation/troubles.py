"""From a sensor's departures to spells of trouble: when one begins, its kind, and when it ends."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.expectation.tuning import JUMP, LEVEL, NOISE, RELATION, TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.stage import TROUBLES

_OF_LEVEL, _OF_RELATION, _OF_NOISE, OF_DRIFT, _OF_SENSOR = map(
    TROUBLES.index, ("level", "relation", "noise", "drift", "sensor")
)
_STILL_OFF = 0.5  # of a jump's limit; one healthy reading in fifty is so far off
_MEDIAN_LAG = 2  # readings for which an input may still be that of the mode before


@inner
def _is_absurd(sensor: Record) -> bool:
    """Of a sensor that is out: it is absent only if it sends an error code."""
    width, level = sensor.high - sensor.low, max(abs(sensor.level_1), abs(sensor.level_2))
    return sensor.age > 0 or (width > 0 and level > TUNING.absurd * width)


@inner
def _is_noise(channels: np.ndarray) -> bool:
    slow = max(abs(channels[RELATION].departure), abs(channels[LEVEL].departure))
    return channels[NOISE].departure > max(slow, 1.0)


@inner
def _kind_of_trouble(sensor: Record, channels: np.ndarray) -> int:
    if _is_absurd(sensor):
        return _OF_SENSOR
    if _is_noise(channels):
        return _OF_NOISE
    if sensor.astray > TUNING.slow and abs(channels[JUMP].departure) < 1:
        return OF_DRIFT
    is_in_range = abs(channels[LEVEL].departure) < 1 and sensor.low <= sensor.level_1 <= sensor.high
    return _OF_RELATION if sensor.related and is_in_range else _OF_LEVEL


@inner
def begin_spell(sensor: Record, channels: np.ndarray, reading: int) -> None:
    sensor.since, sensor.lasted, sensor.absurd_value = reading, 0.0, np.nan
    for channel in channels:
        channel.least = channel.most = 0.0


@inner
def note_extremes(value: float, is_vouched: bool, sensor: Record, channels: np.ndarray) -> None:
    """Keep what an answer may come to allow. A label that vouches for it allows it at once.

    An absurd value is kept as itself, since limits that reached out to it would hide every fault.
    """
    if _is_absurd(sensor):
        is_further = not abs(value - sensor.centre) < abs(sensor.absurd_value - sensor.centre)
        sensor.absurd_value = value if is_further else sensor.absurd_value
    if not np.isnan(sensor.absurd_value):
        return
    for channel in channels:
        if channel.value < channel.low or channel.value > channel.high:
            offset = channel.value - channel.middle
            channel.least, channel.most = min(channel.least, offset), max(channel.most, offset)
            if is_vouched and sensor.goes_on and abs(channel.departure) > 1:
                channel.allowed_above = max(channel.allowed_above, (1 + TUNING.room) * offset)
                channel.allowed_below = max(channel.allowed_below, -(1 + TUNING.room) * offset)


@inner
def weigh(size: float, lasting: float, sensor: Record, channels: np.ndarray) -> None:
    """A smoothed channel outlasts its cause, so evidence grows only while that goes on."""
    step = min(max(TUNING.steepness * (size - 1), -1.0), 1.0 if sensor.goes_on else -TUNING.fading)
    sensor.evidence = min(max(sensor.evidence + step, 0.0), TUNING.opens_at)
    is_proven = sensor.evidence >= min(TUNING.opens_at, lasting or np.inf)
    if is_proven and sensor.goes_on and sensor.lasted >= lasting and not sensor.trouble:
        sensor.trouble = _kind_of_trouble(sensor, channels)
    elif sensor.trouble in (_OF_LEVEL, _OF_RELATION) and _is_noise(channels):
        sensor.trouble = _OF_NOISE  # its first few readings looked like a jump


@inner
def _is_near_its_limit(channel: Record, relief: float) -> bool:
    """Within `relief` widths of it, and not in the middle half of its envelope."""
    offset, width = channel.value - channel.middle, channel.high - channel.low + channel.resolution
    above = max(channel.above - relief * width, channel.allowed_above, width / 4)
    below = max(channel.below - relief * width, channel.allowed_below, width / 4)
    return not -below <= offset <= above


@inner
def count_calm(size: float, mode: float, sensor: Record, channels: np.ndarray) -> None:
    """A fault may show in one mode only, so readings in another say little of its end."""
    sensor.stay, sensor.last_mode = sensor.stay + 1 if mode == sensor.last_mode else 0, mode
    if sensor.goes_on and (sensor.stay > _MEDIAN_LAG or not sensor.trouble):
        sensor.mode = mode
    sensor.calm += 1.0 if sensor.mode in (mode, -1.0) else TUNING.other_mode
    if mode == sensor.mode >= 0 and size > 0 and sensor.suspicion > _STILL_OFF:
        sensor.calm = 0  # a short stay in the mode does not carry the slow channels out
    relief = TUNING.drift_relief if sensor.trouble == OF_DRIFT else TUNING.relief
    for kind in range(RELATION, len(channels)):
        if size > 1 or (size > 0 and _is_near_its_limit(channels[kind], relief)):
            sensor.calm = 0
    if sensor.trouble and sensor.calm >= TUNING.calm:
        sensor.trouble, sensor.ended = 0, 1
