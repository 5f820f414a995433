"""The fleet's event time, by which idle sources expire.

It moves in coarse steps, and only when a run of readings agree, so that no late, repeated or absurd
time moves it. It advances only if several sources are in that run, since one source's backlog says
nothing of how long the others have been silent.
"""

import zlib
from collections.abc import Iterable

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import NO_TIME

STILL, ADVANCED, JUMPED, LEAPT = range(4)
"""What a reading does to the clock. A leap is an advance by more than the idle time, as after an
outage. After a jump, earlier times mean nothing."""

_NOW, _RUN_KIND, _RUN_LENGTH, _RUN_EARLIEST, _RUN_SOURCE = range(5)
_SEVERAL = -1
"""In place of the checksum of the one source's name that is in the run so far."""


@lean
def _read(
    times: np.ndarray,
    codes: np.ndarray,
    checksums: np.ndarray,
    rules: tuple[int, int, int, int],
    state: np.ndarray,
    ticks: np.ndarray,
) -> None:
    """Fills in `ticks`, whose rows are what `Clock.read` gives."""
    (step, idle, absurd, witnesses), stamps, nows, moves = rules, ticks[0], ticks[1], ticks[2]
    for i in range(len(times)):
        time, source = times[i], checksums[codes[i]]
        now = stamps[i] = state[_NOW]
        if time != NO_TIME:
            if now == NO_TIME or abs(time - now) > absurd:
                kind = JUMPED
            else:
                kind, stamps[i] = ADVANCED if time >= now + step else STILL, max(now, time)
            if kind == STILL or kind != state[_RUN_KIND]:
                state[_RUN_KIND], state[_RUN_LENGTH], state[_RUN_EARLIEST] = kind, 0, time
                state[_RUN_SOURCE] = source
            elif source != state[_RUN_SOURCE]:
                state[_RUN_SOURCE] = _SEVERAL
            state[_RUN_LENGTH] += 1
            state[_RUN_EARLIEST] = min(state[_RUN_EARLIEST], time)
            agreed = kind == JUMPED or (kind == ADVANCED and state[_RUN_SOURCE] == _SEVERAL)
            if agreed and state[_RUN_LENGTH] >= witnesses:
                moves[i], state[_NOW], state[_RUN_KIND] = kind, state[_RUN_EARLIEST], STILL
                if kind == ADVANCED and state[_NOW] - now > idle:
                    moves[i] = LEAPT
        nows[i] = state[_NOW]


class Clock:
    def __init__(self, idle_seconds: float | None, step_seconds: float = np.inf) -> None:
        self.idle = round(1e6 * (idle_seconds or TUNING.idle_seconds))
        """In microseconds, like every time here."""
        step = max(round(min(self.idle // TUNING.ticks, 1e6 * step_seconds)), 1)
        absurd = self.idle + round(1e6 * TUNING.absurd_seconds)
        self._rules = step, self.idle, absurd, TUNING.witnesses
        self.state = np.array([NO_TIME, STILL, 0, 0, 0], np.int64)

    def restore(self, state: np.ndarray) -> None:
        """A run that was saved without its source starts again."""
        if state.shape == (_RUN_SOURCE,):
            state = np.array([state[_NOW], STILL, 0, 0, 0], np.int64)
        saved.fill(self.state, state)

    def read(
        self, times: np.ndarray, codes: np.ndarray, names: Iterable[str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each reading: when its source counts as last heard, the clock after it, and the
        clock's move. `codes` index the sources' `names`."""
        checksums = np.fromiter(map(zlib.crc32, map(str.encode, names)), np.int64)
        ticks = np.zeros((3, len(times)), np.int64)
        _read(times, codes, checksums, self._rules, self.state, ticks)
        return ticks[0], ticks[1], ticks[2]
