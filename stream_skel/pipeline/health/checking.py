"""The kernel that checks each reading of each sensor."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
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
    seed_size="the readings from which its usual runs are learnt",
    to_learn="those of them that are still to come",
    longest_repeat="its longest run of one value in them",
    longest_absence="and its longest absence",
    # What it has done lately.
    last="its latest value",
    repeats="the readings in a row with that value",
    absence="the readings since it sent anything",
    probation="the sound readings that it must send before it has recovered",
    penalty="the probation that the next garbled reading brings",
    condition="an index into CONDITIONS",
)
_DECIMALS = 9  # a float32 has no more than this


@inner
def _is_overlong(run: float, longest: float, least: int, sensor: Record) -> bool:
    return (
        run >= max(least, TUNING.run_margin * longest)
        and longest < TUNING.resting_share * sensor.seed_size
        and sensor.to_learn == 0
    )


@inner
def _has_stood_still(least: int, sensor: Record) -> bool:
    """A meter rests whenever nothing is used, and a count of rare events is mostly zero."""
    may_rest = sensor.is_meter or (sensor.last == 0 and sensor.longest_repeat > 1)
    return not may_rest and _is_overlong(sensor.repeats, sensor.longest_repeat, least, sensor)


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
            hides_range = step > sensor.high - sensor.low and step < 1
            return middle if hides_range and error <= step / 2 else value
        step /= 10
    return value


@inner
def _as_judged(value: float, before: float, sensor: Record) -> float:
    if sensor.is_meter:  # a fall is a reset, and says nothing of what was used
        return value - before if value >= before else np.nan
    if sensor.turn:
        return value - sensor.turn * np.rint((value - sensor.heading) / sensor.turn)
    if value < sensor.low or value > sensor.high:
        return _unrounded(value, sensor)
    # A sensor stuck on a strange value must still page, so only a plausible value is withheld.
    return np.nan if _has_stood_still(TUNING.shortest_doubt, sensor) else value


@inner
def _count_runs(value: float, is_garbled: bool, sensor: Record) -> None:
    if np.isnan(value):
        sensor.absence = 0 if is_garbled else sensor.absence + 1
    else:
        sensor.repeats = sensor.repeats + 1 if value == sensor.last else 1
        sensor.absence, sensor.last = 0, value
    if sensor.to_learn > 0 and sensor.repeats > 0:
        sensor.to_learn -= 1
        sensor.longest_repeat = max(sensor.longest_repeat, sensor.repeats)
        sensor.longest_absence = max(sensor.longest_absence, sensor.absence)


@inner
def _condition(value: float, is_garbled: bool, sensor: Record) -> int:
    if is_garbled:
        if sensor.probation == 0:
            sensor.penalty = min(
                max(2 * sensor.penalty, TUNING.first_probation), TUNING.longest_probation
            )
        sensor.probation = sensor.penalty
    elif sensor.probation > 0 and not np.isnan(value):
        sensor.probation -= 1
    if _is_overlong(sensor.absence, sensor.longest_absence, TUNING.shortest_fault, sensor):
        return SILENT
    if sensor.probation > 0:
        return GARBLED
    return FROZEN if _has_stood_still(TUNING.shortest_fault, sensor) else SOUND


@lean
def check(
    numbers: np.ndarray,
    garbled: np.ndarray,
    sensors: np.ndarray,
    start: int,
    values: np.ndarray,
    failing: np.ndarray,
) -> int:
    """Fill in `values` and `failing` (n, d), from the row `start` on.

    Stops after a row at which a sensor's condition changes, and gives that row; or else gives n.
    `garbled` is (n, d), or has no rows if nothing is.
    """
    for i in range(start, len(numbers)):
        changed = False
        for j in range(len(sensors)):
            sensor, value = sensors[j], numbers[i, j]
            before, is_garbled = sensor.last, len(garbled) > 0 and garbled[i, j]
            _count_runs(value, is_garbled, sensor)
            is_code = value == sensor.low_code or value == sensor.high_code
            failing[i, j] = is_code and sensor.repeats >= TUNING.code_run
            condition = _condition(value, is_garbled or failing[i, j], sensor)
            changed |= condition != sensor.condition
            sensor.condition = condition
            values[i, j] = np.nan if is_code else _as_judged(value, before, sensor)
        if changed:
            return i
    return len(numbers)
