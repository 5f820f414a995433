"""From a reading to each sensor's residual, and from there to its four channels."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.expectation.tuning import JUMP, LEVEL, RELATION, TUNING
from stream_skel.pipeline.saved import Record

_FURTHEST = 1e12  # standard deviations; a value past this is no stranger, and sums stay finite


@inner
def median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@inner
def place(value: float, sensor: Record) -> float:
    return min(max((value - sensor.centre) / sensor.scale, -_FURTHEST), _FURTHEST)


@inner
def soften(placed: float, sensor: Record) -> float:
    """Relations are not trusted far outside the range in which they were learnt."""
    inside = min(max(placed, sensor.low), sensor.high)
    if inside == placed:
        return placed
    past = sensor.softness * np.log1p(abs(placed - inside) / sensor.softness)
    return inside + np.copysign(past, placed - inside)


@inner
def unsoften(soft: float, sensor: Record) -> float:
    inside = min(max(soft, sensor.low), sensor.high)
    if inside == soft:
        return soft
    past = min(sensor.softness * np.expm1(abs(soft - inside) / sensor.softness), _FURTHEST)
    return inside + np.copysign(past, soft - inside)


@inner
def take_reading(
    values: np.ndarray,
    weights: np.ndarray,
    sensors: np.ndarray,
    channels: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Put the reading in `placed`, in which an absent sensor keeps its last value.

    A value that is overdue is in doubt, as far as it may have moved since. Then find the residuals.
    """
    for j in range(len(sensors)):
        sensor = sensors[j]
        if np.isnan(values[j]) or sensor.scale == 0:
            sensor.age += 1
            overdue = max(sensor.age - sensor.gap, 0.0)
            anywhere = sensor.softness + abs(sensor.placed)
            sensor.doubt = min(overdue * sensor.step, anywhere) if sensor.started else anywhere
        else:
            sensor.age, sensor.placed = 0, soften(place(values[j], sensor), sensor)
            sensor.doubt = 0.0
        placed[j] = sensor.placed
    for j in range(len(sensors)):
        first, residual = j - j % TUNING.block, 0.0
        for k in range(min(TUNING.block, len(placed) - first)):
            residual += weights[j, k] * placed[np.uintp(first + k)]
        sensors[j].residual = residual


@inner
def usual_residual(sensor: Record, channels: np.ndarray) -> float:
    return sensor.baseline if sensor.wanders else channels[RELATION].middle


@inner
def excuse(weights: np.ndarray, sensors: np.ndarray, channels: np.ndarray) -> None:
    """Take out of each residual what another sensor's doubt or fault may have put into it.

    Of the sensors whose residuals are out, the furthest is the culprit. One that is nearly as far
    is not excused by it, since no reading can tell which of two sensors in step is wrong.
    """
    culprit, furthest = -1, 1.0
    for j in range(len(sensors)):
        sensor = sensors[j]
        sensor.error = sensor.residual - usual_residual(sensor, channels[j])
        sensor.suspicion = abs(sensor.error) / channels[j, JUMP].above if sensor.age == 0 else 0.0
        if sensor.suspicion > furthest:
            culprit, furthest = j, sensor.suspicion
    for j in range(len(sensors)):
        if sensors[j].doubt == 0 and j != culprit:
            continue
        first = j - j % TUNING.block
        for k in range(first, min(first + TUNING.block, len(sensors))):
            other, doubt = sensors[k], sensors[j].doubt
            if j == culprit and other.suspicion < TUNING.nearly_as_far * furthest:
                doubt = max(doubt, abs(sensors[j].error))
            slack = abs(weights[k, j - first]) * doubt * (k != j)
            explained = (
                min(max(other.error, -slack), slack) if k != culprit or sensors[j].age else 0.0
            )
            other.residual, other.error = other.residual - explained, other.error - explained


