"""A meter's rate, from readings whose times may be when they arrived and not when they were taken.

A reading that comes off the beat has two rates: by the clock, and by the count of readings. The one
nearer to the meter's latest rate is believed, until the beat itself is seen to have changed.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.readings.numbers import MAX_VALUE


@inner
def rate(used: float, sensor: Record) -> float:
    """What was used in a usual interval. A fall is a reset, and says nothing of that."""
    elapsed, rows = sensor.elapsed, sensor.rows
    sensor.elapsed = sensor.rows = 0.0
    side = np.sign(elapsed - rows)
    sensor.off_beat = side + (sensor.off_beat if side * sensor.off_beat > 0 else 0.0)
    if not used >= 0:
        return np.nan
    by_clock, by_count = used / elapsed, used / rows
    may_count = abs(sensor.off_beat) < TUNING.new_beat or elapsed < TUNING.burst * rows
    is_nearer = abs(by_count - sensor.rate) < abs(by_clock - sensor.rate)
    sensor.rate = min(by_count if may_count and is_nearer else by_clock, MAX_VALUE)
    return sensor.rate
