"""From a reading to each sensor's residual, and from there to its four channels."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, LEVEL, RELATION, TUNING
from stream_skel.pipeline.saved import Record

_GAINS = tuple(1 / channel.memory for channel in CHANNELS)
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
def reach(channel: Record, upward: bool) -> float:
    """From a channel's middle to the limit that its seed gives it."""
    width = channel.high - channel.low + channel.resolution
    edge = channel.high - channel.middle if upward else channel.middle - channel.low
    return edge + channel.resolution / 2 + channel.margin * width


@inner
def smooth(kind: int, given: float, channel: Record, sensor: Record) -> bool:
    """Move a channel toward its input, and set its departure. True if the input is out too."""
    channel.value += max(_GAINS[kind], 1 / sensor.readings) * (given - channel.value)
    upward = channel.value > channel.middle
    limit = reach(channel, upward)
    if kind == JUMP:
        limit += sensor.pace * sensor.held
    allowed = channel.allowed_high if upward else channel.allowed_low
    limit = max(limit, allowed)
    furthest = max(TUNING.lingering * limit, abs(given - channel.middle))
    offset = min(max(channel.value - channel.middle, -furthest), furthest)
    channel.value, channel.departure = channel.middle + offset, offset / limit
    return (given - channel.middle if upward else channel.middle - given) > limit


@inner
def move_baseline(residual: float, sensor: Record, channels: np.ndarray, is_out: bool) -> None:
    """The baseline is held still while anything is out, so a lasting fault does not fade."""
    jump = channels[JUMP]
    offset = jump.value - jump.middle
    limit = reach(jump, offset > 0)
    if is_out or abs(offset) > limit + sensor.pace * sensor.held:
        sensor.held += 1
        return
    if abs(offset) > limit:  # its own wander would by now explain the move
        sensor.baseline = residual
    sensor.held, sensor.behind = 0, min(sensor.behind + 1, TUNING.baseline_memory)
    sensor.baseline += (residual - sensor.baseline) / sensor.behind


@inner
def note_repair(residual: float, sensor: Record, channels: np.ndarray) -> None:
    """A return to the seed's normal from far outside it is no jump."""
    relation = channels[RELATION]
    away = max(relation.low - sensor.baseline, sensor.baseline - relation.high)
    is_back = away > 0 and relation.low <= residual <= relation.high
    if is_back and away > reach(channels[JUMP], residual > sensor.baseline):
        sensor.baseline = residual


@inner
def grow(channel: Record, share: float) -> None:
    """Let a quiet channel's envelope follow it outward, by at most `share` of its width."""
    width = channel.high - channel.low + channel.resolution
    if width < channel.widest:
        channel.high = max(channel.high, min(channel.value, channel.high + share * width))
        channel.low = min(channel.low, max(channel.value, channel.low - share * width))
