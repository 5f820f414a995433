"""How long a sensor has repeated itself or been absent, beside what is usual for it."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.saved import Record


@inner
def _learn_runs(repeats: float, absence: float, sensor: Record) -> None:
    """Take in runs that have ended. The second longest is usual: the longest may be a fault."""
    sensor.usual_repeats = max(sensor.usual_repeats, min(repeats, sensor.longest_repeats))
    sensor.longest_repeats = max(sensor.longest_repeats, repeats)
    sensor.usual_absence = max(sensor.usual_absence, min(absence, sensor.longest_absence))
    sensor.longest_absence = max(sensor.longest_absence, absence)


@inner
def count_runs(value: float, is_garbled: bool, sensor: Record) -> None:
    if np.isnan(value):
        sensor.absence = 0 if is_garbled else sensor.absence + 1
        return
    has_moved = value != sensor.last
    if sensor.is_learning:
        _learn_runs(sensor.repeats * has_moved, sensor.absence, sensor)
        sensor.seed_size, sensor.moves = sensor.seed_size + 1, sensor.moves + has_moved
        sensor.zeros += ((value == 0) - sensor.zeros) / sensor.seed_size
    if has_moved:
        sensor.last_step, sensor.repeats = abs(value - sensor.last), 0
    sensor.repeats, sensor.absence, sensor.last = sensor.repeats + 1, 0, value


@inner
def is_silent(sensor: Record) -> bool:
    longest = max(TUNING.shortest_fault, TUNING.run_margin * sensor.usual_absence)
    return sensor.absence >= longest and not sensor.is_learning


@inner
def has_stood_still(least: int, sensor: Record) -> bool:
    """A meter, a set point, a flag and a count of rare events may all rest for ever."""
    if sensor.repeats < max(least, TUNING.run_margin * sensor.usual_repeats):
        return False
    rests_at_zero = sensor.last == 0 and sensor.zeros > TUNING.resting_share
    may_rest = sensor.is_meter or rests_at_zero or sensor.moves < TUNING.fewest_moves
    return not (sensor.is_learning or may_rest)
