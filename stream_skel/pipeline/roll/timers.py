"""A timer for each source, which runs on the readings' time and restarts at each reading.

The time is the median of the latest three readings' times, so no lone wrong time moves it. A source
counts as heard when its reading arrives, so it does not matter if its own clock is off.
"""

import zlib
from collections.abc import Callable, Iterable
from itertools import compress

import msgspec
import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.roll.clock import ABSURD, JUMPED, SEVERAL, STILL, read
from stream_skel.readings import NO_TIME
from stream_skel.storage import Document

_NOW, _LAST, _BEFORE_LAST, _ONLY_HEARD = range(4)


@inner
def _tick(clock: np.ndarray, time: int) -> int:
    """Take a reading's time, and give the clock's step. Late readings do not put it back."""
    if clock[_NOW] == NO_TIME:
        clock[_NOW] = clock[_LAST] = clock[_BEFORE_LAST] = time
    median = max(min(time, clock[_LAST]), min(max(time, clock[_LAST]), clock[_BEFORE_LAST]))
    clock[_BEFORE_LAST], clock[_LAST], step = clock[_LAST], time, median - clock[_NOW]
    if not -ABSURD < step < 0:
        clock[_NOW] = median
    return step


@inner
def _count_down(time: int, source: int, clock: np.ndarray, timers: np.ndarray) -> bool:
    """Returns whether a timer has run out."""
    left, patience, run_out = timers[0], timers[1], 0
    step = 0 if time == NO_TIME else _tick(clock, time)
    # Timers wait for a second source, since one alone may head a file that is sorted by source.
    clock[_ONLY_HEARD] = source if clock[_ONLY_HEARD] in (NO_TIME, source) else SEVERAL
    for j in range(len(left) if step > 0 and clock[_ONLY_HEARD] == SEVERAL else 0):
        # A gap in the whole stream, or a clock that is set, uses up at most half of a timer.
        left[j] -= min(step, patience[j] / 2)
        run_out += left[j] < 0 and j != source
    if source >= 0:
        left[source] = patience[source]
    return run_out > 0


@lean
def take_readings(
    rows: np.ndarray,
    times: np.ndarray,
    codes: np.ndarray,
    sources: np.ndarray,
    stamps: np.ndarray,
    rules: tuple[int, int, bool],
    coarse: np.ndarray,
    clock: np.ndarray,
    timers: np.ndarray,
) -> tuple[int, int, bool]:
    """Show a batch's `rows` to the fleet's `coarse` clock and to the timers, and fill in `stamps`.

    `sources` is as `Timers.numbers` gives it. `rules` has that clock's step and idle time, and
    whether a mere advance matters. Stops after a move that matters, or once a timer has run out.
    Gives the number of rows taken, the move, and whether a timer has.
    """
    step, idle, may_expire = rules
    for i, row in enumerate(rows):
        stamps[i], move = read(times[row], sources[codes[row]], step, idle, coarse)
        has_run_out = _count_down(times[row], sources[codes[row]], clock, timers)
        if has_run_out or move == JUMPED or (move != STILL and may_expire):
            return i + 1, move, has_run_out
    return len(rows), STILL, False


class Timers:
    def __init__(self) -> None:
        self.clock = np.full(_ONLY_HEARD + 1, NO_TIME, np.int64)
        self._use({})
        self.outdated = True
        """Whether the fleet's sources may have changed since `keep_for`."""

    @property
    def now(self) -> int:
        return int(self.clock[_NOW])

    def keep_for(self, names: Iterable[str], patience_of: Callable[[str], int]) -> None:
        """Have a timer for just these sources."""
        timers, self.outdated = self.to_state()["timers"], False
        self._use({name: timers.get(name) or [patience_of(name)] * 2 for name in names})

    def numbers(self, names: Iterable[str]) -> list[int]:
        """Each source's place among the timers; or a negative checksum, if it has no timer."""
        slots = self._slots
        return [slots[name] if name in slots else ~zlib.crc32(name.encode()) for name in names]

    def run_out(self) -> dict[str, np.ndarray]:
        """Each such timer, to be set again: the microseconds that are left, and its length."""
        names = compress(self._slots, self.table[0] < 0)
        return {name: self.table[:, self._slots[name]] for name in names}

    def _use(self, timers: dict[str, list[float]]) -> None:
        self._slots = {name: slot for slot, name in enumerate(timers)}
        self.table = np.array([*timers.values()], float).reshape(len(timers), 2).T.copy()

    def to_state(self) -> Document:
        timers = dict(zip(self._slots, self.table.T.tolist(), strict=True))
        return {"clock": self.clock, "timers": timers}

    def restore(self, state: Document) -> None:
        saved.fill(self.clock, state["clock"])
        self._use(msgspec.convert(state["timers"], dict[str, list[float]]))
