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

    A value that is overdue, or whose own level is out, must not get other sensors blamed. So it
    gives each of them slack, as far as it may have moved their residuals.
    """
    for j in range(len(sensors)):
        sensor = sensors[j]
        sensor.slack = 0.0
        if np.isnan(values[j]) or sensor.scale == 0:
            sensor.age += 1
            overdue = max(sensor.age - sensor.gap, 0.0)
            sensor.doubt = min(overdue * sensor.step, sensor.softness + abs(sensor.placed))
        else:
            sensor.age, sensor.placed = 0, soften(place(values[j], sensor), sensor)
            sensor.doubt = abs(sensor.placed) if abs(channels[j, LEVEL].departure) > 1 else 0.0
        placed[j] = sensor.placed
    for j in range(len(sensors)):
        if sensors[j].doubt > 0:
            first = j - j % TUNING.block
            for other in range(first, min(first + TUNING.block, len(sensors))):
                if other != j:
                    sensors[other].slack += abs(weights[other, j - first]) * sensors[j].doubt


@inner
def residual_of(j: int, weights: np.ndarray, placed: np.ndarray, sensor: Record) -> float:
    first, residual = j - j % TUNING.block, 0.0
    for k in range(min(TUNING.block, len(placed) - first)):
        residual += weights[j, k] * placed[np.uintp(first + k)]
    if sensor.slack > 0:
        residual -= min(max(residual - sensor.baseline, -sensor.slack), sensor.slack)
    return residual


@inner
def despiked(residual: float, level: float, sensor: Record) -> tuple[float, float, float]:
    """The medians of the last three residuals, levels and steps: one spike leaves no trace."""
    if not sensor.started:
        sensor.residual_1 = sensor.residual_2 = residual
        sensor.level_1 = sensor.level_2 = level
        sensor.baseline = sensor.baseline if sensor.behind else residual
        sensor.started = 1
    sensor.readings += 1
    step = abs(level - sensor.level_1)
    medians = (
        median(residual, sensor.residual_1, sensor.residual_2),
        median(level, sensor.level_1, sensor.level_2),
        median(step, sensor.step_1, sensor.step_2),
    )
    sensor.residual_1, sensor.residual_2 = residual, sensor.residual_1
    sensor.level_1, sensor.level_2 = level, sensor.level_1
    sensor.step_1, sensor.step_2 = step, sensor.step_1
    return medians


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
    """The baseline is held still while anything is out, so a lasting fault does not fade."""
    jump = channels[JUMP]
    offset = jump.value - jump.middle
    past = max(offset - jump.above, -offset - jump.below)
    if is_out or past > sensor.pace * sensor.held:
        sensor.held += 1
        return
    if past > 0:  # its own wander would by now explain the move
        sensor.baseline = residual
    sensor.held, sensor.behind = 0, min(sensor.behind + 1, TUNING.baseline_memory)
    sensor.baseline += (residual - sensor.baseline) / sensor.behind


@inner
def note_repair(residual: float, sensor: Record, channels: np.ndarray) -> None:
    """A return to the seed's normal from far outside it is no jump."""
    relation = channels[RELATION]
    away = max(relation.low - sensor.baseline, sensor.baseline - relation.high)
    jump = channels[JUMP]
    if away > max(jump.above, jump.below) and relation.low <= residual <= relation.high:
        sensor.baseline = residual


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
