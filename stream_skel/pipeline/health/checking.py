"""The kernel that checks each reading of each sensor."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline.health.meters import rate
from stream_skel.pipeline.health.runs import count_runs, has_stood_still, is_silent
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.saved import Record, record

CONDITIONS = (None, "frozen", "silent", "garbled")
SOUND, FROZEN, SILENT, GARBLED = range(4)

SENSOR = record(
    # What the seed showed.
    low="the range of its trusted values, as they were sent",
    high="",
    low_code="its error codes, or NaN",
    high_code="",
    is_meter="1 if it only counts up, and is judged by its increments",
    turn="a full turn if it is an angle, or else 0",
    heading="the middle of the turn to which an angle is brought",
    revolves="1 if that angle goes all round, and is followed from turn to turn instead",
    seed_size="the values from which its usual runs were learnt",
    is_learning="nonzero until its seed or its warm-up ends",
    moves="the values that differed from the one before",
    zeros="the share that were zero",
    longest_repeats="its longest and second longest run of one value",
    usual_repeats="",
    longest_absence="and of rows without it",
    usual_absence="",
    # What it has done lately.
    last="its latest value",
    last_step="the size of the step to that value",
    repeats="the readings in a row with that value",
    absence="the rows since it sent anything",
    elapsed="the intervals since a meter's latest value",
    probation="the sound readings that it must send before it has recovered",
    penalty="the probation that its last garbled reading brought, fading",
    condition="an index into CONDITIONS",
    rows="the rows since a meter's latest value",
    rate="its latest rate",
    off_beat="its values in a row that came late, or as a negative number early",
)
_DECIMALS = 9  # a float32 has no more than this


@inner
def _unrounded(value: float, sensor: Record) -> float:
    """A value outside the seed's range, brought back into it if only rounding put it there."""
    nearest = min(max(value, sensor.low), sensor.high)
    error, middle = abs(value - nearest), (sensor.low + sensor.high) / 2
    if not error <= TUNING.rounding_share * abs(value):
        return value
    is_float32 = np.float32(value) == nearest or np.float32(nearest) == value
    if is_float32 and sensor.low == sensor.high and error < 0.5:  # whole numbers are exact
        return nearest
    step = 1.0
    for _ in range(_DECIMALS):
        if abs(np.rint(value / step) * step - value) <= 1e-15 * abs(value):
            hides_range = step > sensor.high - sensor.low
            return middle if hides_range and error <= step / 2 else value
        step /= 10
    return value


@inner
def _as_judged(value: float, before: float, sensor: Record) -> float:
    if sensor.is_meter:
        return rate(value - before, sensor)
    if sensor.turn:
        value -= sensor.turn * np.rint((value - sensor.heading) / sensor.turn)
        sensor.heading = value if sensor.revolves else sensor.heading
        return value
    is_in_range = sensor.low <= value <= sensor.high
    # A sensor that leapt to a strange value, or to none at all, must still page.
    has_glided = value != 0 and sensor.last_step < TUNING.glide * (sensor.high - sensor.low)
    is_plausible = is_in_range or has_glided
    if has_stood_still(TUNING.shortest_doubt, sensor) and is_plausible:
        return np.nan
    return value if is_in_range else _unrounded(value, sensor)


@inner
def _condition(value: float, is_garbled: bool, sensor: Record) -> int:
    if is_garbled:
        if sensor.probation == 0:
            sensor.penalty = np.ceil(max(2 * sensor.penalty, TUNING.shortest_fault))
        sensor.probation = sensor.penalty
    elif not np.isnan(value):
        sensor.probation = max(sensor.probation - 1, 0.0)
        sensor.penalty = max(sensor.penalty - TUNING.forgiving * (sensor.probation == 0), 0.0)
    if is_silent(sensor):
        return SILENT
    if sensor.probation > 0:
        return GARBLED
    return FROZEN if has_stood_still(TUNING.shortest_fault, sensor) else SOUND


@lean
def check(
    numbers: np.ndarray,
    garbled: np.ndarray,
    intervals: np.ndarray,
    sensors: np.ndarray,
    start: int,
    values: np.ndarray,
    failing: np.ndarray,
) -> int:
    """Fill in `values` and `failing` (n, d), from the row `start` on.

    Stops after a row at which a sensor's condition changes, and gives that row; or else gives n.
    `garbled` is (n, d), or has no rows if nothing is. `intervals` is (n,), as in `Stretch`.
    """
    for i in range(start, len(numbers)):
        changed = False
        for j in range(len(sensors)):
            sensor, value = sensors[j], numbers[i, j]
            before, is_garbled = sensor.last, len(garbled) > 0 and garbled[i, j]
            sensor.elapsed += intervals[i]
            sensor.rows += 1
            count_runs(value, is_garbled, sensor)
            is_code = value == sensor.low_code or value == sensor.high_code
            failing[i, j] = is_code and sensor.repeats >= TUNING.code_run
            condition = _condition(value, is_garbled or failing[i, j], sensor)
            changed |= condition != sensor.condition
            sensor.condition = condition
            values[i, j] = (
                np.nan if is_code or np.isnan(value) else _as_judged(value, before, sensor)
            )
        if changed:
            return i
    return len(numbers)
