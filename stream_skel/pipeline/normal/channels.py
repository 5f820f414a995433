"""From a sensor's views to its channels, and to its departure: the worst of them, in limits."""

import numpy as np

from stream_skel.jit.compiling import inlined, inner
from stream_skel.pipeline.normal.tuning import (
    CHANNELS,
    OF_JUMP,
    OF_NOISE,
    OF_READING,
    OF_RELATION,
    OF_SLOW_LEVEL,
    OF_SLOW_RELATION,
    OF_SPIKE,
    OF_UNREST,
    RECENT,
    TUNING,
)
from stream_skel.pipeline.saved import Record

COUNT = len(CHANNELS)
VIEW = np.array([channel.view for channel in CHANNELS])
GAIN = np.array([1 / channel.memory for channel in CHANNELS])


@inlined
def find_limits(
    channels: np.ndarray, leeway: np.ndarray, allowed: np.ndarray, limits: np.ndarray
) -> None:
    """Fill in a sensor's `limits` in one way of running, from that way's parts of the bank."""
    for c in range(COUNT):
        limits[c, 0] = max(channels[c].below * leeway[c, 0], allowed[c, 0])
        limits[c, 1] = max(channels[c].above * leeway[c, 1], allowed[c, 1])


@inner
def limit(limits: np.ndarray, c: int, side: float) -> float:
    """The distance from channel c's middle to its limit on that side."""
    return limits[c, int(side > 0)]


@inner
def pull(given: float, value: float, c: int, sensor: Record) -> float:
    """How far an input draws channel c from its value.

    The slow level goes outward by small steps only, so it follows what lies between bursts.
    """
    if c == OF_SLOW_LEVEL:
        given = min(max(given, min(value, 0.0) - sensor.pull), max(value, 0.0) + sensor.pull)
    return given - value


@inlined
def _smooth(given: float, c: int, sensor: Record, channels: np.ndarray, limits: np.ndarray) -> None:
    """Move channel c toward its input, which may be NaN, and find its departure."""
    channel, is_slow = channels[c], c >= OF_SLOW_RELATION
    cause = given - channel.middle
    if c == OF_NOISE:  # so that one wild step is not noise
        cause = min(cause, TUNING.wildest * limit(limits, c, 1))
    elif c == OF_UNREST:
        cause = min(cause, TUNING.one_step / GAIN[c] * limit(limits, c, 1))
    offset = channel.value - channel.middle
    if not np.isnan(given):
        offset += GAIN[c] * pull(cause + channel.middle, channel.value, c, sensor)
    reach = limit(limits, c, offset)
    size = abs(offset) / reach
    if size > 1 and c != OF_SPIKE:
        cause = 0.0 if np.isnan(given) else np.sign(offset) * cause / reach
        goes_on = is_slow or cause > max(1.0, TUNING.as_far * size)
        sensor.goes_on = max(sensor.goes_on, goes_on)
        most = TUNING.slow_lingering if is_slow else TUNING.lingering * max(abs(cause), 1.0)
        size = min(size, most)
        offset = np.copysign(size * reach, offset)
    channel.value, channel.departure = channel.middle + offset, np.copysign(size, offset)


@inlined
def measure(
    views: np.ndarray, sensor: Record, channels: np.ndarray, limits: np.ndarray, is_apart: bool
) -> None:
    """A slow channel learns nothing of what a quick one sees, or it would outlast that for long.

    Nor of readings that stand apart, in a way of running that an answer added.
    """
    sensor.departure, is_seen = 0.0, is_apart
    for c in range(COUNT):
        channel = channels[c]
        is_held = c >= OF_SLOW_RELATION and is_seen
        _smooth(np.nan if is_held else views[VIEW[c]], c, sensor, channels, limits)
        if OF_SPIKE < c < OF_SLOW_RELATION:
            is_seen |= not -channel.below < channel.value - channel.middle < channel.above
            is_seen |= abs(channel.departure) > 1
        if c != OF_SPIKE and abs(channel.departure) > abs(sensor.departure):
            sensor.departure, sensor.worst = channel.departure, c
    usual = channels[OF_RELATION]
    sensor.astray = 0.0 if usual.low <= usual.value <= usual.high else sensor.astray + 1
    jump = channels[OF_SPIKE].departure
    was_away = np.sign(jump) * usual.value < -(1.0 if sensor.trouble else TUNING.suspect)
    side, error = np.sign(sensor.leap), channels[OF_READING].value
    # One that was out from its first reading, or crept out, has no jump to undo.
    is_in_again = np.sign(jump) * usual.departure < -1 and abs(channels[OF_READING].departure) < 1
    is_near = abs(error) < TUNING.as_expected or (is_in_again and not sensor.leap)
    is_return = abs(jump) > 1 and was_away and is_near
    has_stood = side != 0 and sensor.held > RECENT / 2
    is_expected = max(side * error, side * usual.value) < TUNING.as_expected
    # What is expected of a sensor that wanders is so wide that a fault's step may land in it.
    is_expected &= not (sensor.wanders and sensor.trouble and sensor.was_well)
    if is_return or (has_stood and is_expected):
        sensor.settling = TUNING.settling  # its jump says no more of where it ought to be
    sensor.goes_on *= sensor.settling == 0


@inner
def has_jumped(sensor: Record, channels: np.ndarray) -> bool:
    """Whether a jump stands. One that has paged does so until it is half its limit."""
    least = 0.5 if sensor.leap and sensor.trouble else 1.0
    return not sensor.settling and abs(channels[OF_JUMP].departure) > least


@inner
def grow(channel: Record, share: float) -> None:
    """Let a quiet channel's envelope follow it outward, by at most `share` of its width."""
    width = channel.high - channel.low + channel.resolution
    if width < channel.widest:
        most = share * (width + TUNING.coarse_growth * channel.resolution)
        up = min(max(channel.value - channel.high, 0.0), most)
        down = min(max(channel.low - channel.value, 0.0), most)
        channel.high, channel.low = channel.high + up, channel.low - down
        channel.above += 2 * up  # as its margin, of about a width, grows too
        channel.below += 2 * down


@inner
def allow(channels: np.ndarray, allowed: np.ndarray) -> None:
    """Take the present reading as normal in its way of running, since its label says so."""
    for c in range(COUNT):
        offset = channels[c].value - channels[c].middle
        if abs(channels[c].departure) > 1:
            allowed[c, int(offset > 0)] = (1 + TUNING.room) * abs(offset)