@inner
def despiked(residual: float, level: float, sensor: Record) -> tuple[float, float, float]:
    """The residual, the level and the size of its steps, with no trace of a lone spike."""
    if not sensor.started:
        sensor.residual_1 = sensor.residual_2 = residual
        sensor.level_1 = sensor.level_2 = level
        sensor.baseline = sensor.baseline if sensor.behind else residual
        sensor.started = 1
    sensor.readings += 1
    step = abs(level - sensor.level_1)
    cleaned = (
        median(residual, sensor.residual_1, sensor.residual_2),
        median(level, sensor.level_1, sensor.level_2),
        min(step, sensor.step_2),  # a spike makes two large steps in a row, and a jump one
    )
    sensor.residual_1, sensor.residual_2 = residual, sensor.residual_1
    sensor.level_1, sensor.level_2 = level, sensor.level_1
    sensor.step_1, sensor.step_2 = step, sensor.step_1
    return cleaned


@inner
def smooth(given: float, memory: float, wander: float, channel: Record, sensor: Record) -> float:
    """Move a channel toward its input, and give its departure. `wander` widens its limits."""
    above = max(channel.above + wander, channel.allowed_above)
    below = max(channel.below + wander, channel.allowed_below)
    gain = 1 / memory if sensor.readings >= memory else 1 / sensor.readings
    value = channel.value + gain * (given - channel.value)
    departure = (value - channel.middle) / (above if value > channel.middle else below)
    if abs(departure) > 1:
        limit, sign = (above, 1.0) if departure > 0 else (below, -1.0)
        cause = sign * (given - channel.middle) / limit
        sensor.goes_on = max(sensor.goes_on, cause > 1)
        departure = sign * min(abs(departure), max(TUNING.lingering, abs(cause)))
        value = channel.middle + departure * limit
    channel.value, channel.departure = value, departure
    return departure


@inner
def move_baseline(residual: float, sensor: Record, channels: np.ndarray, is_out: bool) -> None:
    """The baseline is held still while anything is out, so a lasting fault does not fade.

    Meanwhile the sensor may wander, so a jump gets leeway. That never explains a vast jump away.
    """
    jump = channels[JUMP]
    offset = jump.value - jump.middle
    past = max(offset - jump.above, -offset - jump.below)
    if is_out or past > sensor.leeway:
        sensor.held += 1
        if sensor.held <= TUNING.baseline_memory:
            sensor.leap = max(sensor.leap, past)
        relation = channels[RELATION]
        is_vast = sensor.leap > TUNING.vast * (relation.high - relation.low)
        sensor.leeway = min(sensor.pace * sensor.held, sensor.leap / 2 if is_vast else np.inf)
        return
    if past > 0:  # its own wander would by now explain the move
        sensor.home = sensor.baseline if np.isnan(sensor.home) else sensor.home
        sensor.baseline = residual
    sensor.held = sensor.leap = sensor.leeway = 0
    sensor.behind = min(sensor.behind + 1, TUNING.baseline_memory)
    sensor.baseline += (residual - sensor.baseline) / sensor.behind


@inner
def note_repair(residual: float, sensor: Record, channels: np.ndarray) -> None:
    """It is no jump to undo an earlier one, or to come back to the seed's normal from afar."""
    jump, relation = channels[JUMP], channels[RELATION]
    away = max(relation.low - sensor.baseline, sensor.baseline - relation.high)
    is_back = away > TUNING.far_back * jump.above and relation.low <= residual <= relation.high
    # A sensor that wanders may rightly be far away, and a fault may then throw it back.
    if (
        is_back and (sensor.trouble or not sensor.wanders)
    ) or jump.low <= residual - sensor.home <= jump.high:
        sensor.baseline, sensor.home = residual, np.nan


@inner
def grow(channel: Record, share: float) -> None:
    """Let a quiet channel's envelope follow it outward, by at most `share` of its width."""
    width = channel.high - channel.low + channel.resolution
    if width < channel.widest:
        up = min(max(channel.value - channel.high, 0.0), share * width)
        down = min(max(channel.low - channel.value, 0.0), share * width)
        channel.high, channel.low = channel.high + up, channel.low - down
        channel.above += up + channel.margin * (up + down)
        channel.below += down + channel.margin * (up + down)
