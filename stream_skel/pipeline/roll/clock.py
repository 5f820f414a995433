"""The fleet's event time, by which idle sources expire.

It moves in coarse steps, and only when a run of readings agree, so that no late, repeated or absurd
time moves it. It advances only if several sources are in that run, since one source's backlog says
nothing of how long the others have been silent.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline import saved
from stream_skel.readings import NO_TIME, times

STILL, ADVANCED, JUMPED, LEAPT = range(4)
"""What a reading does to the clock. A leap is an advance by more than the idle time, as after an
outage. After a jump, earlier times mean nothing."""
SEVERAL = np.iinfo(np.int64).max
"""In place of the number that stands for one source."""
ABSURD = 366 * times.DAY
"""A jump of so much more than the idle time is a clock's fault, and expires nothing."""
IDLE = 7 * times.DAY
"""A light source's idle time by default. One that reports daily survives a long weekend."""
TICKS = 8
"""The checks for idle sources in one idle time."""
WITNESSES = 16
"""The readings in a row that must agree before the fleet's clock moves on."""

_NOW, _RUN_KIND, _RUN_LENGTH, _RUN_EARLIEST, _RUN_SOURCE = range(5)


@inner
def read(time: int, source: int, step: int, idle: int, state: np.ndarray) -> tuple[int, int]:
    """Gives when the reading's source counts as last heard, and the clock's move."""
    now = state[_NOW]
    if time == NO_TIME:
        return now, STILL
    kind, stamp = ADVANCED if time >= now + step else STILL, max(now, time)
    if now == NO_TIME or abs(time - now) > idle + ABSURD:
        kind, stamp = JUMPED, now
    if kind == STILL or kind != state[_RUN_KIND]:
        state[_RUN_KIND], state[_RUN_LENGTH], state[_RUN_EARLIEST] = kind, 0, time
        state[_RUN_SOURCE] = source
    elif source != state[_RUN_SOURCE]:
        state[_RUN_SOURCE] = SEVERAL
    state[_RUN_LENGTH] += 1
    state[_RUN_EARLIEST] = min(state[_RUN_EARLIEST], time)
    is_agreed = kind == JUMPED or (kind == ADVANCED and state[_RUN_SOURCE] == SEVERAL)
    if not is_agreed or state[_RUN_LENGTH] < WITNESSES:
        return stamp, STILL
    state[_NOW], state[_RUN_KIND] = state[_RUN_EARLIEST], STILL
    return stamp, LEAPT if kind == ADVANCED and state[_NOW] - now > idle else kind


class Clock:
    def __init__(self, idle_seconds: float | None, longest_step: float = np.inf) -> None:
        self.idle = round(times.SECOND * idle_seconds) if idle_seconds else IDLE
        """In microseconds, like every time here."""
        self.step = max(round(min(self.idle // TICKS, longest_step)), 1)
        self.state = np.array([NO_TIME, STILL, 0, 0, 0], np.int64)

    @property
    def now(self) -> int:
        return int(self.state[_NOW])

    def restore(self, state: np.ndarray) -> None:
        """A run that was saved without its source starts again."""
        if state.shape == (_RUN_SOURCE,):
            state = np.array([state[_NOW], STILL, 0, 0, 0], np.int64)
        saved.fill(self.state, state)
