"""The kernel that judges each sensor of each reading. A seed's limits come from it too."""

from typing import Any, NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline.expectation import troubles
from stream_skel.pipeline.expectation.channels import grow, measure, resume
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.residuals import expected_value, find_residuals
from stream_skel.pipeline.expectation.tuning import JUMP, RELATION, TUNING
from stream_skel.pipeline.saved import Record

_PLAIN_BAND = 3.0  # standard deviations, for a sensor that has no limits
_GROWS_EVERY = 4  # readings; a smoothed channel hardly moves between them
NO_FLAGS, NO_NUMBERS = np.zeros(0, bool), np.zeros(0)
NO_TRACE = np.zeros((0, 0, 0), np.float32)


class Readings(NamedTuple):
    """n readings of d sensors."""

    values: np.ndarray
    """(n, d), with NaN where absent."""
    failing: np.ndarray
    """(n, d) where that value is an error code."""
    intervals: np.ndarray = NO_NUMBERS
    """(n,) the time since the reading before, in usual intervals; empty if that is unknown."""
    modes: np.ndarray = NO_NUMBERS
    """(n,) a number for the way in which the source was running; empty if it has but one,
    and -1 for a rare one."""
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
def _follow_drift(sensor: Record, relation: Record) -> None:
    """A sudden fault is no drift, nor is what only an operator's answer keeps inside the limits."""
    is_inside = -relation.below < relation.value - relation.middle < relation.above
    if sensor.trouble == troubles.OF_DRIFT or (is_inside and sensor.held == 0):
        sensor.drift += (relation.value - sensor.drift) / TUNING.drift_memory


@lean
def _judge(
    given: tuple[
        np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, int
    ],
    normal: tuple[np.ndarray, np.ndarray, np.ndarray],
    verdicts: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    placed: np.ndarray,
    trace: np.ndarray,
    start: int,
) -> int:
    values, failing, intervals, modes, vouched, seconds, lasting, first = given
    weights, sensors, channels = normal
    expected, band, departure, trouble, excess = verdicts
    for i in range(start, len(values)):
        for j in range(len(sensors) * (len(intervals) > 0 and intervals[i] > TUNING.gap)):
            resume(sensors[j])
        find_residuals(values[i], failing[i], weights, sensors, channels, placed)
        mode, is_vouched = modes[i] if len(modes) else -1.0, len(vouched) > 0 and vouched[i]
        worst, is_quiet, any_ended = 0.0, True, False
        for j in range(len(sensors)):
            sensor, own = sensors[j], channels[j]
            expected[i, j] = band[i, j] = departure[i, j] = np.nan
            size, sensor.goes_on = 0.0, failing[i, j]
            if sensor.age == 0:
                measure(values[i, j], sensor, own)
                _follow_drift(sensor, own[RELATION])
                size, departure[i, j] = abs(sensor.departure), sensor.departure
                expected[i, j], limit = expected_value(sensor, own), own[JUMP].above
                band[i, j] = sensor.scale * (limit if limit < np.inf else _PLAIN_BAND)
                for kind in range(len(trace)):
                    trace[kind, j, i] = own[kind].value
            elif sensor.goes_on:
                size = departure[i, j] = TUNING.absurd
                expected[i, j] = sensor.centre
            if size > 1 or sensor.evidence > 0 or sensor.trouble:
                if sensor.evidence == 0 and not sensor.trouble:
                    troubles.begin_spell(sensor, own, first + i)
                if sensor.age <= sensor.gap or sensor.goes_on:
                    sensor.lasted += seconds[i] if len(seconds) else sensor.goes_on
                if sensor.age == 0 or sensor.goes_on:
                    troubles.note_extremes(values[i, j], is_vouched, sensor, own)
                    troubles.weigh(0.0 if is_vouched else size, lasting, sensor, own)
                    troubles.count_calm(0.0 if is_vouched else size, mode, sensor, own)
                is_quiet, any_ended = False, any_ended or sensor.ended > 0
            trouble[i, j], worst = sensor.trouble, max(worst, size)
        excess[i] = worst
        if is_quiet and (first + i) % _GROWS_EVERY == 0:
            for j in range(len(sensors)):
                for kind in range(channels.shape[1] * (sensors[j].age == 0)):
                    grow(channels[j, kind], _GROWS_EVERY * TUNING.growth / sensors[j].readings)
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
    given: Any = tuple(readings)  # numba takes longer to tell the type of a named tuple
    wanted: Any = tuple(verdicts)
    return _judge(given, arrays, wanted, placed, trace, start)
