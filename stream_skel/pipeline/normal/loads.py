"""A fault that comes and goes with the load, as a leak does with the pressure.

A sensor's *load* is the value that the others expect of it. If its departure has been larger toward
one end of that, readings toward the other end say nothing of a repair. A fault that sets in at a
threshold looks repaired the first time that it goes. So the record of loads and departures is kept
until the sensor is well where it was out, and a relapse shows the link.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.saved import Record


@inner
def is_elsewhere(sensor: Record) -> bool:
    """Whether the load is far from those at which the sensor has been out."""
    load = sensor.sized_loads / sensor.sizes
    deviation = np.sqrt(max(sensor.sized_load_squares / sensor.sizes - load**2, 0))
    return abs(sensor.expected - load) > TUNING.other_load * (deviation + TUNING.same_load)


@inner
def _add(sensor: Record, size: float) -> tuple[float, float]:
    """Gives the mean load of the departures, and how far that is from the mean of all loads."""
    sensor.noted += 1
    sensor.loads += sensor.expected
    sensor.load_squares += sensor.expected**2
    sensor.sizes += size
    sensor.size_squares += size**2
    sensor.sized_loads += size * sensor.expected
    sensor.sized_load_squares += size * sensor.expected**2
    load = sensor.sized_loads / sensor.sizes
    return load, load - sensor.loads / sensor.noted


@inner
def note_well(sensor: Record) -> None:
    """Add a reading that is not out. It counts at the load of the departures, or past that."""
    load, shift = _add(sensor, 0.0)
    sensor.owed -= np.sign(shift) * (load - sensor.expected) < TUNING.same_load
    sensor.by_load *= sensor.owed > 0


@inner
def note_out(sensor: Record, size: float) -> None:
    """Add one that is. Only these can prove a link, since the load moves on after repairs too."""
    if not sensor.owed:
        sensor.noted = sensor.loads = sensor.load_squares = 0
        sensor.sizes = sensor.size_squares = sensor.sized_loads = sensor.sized_load_squares = 0
    sensor.owed = TUNING.calm
    load, shift = _add(sensor, size)
    load_variance = sensor.load_squares / sensor.noted - (sensor.loads / sensor.noted) ** 2
    times_out = sensor.sizes**2 / sensor.size_squares  # fewer, if a few outweigh the rest
    relative_size_variance = sensor.noted / times_out - 1
    is_large = shift**2 > TUNING.load_shift**2 * (load_variance + TUNING.same_load**2)
    is_correlated = shift**2 > TUNING.load_correlation**2 * load_variance * relative_size_variance
    is_usual = sensor.low <= load <= sensor.high  # or it may never come again
    sensor.by_load = is_large and is_correlated and is_usual and times_out > TUNING.fewest_alike
