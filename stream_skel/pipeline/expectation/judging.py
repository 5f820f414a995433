"""The kernel that judges each sensor of each reading. A seed's limits come from it too."""

from typing import NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline.expectation import channels as ch
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, LEVEL, NOISE, RELATION, TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.stage import TROUBLES

_OF_LEVEL, _OF_RELATION, _OF_NOISE, _OF_DRIFT, _OF_SENSOR = map(
    TROUBLES.index, ("level", "relation", "noise", "drift", "sensor")
)
_MEMORY = tuple(channel.memory for channel in CHANNELS)
_MEDIAN_LAG = 2  # readings for which an input may still be that of the mode before
_PLAIN_BAND = 3.0  # standard deviations, for a sensor that has no limits
_GROWS_EVERY = 4  # readings; a smoothed channel hardly moves between them
NO_FLAGS, NO_NUMBERS = np.zeros(0, bool), np.zeros(0)
NO_TRACE = np.zeros((0, 0, 0), np.float32)


class Readings(NamedTuple):
    """n readings of d sensors."""

    values: np.ndarray
    """(n, d), with NaN where absent."""
    failing: np.ndarray
    """(n, d) where a sensor sends an error code."""
    modes: np.ndarray = NO_NUMBERS
    """(n,) a number for the way in which the source was running; empty if it has but one."""
    vouched: np.ndarray = NO_FLAGS
    """(n,) where a label calls the reading healthy; empty if none does."""
    seconds: np.ndarray = NO_NUMBERS
    """(n,) how long each lasts, if trouble must last for a duration; else empty."""
    lasting: float = 0.0
    """How long trouble must last, in those seconds or else in readings."""
    first: int = 0
    """The source's reading count at row 0."""


class Verdicts(NamedTuple):
    """The fields of the same names in `Stretch`."""

    expected: np.ndarray
    band: np.ndarray
    departure: np.ndarray
    trouble: np.ndarray
    excess: np.ndarray

    @classmethod
    def empty(cls, n: int, d: int) -> "Verdicts":
        expected, band, departure = np.empty((3, n, d))
        return cls(expected, band, departure, np.empty((n, d), np.int8), np.empty(n))


@inner
def _kind_of_trouble(sensor: Record, channels: np.ndarray) -> int:
    level = sensor.level_1
    width = sensor.high - sensor.low
    if sensor.age > 0 or (width > 0 and abs(level) > TUNING.absurd * width):
        return _OF_SENSOR
    if channels[NOISE].departure > 1 and abs(channels[RELATION].departure) < 1:
        return _OF_NOISE
    if sensor.astray > TUNING.slow and abs(channels[JUMP].departure) < 1:
        return _OF_DRIFT
    is_in_range = abs(channels[LEVEL].departure) < 1 and sensor.low <= level <= sensor.high
    return _OF_RELATION if sensor.related and is_in_range else _OF_LEVEL


@inner
def _begin_spell(sensor: Record, channels: np.ndarray, reading: int) -> None:
    sensor.since, sensor.lasted = reading, 0.0
    for channel in channels:
        channel.least = channel.most = 0.0


@inner
def _note_extremes(channels: np.ndarray, is_vouched: bool) -> None:
    for channel in channels:
        if abs(channel.departure) > 1:
            offset = channel.value - channel.middle
            channel.least, channel.most = min(channel.least, offset), max(channel.most, offset)
            if is_vouched:
                channel.allowed_above = max(channel.allowed_above, (1 + TUNING.room) * offset)
                channel.allowed_below = max(channel.allowed_below, -(1 + TUNING.room) * offset)


@inner
def _weigh(size: float, lasting: float, sensor: Record, channels: np.ndarray) -> None:
    """A smoothed channel outlasts its cause, so evidence grows only while that goes on."""
    step = min(max(TUNING.steepness * (size - 1), -1.0), sensor.goes_on)
    sensor.evidence = min(max(sensor.evidence + step, 0.0), TUNING.opens_at)
    is_proven = sensor.evidence >= min(TUNING.opens_at, lasting or np.inf)
    if is_proven and sensor.goes_on and sensor.lasted >= lasting and not sensor.trouble:
        sensor.trouble = _kind_of_trouble(sensor, channels)


@inner
def _count_calm(size: float, mode: float, sensor: Record, channels: np.ndarray) -> None:
    """A fault may show in one mode only, so readings in another say little of its end."""
    sensor.stay, sensor.last_mode = sensor.stay + 1 if mode == sensor.last_mode else 0, mode
    if sensor.goes_on and (sensor.stay > _MEDIAN_LAG or not sensor.trouble):
        sensor.mode = mode
    sensor.calm += 1.0 if mode == sensor.mode else TUNING.other_mode
    for channel in channels:
        if size > 1 or (size > 0 and abs(channel.departure) > channel.calm):
            sensor.calm = 0
    if sensor.trouble and sensor.calm >= TUNING.calm:
        sensor.trouble, sensor.ended = 0, 1


