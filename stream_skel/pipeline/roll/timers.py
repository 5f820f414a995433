"""A timer for each source, which runs on the readings' time and restarts at each reading.

The time is the median of the latest three readings' times, so no lone wrong time moves it. A source
counts as heard when its reading arrives, so it does not matter if its own clock is off.
"""

from collections.abc import Callable, Iterable
from itertools import compress

import msgspec
import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import NO_TIME, times
from stream_skel.storage import Document

_NOW, _LAST, _BEFORE_LAST, _ONLY_HEARD = range(4)
_LIGHT, _SEVERAL = -1, -2  # in place of a source's slot
_ABSURD = round(TUNING.absurd_seconds * times.SECOND)


@inner
def _tick(clock: np.ndarray, time: int) -> int:
    """Take a reading's time, and give the clock's step. Late readings do not put it back."""
    if clock[_NOW] == NO_TIME:
        clock[_NOW] = clock[_LAST] = clock[_BEFORE_LAST] = time
    median = max(min(time, clock[_LAST]), min(max(time, clock[_LAST]), clock[_BEFORE_LAST]))
    clock[_BEFORE_LAST], clock[_LAST], step = clock[_LAST], time, median - clock[_NOW]
    if not -_ABSURD < step < 0:
        clock[_NOW] = median
    return step


@lean
def _run(
    sent: np.ndarray, codes: np.ndarray, slots: np.ndarray, clock: np.ndarray, timers: np.ndarray
) -> tuple[int, bool]:
    left, patience = timers[0], timers[1]
    for i in range(len(sent)):
        slot, run_out = slots[codes[i]], 0
        step = 0 if sent[i] == NO_TIME else _tick(clock, sent[i])
        # Timers wait for a second source, since one alone may head a file that is sorted by source.
        clock[_ONLY_HEARD] = slot if clock[_ONLY_HEARD] in (NO_TIME, slot) else _SEVERAL
        for j in range(len(left) if step > 0 and clock[_ONLY_HEARD] == _SEVERAL else 0):
            # A gap in the whole stream, or a clock that is set, uses up at most half of a timer.
            left[j] -= min(step, patience[j] / 2)
            run_out += left[j] < 0
        if slot != _LIGHT:
            run_out, left[slot] = run_out - (left[slot] < 0), patience[slot]
        if run_out:
            return i + 1, True
    return len(sent), False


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

    def run(self, sent: np.ndarray, codes: np.ndarray, names: Iterable[str]) -> tuple[int, bool]:
        """Take readings until a timer runs out, and say how many and whether one did."""
        slots = np.array([self._slots.get(name, _LIGHT) for name in names])
        return _run(sent, codes, slots, self.clock, self._timers)

    def run_out(self) -> dict[str, np.ndarray]:
        """Each such timer, to be set again: the microseconds that are left, and its length."""
        names = compress(self._slots, self._timers[0] < 0)
        return {name: self._timers[:, self._slots[name]] for name in names}

    def _use(self, timers: dict[str, list[float]]) -> None:
        self._slots = {name: slot for slot, name in enumerate(timers)}
        self._timers = np.array([*timers.values()], float).reshape(len(timers), 2).T.copy()

    def to_state(self) -> Document:
        timers = dict(zip(self._slots, self._timers.T.tolist(), strict=True))
        return {"clock": self.clock, "timers": timers}

    def restore(self, state: Document) -> None:
        saved.fill(self.clock, state["clock"])
        self._use(msgspec.convert(state["timers"], dict[str, list[float]]))
