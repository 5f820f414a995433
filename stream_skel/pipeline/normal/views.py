"""The ways of looking at one sensor. Most use a median of three, so a lone spike shows in one only.

spike     this very reading's distance from the sensor's recent past
jump      the same, lasting; it stands until it is undone
relation  its distance from what the other sensors expect
level     its value
noise     the size of its steps
clock     its distance from what is usual at this hour of the week
stay      how long it has stayed near one level, signed by the half of its range
unrest    the square of its steps, switches included, which tells how often it cycles
"""

import numpy as np

from stream_skel.jit.compiling import inlined, inner
from stream_skel.pipeline.normal.tuning import (
    CLOCK,
    JUMP,
    LEVEL,
    NOISE,
    RECENT,
    RELATION,
    SPIKE,
    STAY,
    TUNING,
    UNREST,
)
from stream_skel.pipeline.saved import Record

_NEAR = 0.25  # of a sensor's range, within which it stays at one level


@inner
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@inner
def usual_jump(sensor: Record) -> float:
    return sensor.jitter * max(sensor.swing / sensor.usual_swing, 1.0)


@inlined
def _jump(sensor: Record) -> float:
    if sensor.leap:
        side = np.sign(sensor.leap)
        sudden, left = side * (sensor.own - sensor.baseline), side * (sensor.own - sensor.before)
        sensor.leap, sensor.peak = side * max(abs(sensor.leap), sudden), max(sensor.peak, left)
        if left > TUNING.back * sensor.peak and sudden > -TUNING.undone * abs(sensor.leap):
            return side * left / sensor.unit
        sensor.leap, sensor.settling = 0, TUNING.settling
    if sensor.settling or sensor.started < TUNING.settling:
        sensor.baseline = sensor.own
    return (sensor.own - sensor.baseline) / usual_jump(sensor)


@inner
def _as_far_as_it_moved(jump: float, sensor: Record) -> float:
    """What is expected may leap as another skeleton takes over, which is no jump of the sensor.

    So it must itself have left its recent level that way, or else the slope that it was on.
    """
    side, off_level = np.sign(jump), sensor.level - sensor.lately
    off_slope = sensor.placed - sensor.level_2 - 2 * sensor.glide
    sensor.lately += off_level / TUNING.settling
    sensor.glide += (sensor.level_1 - sensor.level_2 - sensor.glide) / TUNING.settling
    if sensor.leap or not sensor.follows:
        return jump
    moved = max(side * off_level, side * off_slope, 0.0)
    return side * min(abs(jump), moved / TUNING.own_share / usual_jump(sensor))


@inner
def _signed_stay(sensor: Record) -> float:
    return np.copysign(sensor.stay, 2 * sensor.anchor - sensor.low - sensor.high)


@inlined
def look(sensor: Record, jitter: float, by_clock: float, views: np.ndarray) -> None:
    """Fill in `views`. `jitter` is that of the present way of running; `by_clock` may be NaN."""
    level, width = sensor.placed, sensor.high - sensor.low
    error = (level - sensor.expected) / sensor.deviation if width else 0.0
    own = level - sensor.follows * sensor.expected
    if not sensor.started:
        sensor.level_1 = sensor.level_2 = sensor.lately = sensor.anchor = level
        sensor.own_1 = sensor.own_2 = sensor.baseline = own
        sensor.error_1 = sensor.error_2 = sensor.clock_1 = sensor.clock_2 = sensor.stay = 0.0
        sensor.jitter = jitter
    sensor.started += 1
    jitter *= 1 + sensor.follows * (sensor.widening - 1)
    if sensor.first_deviation:  # its expected value moves when a partner is set aside
        added_doubt = sensor.deviation / sensor.widening - sensor.first_deviation
        jitter = max(jitter, sensor.follows * added_doubt)
    sensor.jitter = max(jitter, sensor.jitter + (jitter - sensor.jitter) / RECENT)
    step = abs(own - sensor.own_1) / sensor.jitter
    if not sensor.leap:
        swing = abs(sensor.own_2 - sensor.baseline) / sensor.jitter
        swing = min(swing, TUNING.wildest * max(sensor.swing, sensor.usual_swing))
        sensor.swing += (swing - sensor.swing) / TUNING.volatility_memory
    sensor.own = _median(own, sensor.own_1, sensor.own_2)
    views[LEVEL] = sensor.level = _median(level, sensor.level_1, sensor.level_2)
    views[JUMP] = _as_far_as_it_moved(_jump(sensor), sensor)
    views[SPIKE] = 0.0 if sensor.settling else (own - sensor.baseline) / sensor.jitter
    views[RELATION] = _median(error, sensor.error_1, sensor.error_2)
    if sensor.alone:  # its next reading may come hours later, when the burst is long over
        views[RELATION] = min(views[RELATION], error)
    views[NOISE] = min(step, sensor.step_2)  # a spike makes two large steps in a row, a jump one
    views[UNREST] = min(abs(level - sensor.level_1), width) ** 2
    views[CLOCK] = by_clock
    if not np.isnan(by_clock):
        views[CLOCK] = _median(by_clock, sensor.clock_1, sensor.clock_2)
        sensor.clock_1, sensor.clock_2 = by_clock, sensor.clock_1
    if abs(views[LEVEL] - sensor.anchor) > _NEAR * width:
        sensor.last_stay, sensor.anchor, sensor.stay = _signed_stay(sensor), views[LEVEL], 0
    sensor.stay += 1
    views[STAY] = _signed_stay(sensor)
    sensor.error_1, sensor.error_2 = error, sensor.error_1
    sensor.level_1, sensor.level_2 = level, sensor.level_1
    sensor.own_1, sensor.own_2 = own, sensor.own_1
    sensor.step_1, sensor.step_2 = step, sensor.step_1


@inner
def move_baseline(has_jumped: bool, sensor: Record) -> None:
    """The baseline goes with a jump, so that the one which undoes it is seen."""
    if has_jumped and not sensor.leap:
        sensor.before, sensor.leap = sensor.baseline, sensor.own - sensor.baseline
        sensor.baseline, sensor.unit = sensor.own, usual_jump(sensor)
        sensor.peak = sensor.held = 0
        left = sensor.before + sensor.follows * sensor.expected
        outside = max(sensor.low - left, left - sensor.high)
        sensor.was_well = outside < TUNING.returning * abs(sensor.leap) and not sensor.trouble
    elif sensor.leap and not has_jumped:
        sensor.leap, sensor.baseline = 0, sensor.own if sensor.trouble else sensor.before
    sensor.held += 1
    sensor.settling = max(sensor.settling - 1, 0)
    sensor.baseline += (sensor.own - sensor.baseline) / RECENT
