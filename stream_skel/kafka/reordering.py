"""Puts the readings that were moved to a partition back in the order of their times.

They come from several workers, each at its own pace. So a reading waits until no earlier one of
its source has come for the `lateness`. What was taken is noted in the moved topic, so a replay
does not depend on these waits.
"""

import math
from collections import deque
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from stream_skel.kafka.moved import Consumed, Entry, MovedBatch, MovedRecord, Place
from stream_skel.service.pace import MESSAGES_A_TURN

MAX_WAITING_BYTES = 64_000_000
"""With more than this waiting, none waits: a worker that is far ahead must not fill the memory."""
LONGEST_WAIT = 20
"""The longest wait, as a multiple of the lateness. A time far in the future would wait for ever."""
_BYTES_A_RECORD = 400
"""What a waiting record takes in memory besides its value."""

Order = tuple[float, float]
"""A reading's time, and then its message's timestamp."""
_LAST: Order = (math.inf, math.inf)


class Waiting(NamedTuple):
    """A moved message that has not been decided yet, and when it came."""

    order: Order
    place: Place
    item: MovedRecord
    arrived: float


def _size(item: MovedRecord) -> int:
    return len(item.record.value or b"") + _BYTES_A_RECORD


class Reorderer:
    """One partition's waiting messages, read from the offset `position` of the moved topic.

    What earlier owners of the partition took is noted there before the offset `noted`.
    """

    def __init__(self, position: int, noted: int, lateness: float) -> None:
        self.position = position
        """The next offset of the moved topic to read."""
        self._noted, self._lateness = noted, lateness
        self._waiting: dict[Place, Waiting] = {}
        self._bytes = 0
        self._recent: deque[tuple[float, dict[str, Order]]] = deque()
        """When readings came, and each source's earliest among them."""

    @property
    def oldest(self) -> int:
        """The first offset of the moved topic that holds something still to be taken."""
        return next((offset for offset, _ in self._waiting), self.position)

    def add(self, entries: Iterable[Entry], reached: int, now: float) -> None:
        earliest: dict[str, Order] = {}
        for offset, content in entries:
            if isinstance(content, Consumed):  # after a restore: what an earlier owner took
                self.remove(content.places or ())
            for index, item in enumerate(content.items if isinstance(content, MovedBatch) else ()):
                order = item.time, item.record.timestamp
                self._waiting[offset, index] = Waiting(order, (offset, index), item, now)
                self._bytes += _size(item)
                earliest[item.source] = min(order, earliest.get(item.source, order))
        self._recent.append((now, earliest))
        self.position = reached

    def due(self, end: int, now: float) -> list[Waiting]:
        """The messages that have waited long enough, in order. The moved topic ends at `end`."""
        while self._recent and self._recent[0][0] <= now - self._lateness:
            self._recent.popleft()
        full = self._bytes > MAX_WAITING_BYTES
        if self.position < self._noted or (self.position < end and not full):
            return []
        horizons: dict[str, Order] = {}
        for _, earliest in () if full else self._recent:
            for source, order in earliest.items():
                horizons[source] = min(order, horizons.get(source, order))
        overdue = now - LONGEST_WAIT * self._lateness
        due = (
            each
            for each in self._waiting.values()
            if each.order < horizons.get(each.item.source, _LAST) or each.arrived <= overdue
        )
        return sorted(due, key=attrgetter("order"))[:MESSAGES_A_TURN]  # whose note fits a message

    def remove(self, places: Iterable[Place]) -> None:
        for place in places:
            if gone := self._waiting.pop(place, None):
                self._bytes -= _size(gone.item)
