"""How much time passes between a source's readings, beside what is usual for it."""

from dataclasses import dataclass

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.readings import NO_TIME


@lean
def count_intervals(times: np.ndarray, last: int, usual: int, intervals: np.ndarray) -> int:
    for i in range(len(times)):
        ratio = (float(times[i]) - float(last)) / usual
        is_known = times[i] != NO_TIME and last != NO_TIME and ratio > 0
        is_on_time = 1 / TUNING.on_time < ratio < TUNING.on_time
        intervals[i] = ratio if is_known and not is_on_time else 1.0
        last = last if times[i] == NO_TIME else times[i]
    return last


@lean
def count_seconds(times: np.ndarray, latest: np.ndarray, most: float, seconds: np.ndarray) -> int:
    """Fill in how long each reading lasts, and keep the `latest` two times up to date."""
    for i in range(len(times)):
        seconds[i] = most
        if times[i] != NO_TIME:
            # The step from the reading before last is the true one after a late reading.
            step = (float(times[i]) - float(max(latest[0], latest[1]))) / 1e6
            seconds[i], latest[0], latest[1] = min(max(step, 0.0), most), latest[1], times[i]
    return len(times)


@dataclass
class Clock:
    usual: int = 0
    """The microseconds between the seed's readings; 0 if it had no times, or no steady beat."""
    last: int = NO_TIME
    longest: int = 0
    """The seed's second longest gap, since it may hold one outage."""

    def fit(self, times: np.ndarray) -> None:
        steps = np.diff(times[times != NO_TIME])
        self.usual, self.last = max(int(np.median(steps)), 0) if len(steps) else 0, NO_TIME
        self.longest = int(np.partition(steps, -2)[-2]) if len(steps) > 1 else 0

    def intervals(self, times: np.ndarray) -> np.ndarray:
        """For each reading, the usual intervals since the last. A late or repeated time gives 1."""
        intervals = np.ones(len(times))
        if self.usual:
            self.last = count_intervals(times, self.last, self.usual, intervals)
        return intervals
