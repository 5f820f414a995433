"""Which parts of a partition's monitor are unsaved, and when each must be written."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from stream_skel.kafka.moved import Cursor
from stream_skel.kafka.snapshots import Part, PartCopy, encode_part, tombstones
from stream_skel.kafka.transactions import Message

REPLAY_SECONDS = 0.5
"""The work that a restore may have to repeat, for a small state."""
_BYTES_A_SECOND = 10e6
"""A large state waits longer, so that it is written at no more than this for a second's work."""
_BYTES_A_COMMIT = 2_000_000
"""What is due but not urgent is spread over commits, to keep each one short."""
_PARTS_A_COMMIT = 100
"""A commit holds each of its parts in memory, and must end within the transaction's timeout."""
_STALE_FACTOR, _STALE_BYTES = 4, 16_000_000
"""A restore reads no more than this many times the state, and these bytes besides."""


class _Since(NamedTuple):
    cursor: Cursor
    work: float
    time: float


class Unsaved:
    """The bookkeeping of one partition's snapshot. `copies` are those restored, oldest first."""

    def __init__(self, copies: dict[str, PartCopy]) -> None:
        self._work = 0.0
        """The seconds spent on this partition's readings."""
        self._copies = copies
        self._size = sum(copy.size for copy in copies.values())
        self._written = 0
        self._since: dict[str, _Since] = {}
        self._urgent: set[str] = set()

    def __contains__(self, name: str) -> bool:
        """Whether the part is saved, or will be by the next commit."""
        return name in self._copies or name in self._urgent

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Count the block's CPU time as work that a restore would have to repeat."""
        started = time.thread_time()
        yield
        self._work += time.thread_time() - started

    def changed(self, names: Iterable[str], cursor: Cursor) -> None:
        """These parts have learnt messages from `cursor` on. One with no copy yet is urgent."""
        since = _Since(cursor, self._work, time.monotonic())
        for name in names:
            self._since.setdefault(name, since)
            if name not in self._copies:
                self._urgent.add(name)

    def make_urgent(self, names: Iterable[str] | None = None) -> None:
        """These parts, or all that are unsaved, must be in the next commit."""
        self._urgent.update(self._since if names is None else names)

    def make_some_urgent(self) -> bool:
        """Make as many unsaved parts urgent as suit one commit. Gives whether there were any."""
        self.make_urgent(itertools.islice(self._since, _PARTS_A_COMMIT))
        return bool(self._urgent)

    def clear(self) -> list[Message]:
        """Forget every part. Gives what deletes them."""
        gone = [each for name, copy in self._copies.items() for each in tombstones(name, copy)]
        self._copies, self._size, self._since, self._urgent = {}, 0, {}, set()
        return gone

    @property
    def fills_a_commit(self) -> bool:
        """Whether the next commit should come now, since it holds each urgent part in memory."""
        return len(self._urgent) >= _PARTS_A_COMMIT

    def replay_start(self, cursor: Cursor) -> Cursor:
        """The first messages that some saved part has not learnt."""
        return next((since.cursor for since in self._since.values()), cursor)

    @property
    def first(self) -> int:
        return next(iter(self._copies.values())).offset

    @property
    def checksum(self) -> int:
        return sum(copy.crc for copy in self._copies.values())

    def _overdue(self, seconds: float) -> str | None:
        for name, since in self._since.items():
            long_replay = self._work - since.work > REPLAY_SECONDS + self._size / _BYTES_A_SECOND
            if long_replay or time.monotonic() - since.time > seconds:
                return name
            break
        # A part that never changes is rewritten too, or a restore would read ever more after it.
        for name, copy in self._copies.items():
            behind = self._written - copy.written_before
            return name if behind > _STALE_FACTOR * self._size + _STALE_BYTES else None
        return None

    def write(
        self, part: Callable[[str], Part | None], offset: int, seconds: float
    ) -> list[Message]:
        """The chunks of the parts that are due or unsaved for `seconds`; see `encode_part`.

        A part that is gone has its chunks deleted.
        """
        messages: list[Message] = []
        budget = self._written + _BYTES_A_COMMIT
        while self._urgent or self._written < budget:
            name = self._urgent.pop() if self._urgent else self._overdue(seconds)
            if name is None:
                break
            self._since.pop(name, None)
            if old := self._copies.pop(name, None):
                self._size -= old.size
            if content := part(name):
                chunks, copy = encode_part(content, offset, self._written)
                messages += chunks
                self._copies[name] = copy
                self._size += copy.size
                self._written += copy.size
            elif old:
                messages += tombstones(name, old)
        return messages
