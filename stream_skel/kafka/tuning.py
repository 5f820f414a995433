"""The pace of a worker's loop. None of it changes what is decided, only when."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Pace:
    poll_ms: int = 100
    """An idle worker's wait for readings. They end it at once; a command has to outwait it."""
    turn_seconds: float = 0.015
    """The least between commits: a trickle would otherwise keep a core busy with transactions."""
    refresh_seconds: float = 0.25
    """Between looks for commands, queries and moved readings: quick to a person, and cheap."""
    restore_seconds: float = 1.0
    """After this long, a turn leaves further restores to the next, and the rest go on deciding."""
    registry_seconds: float = 2.0
    """Between tries to reach a schema registry that is down."""
    recount_seconds: float = 5.0
    """Between looks for added partitions, and how long the group then gets to take them on."""
    joining_seconds: float = 60.0
    """A rebalance that takes longer is given up, and begun again with a new client."""
    collection_seconds: float = 10.0
    """Between full collections of garbage, each of which takes tens of milliseconds."""
    first_pause: float = 0.2
    """The pause after a failure, which is most often a rebalance. Each further one doubles it."""
    longest_pause: float = 5.0
    """The limit of that doubling, so that a worker is back this soon after Kafka is."""
    failures_before_leaving: int = 3
    """After this many failures in a row, the group's consumer may be stuck, and is replaced."""

    def pause_after(self, failures: int) -> float:
        return float(min(self.first_pause * 2 ** min(failures - 1, 30), self.longest_pause))


PACE = Pace()


class Every:
    """A timer that is due every `seconds`, the first time that long after it was made."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last, self.hurried = seconds, time.monotonic(), False

    def hurry(self) -> None:
        """Make it due now."""
        self.hurried = True

    def due(self) -> bool:
        """Whether it is due. If so, it starts again."""
        if due := self.hurried or time.monotonic() - self._last >= self._seconds:
            self._last, self.hurried = time.monotonic(), False
        return due