@inner
def _expected(sensor: Record, channels: np.ndarray) -> float:
    """In the sensor's own units. That of a steady sensor follows no drift."""
    placed = ch.unsoften(sensor.placed - sensor.error, sensor)
    # Nothing outside the seed's range is expected, unless the sensor is there and rightly so.
    level = 0.0 if abs(channels[LEVEL].departure) > 1 else sensor.level_1
    if not sensor.wanders or level == 0:
        placed = min(max(placed, min(sensor.low, level)), max(sensor.high, level))
    return sensor.centre + sensor.scale * placed


@inner
def _follow_drift(sensor: Record, relation: Record) -> None:
    """What only an operator's answer keeps inside its limits is no drift."""
    is_past = not -relation.below < relation.value - relation.middle < relation.above
    if sensor.trouble or not is_past:
        sensor.drift += (relation.value - sensor.drift) / TUNING.drift_memory


@inner
def _further(a: float, b: float) -> float:
    return a if abs(a) > abs(b) else b


@inner
def _is_inside(channel: Record) -> bool:
    return (channel.low <= channel.value) & (channel.value <= channel.high)


@inner
def _measure(value: float, sensor: Record, channels: np.ndarray) -> None:
    """Bring a sensor's channels and its departure up to date."""
    residual, level, step = ch.despiked(sensor.residual, ch.place(value, sensor), sensor)
    ch.note_repair(residual, sensor, channels)
    wander = sensor.leeway
    jump = ch.smooth(residual - sensor.baseline, _MEMORY[JUMP], wander, channels[JUMP], sensor)
    relation = ch.smooth(residual, _MEMORY[RELATION], 0.0, channels[RELATION], sensor)
    level = ch.smooth(level, _MEMORY[LEVEL], 0.0, channels[LEVEL], sensor)
    noise = ch.smooth(step, _MEMORY[NOISE], 0.0, channels[NOISE], sensor)
    sensor.departure = _further(_further(jump, relation), _further(level, noise))
    is_usual = _is_inside(channels[RELATION]) & _is_inside(channels[LEVEL])
    sensor.astray = 0.0 if is_usual else sensor.astray + 1
    ch.move_baseline(residual, sensor, channels, abs(sensor.departure) > 1)


@lean
def _judge(
    given: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, int],
    normal: tuple[np.ndarray, np.ndarray, np.ndarray],
    verdicts: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    placed: np.ndarray,
    trace: np.ndarray,
    start: int,
) -> int:
    values, failing, modes, vouched, seconds, lasting, first = given
    weights, sensors, channels = normal
    expected, band, departure, trouble, excess = verdicts
    for i in range(start, len(values)):
        ch.take_reading(values[i], weights, sensors, channels, placed)
        ch.excuse(weights, sensors, channels)
        mode = modes[i] if len(modes) else 0.0
        is_vouched = len(vouched) > 0 and vouched[i]
        worst, is_quiet, any_ended = 0.0, True, False
        for j in range(len(sensors)):
            sensor, own = sensors[j], channels[j]
            expected[i, j] = band[i, j] = departure[i, j] = np.nan
            size, sensor.goes_on = 0.0, failing[i, j]
            if sensor.age == 0:
                _measure(values[i, j], sensor, own)
                size, departure[i, j] = abs(sensor.departure), sensor.departure
                expected[i, j] = _expected(sensor, own)
                band[i, j] = sensor.scale * (
                    own[JUMP].above if own[JUMP].above < np.inf else _PLAIN_BAND
                )
                if len(trace):
                    for kind in range(len(_MEMORY)):
                        trace[kind, j, i] = own[kind].value
            elif sensor.goes_on:
                size = departure[i, j] = TUNING.absurd
                expected[i, j] = sensor.centre
            if size > 1 or sensor.evidence > 0 or sensor.trouble:
                if sensor.evidence == 0 and not sensor.trouble:
                    _begin_spell(sensor, own, first + i)
                sensor.lasted += seconds[i] if len(seconds) else sensor.goes_on
                if sensor.age == 0 or sensor.goes_on:
                    _note_extremes(own, is_vouched)
                    _weigh(0.0 if is_vouched else size, lasting, sensor, own)
                    _count_calm(0.0 if is_vouched else size, mode, sensor, own)
                is_quiet, any_ended = False, any_ended or sensor.ended > 0
            if sensor.age == 0 and (sensor.held == 0 or sensor.trouble == _OF_DRIFT):
                _follow_drift(sensor, own[RELATION])
            trouble[i, j], worst = sensor.trouble, max(worst, size)
        excess[i] = worst
        if is_quiet and (first + i) % _GROWS_EVERY == 0:
            for j in range(len(sensors)):
                for kind in range(len(_MEMORY) * (sensors[j].age == 0)):
                    ch.grow(channels[j, kind], _GROWS_EVERY * TUNING.growth / sensors[j].readings)
        if any_ended:
            return i
    return len(values)


def judge(
    readings: Readings,
    normal: Normal,
    verdicts: Verdicts,
    start: int = 0,
    trace: np.ndarray = NO_TRACE,
) -> int:
    """Fill in `verdicts` from the row `start` on, and `trace` (channels, d, n) if it is given.

    Stops after a row at which a sensor's trouble ends, and gives that row; or else gives n.
    """
    arrays = normal.weights, normal.sensors, normal.channels
    placed = np.empty(len(normal.sensors))
    return _judge(tuple(readings), arrays, tuple(verdicts), placed, trace, start)
