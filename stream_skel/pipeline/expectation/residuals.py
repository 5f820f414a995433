"""What the other sensors predict of each one, with an absent or faulty sensor allowed for."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.expectation.channels import FURTHEST, place, resume
from stream_skel.pipeline.expectation.tuning import JUMP, LEVEL, RELATION, TUNING
from stream_skel.pipeline.saved import Record


@inner
def _soften(placed: float, sensor: Record) -> float:
    """Relations are not trusted far outside the range in which they were learnt."""
    inside = min(max(placed, sensor.low), sensor.high)
    if inside == placed:
        return placed
    past = sensor.softness * np.log1p(abs(placed - inside) / sensor.softness)
    return inside + np.copysign(past, placed - inside)


@inner
def _unsoften(soft: float, sensor: Record) -> float:
    inside = min(max(soft, sensor.low), sensor.high)
    if inside == soft:
        return soft
    past = min(sensor.softness * np.expm1(abs(soft - inside) / sensor.softness), FURTHEST)
    return inside + np.copysign(past, soft - inside)


@inner
def _residual(j: int, weights: np.ndarray, placed: np.ndarray) -> float:
    first, residual = j - j % TUNING.block, 0.0
    for k in range(min(TUNING.block, len(placed) - first)):
        residual += weights[j, k] * placed[np.uintp(first + k)]
    return residual


@inner
def _usual_residual(sensor: Record, channels: np.ndarray) -> float:
    return sensor.baseline if sensor.wanders else channels[RELATION].middle


@inner
def _stand_in(
    j: int, weights: np.ndarray, sensors: np.ndarray, channels: np.ndarray, placed: np.ndarray
) -> None:
    """Put an overdue sensor where the others expect it, as far as it may have moved.

    It stays in doubt only as far as those others are overdue too.
    """
    sensor, first, unknown = sensors[j], j - j % TUNING.block, 0.0
    error = _residual(j, weights, placed) - _usual_residual(sensor, channels[j])
    placed[j] -= min(max(error, -sensor.overdue), sensor.overdue)
    for k in range(first, min(first + TUNING.block, len(sensors))):
        unknown += abs(weights[j, k - first]) * sensors[k].overdue * (k != j)
    sensor.doubt = min(sensor.overdue, unknown)


@inner
def _excuse(j: int, doubt: float, least: float, weights: np.ndarray, sensors: np.ndarray) -> None:
    """Take sensor j's doubt out of the residuals whose suspicion is under `least`."""
    first = j - j % TUNING.block
    for k in range(first, min(first + TUNING.block, len(sensors))):
        other = sensors[k]
        if k != j and other.suspicion < least:
            slack = abs(weights[k, j - first]) * doubt
            explained = min(max(other.error, -slack), slack)
            other.residual, other.error = other.residual - explained, other.error - explained


@inner
def find_residuals(
    values: np.ndarray,
    failing: np.ndarray,
    weights: np.ndarray,
    sensors: np.ndarray,
    channels: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Set each sensor's `residual` for one reading. `placed` is scratch.

    Of the sensors whose residuals are out, the furthest is the culprit. One that is nearly as far
    is not excused by it, since within their ranges nothing tells which of two in step is wrong.
    """
    for j in range(len(sensors)):
        sensor = sensors[j]
        if np.isnan(values[j]) or failing[j] or sensor.scale == 0:
            sensor.age += 1
            anywhere = sensor.softness + abs(sensor.placed)
            moved = max(sensor.age - sensor.gap, 0.0) * sensor.step
            sensor.overdue = min(moved, anywhere) if sensor.started else anywhere
        else:
            if sensor.age > TUNING.gap * (sensor.gap + 1):
                resume(sensor)
            sensor.age = sensor.overdue = sensor.doubt = 0.0
            sensor.placed = _soften(place(values[j], sensor), sensor)
        placed[j] = sensor.placed
    for j in range(len(sensors)):
        if sensors[j].overdue > 0:
            _stand_in(j, weights, sensors, channels, placed)
    culprit, furthest = -1, 1.0
    for j in range(len(sensors)):
        sensor = sensors[j]
        sensor.residual = _residual(j, weights, placed)
        sensor.error = sensor.residual - _usual_residual(sensor, channels[j])
        sensor.suspicion = abs(sensor.error) / channels[j, JUMP].above if sensor.age == 0 else 0.0
        if sensor.suspicion > 1:  # of two in step, the one that has also left its range is wrong
            reach = max(channels[j, LEVEL].above, sensor.high - sensor.low)
            sensor.suspicion *= max(abs(sensor.placed) / reach, 1.0) ** 2
        if sensor.suspicion > furthest:
            culprit, furthest = j, sensor.suspicion
    for j in range(len(sensors)):
        if sensors[j].doubt > 0 or j == culprit:
            doubt = abs(sensors[j].error) if j == culprit else sensors[j].doubt
            least = TUNING.nearly_as_far * furthest if j == culprit else np.inf
            _excuse(j, doubt, least, weights, sensors)


@inner
def expected_value(sensor: Record, channels: np.ndarray) -> float:
    """In the sensor's own units. That of a steady sensor follows no drift."""
    placed = _unsoften(sensor.placed - sensor.error, sensor)
    if abs(channels[LEVEL].departure) > 1 or sensor.low == sensor.high:  # others may go with it
        placed = min(max(placed, sensor.low), sensor.high)
    elif not sensor.wanders:  # outside the seed's range, expect it no further than it is
        placed = min(max(placed, min(sensor.low, sensor.level_1)), max(sensor.high, sensor.level_1))
    return sensor.centre + sensor.scale * placed
