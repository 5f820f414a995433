"""A timer for each source, which runs on the readings' time and restarts at each reading.

The time is the median of the latest three readings' times, so no lone wrong time moves it. A source
counts as heard when its reading arrives, so it does not matter if its own clock is off.
"""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import NO_TIME, times
from stream_skel.storage import Document

NEVER = np.iinfo(np.int64).max
_NOW, _LAST, _BEFORE_LAST = range(3)
_ABSURD = round(TUNING.absurd_seconds * times.SECOND)


@inner
def _tick(clock: np.ndarray, time: int) -> int:
    """Take a reading's time, and give the clock's step."""
    if clock[_NOW] == NO_TIME:
        for field in range(len(clock)):
            clock[field] = time
    median = max(min(time, clock[_LAST]), min(max(time, clock[_LAST]), clock[_BEFORE_LAST]))
    clock[_BEFORE_LAST], clock[_LAST] = clock[_LAST], time
    step = median - clock[_NOW]
    if step < 0 and step > -_ABSURD:  # late readings
        return 0
    clock[_NOW] = median
    return step


@lean
def _run(
    sent: np.ndarray, slots: np.ndarray, clock: np.ndarray, due: np.ndarray, patience: np.ndarray
) -> int:
    """Stops after a reading at which a timer runs out, and gives its place; or else gives n."""
    next_look, least_patience, started = NO_TIME, NEVER, 0
    for j in range(len(due)):
        least_patience = min(least_patience, patience[j])
        started += due[j] != NO_TIME
    for i in range(len(sent)):
        step = 0 if sent[i] == NO_TIME else _tick(clock, sent[i])
        now, slot = clock[_NOW], slots[i]
        if step < 0 or step > least_patience // 2:
            # A gap in the whole stream, or a clock that is set, uses up at most half of a timer.
            next_look = NO_TIME
            for j in range(len(due)):
                if due[j] != NO_TIME and due[j] != NEVER:
                    due[j] += step - min(max(step, 0), patience[j] // 2)
        if slot >= 0 and now != NO_TIME:
            if due[slot] == NO_TIME:
                # The second to be heard starts all. One alone may head a file sorted by source.
                started, next_look = started + 1, NO_TIME
                for j in range(len(due)):
                    if due[j] == NO_TIME and started > 1:
                        due[j] = now + patience[j]
            due[slot] = now + patience[slot]
            next_look = min(next_look, due[slot])
        if now > next_look:
            next_look = NEVER
            for j in range(len(due)):
                if due[j] != NO_TIME:
                    next_look = min(next_look, due[j])
            if now > next_look:
                return i
    return len(sent)


class Timers:
    def __init__(self) -> None:
        self.clock = np.full(3, NO_TIME, np.int64)
        self.slots: dict[str, int] = {}
        self.due, self.patience = np.zeros((2, 0), np.int64)
        """When each runs out, and its length. `due` is NO_TIME until it starts, NEVER once over."""
        self.outdated = True
        """Whether the fleet's sources may have changed since `keep_for`."""

    @property
    def now(self) -> int:
        return int(self.clock[_NOW])

    def keep_for(self, names: Iterable[str], patience_of: Callable[[str], int]) -> None:
        """Have a timer for just these sources. A new one runs from now, if the others do."""
        timers, running = self._timers(), np.count_nonzero(self.due != NO_TIME) > 1

        def new(name: str) -> tuple[int, int]:
            patience = patience_of(name)
            return self.now + patience if running else NO_TIME, patience

        self._use({name: timers.get(name) or new(name) for name in names})
        self.outdated = False

    def run(self, sent: np.ndarray, codes: np.ndarray, names: Iterable[str]) -> tuple[int, bool]:
        """Take readings until a timer runs out, and say how many and whether one did."""
        slots = np.array([self.slots.get(name, -1) for name in names], np.int64)
        place = _run(sent, slots[codes], self.clock, self.due, self.patience)
        return (place + 1, True) if place < len(sent) else (place, False)

    def run_out(self) -> list[str]:
        slots = np.flatnonzero((self.due < self.now) & (self.due != NO_TIME)).tolist()
        return list(map(list(self.slots).__getitem__, slots)) if slots else []

    def _timers(self) -> dict[str, tuple[int, int]]:
        pairs = zip(self.due.tolist(), self.patience.tolist(), strict=True)
        return dict(zip(self.slots, pairs, strict=True))

    def _use(self, timers: dict[str, tuple[int, int]]) -> None:
        self.slots = {name: slot for slot, name in enumerate(timers)}
        self.due, self.patience = np.array([*timers.values()], np.int64).reshape(-1, 2).T.copy()

    def to_state(self) -> Document:
        return {"clock": self.clock, "timers": self._timers()}

    def restore(self, state: Document) -> None:
        saved.fill(self.clock, state["clock"])
        self._use(msgspec.convert(state["timers"], dict[str, tuple[int, int]]))
