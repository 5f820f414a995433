"""Which parts of a partition's pipeline are unsaved, and when each must be written."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from stream_skel.kafka.snapshots import Copy, Part, encode_part
from stream_skel.kafka.transactions import Message

REPLAY_SECONDS = 0.5
"""The work that a restore may have to repeat, for a small state."""
_BYTES_A_SECOND = 20e6
"""A large state waits longer, so that it is written at no more than this for a second's work."""
_BYTES_A_COMMIT = 2 << 20
"""What is due but not urgent is spread over commits, to keep each one short."""
_PARTS_A_COMMIT = 100


class _Unsaved(NamedTuple):
    offset: int
    work: float
    time: float


class Ledger:
    """The bookkeeping of one partition's snapshot. `copies` are those restored, oldest first."""

    def __init__(self, copies: dict[str, Copy]) -> None:
        self.work = 0.0
        """The seconds spent on this partition's readings."""
        self._copies = copies
        self._size = sum(copy.size for copy in copies.values())
        self._written = 0
        self._unsaved: dict[str, _Unsaved] = {}
        self._urgent: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._copies

    def changed(self, names: Iterable[str], offset: int) -> None:
        """These parts have learnt messages from `offset` on. One with no copy yet is urgent."""
        since = _Unsaved(offset, self.work, time.monotonic())
        for name in names:
            self._unsaved.setdefault(name, since)
            if name not in self._copies:
                self._urgent.add(name)

    def hurry(self, names: Iterable[str] | None = None) -> None:
        """These parts, or all that are unsaved, must be in the next commit."""
        self._urgent.update(self._unsaved if names is None else names)

    @property
    def crowded(self) -> bool:
        """Whether the next commit should come now, since it holds each urgent part in memory."""
        return len(self._urgent) >= _PARTS_A_COMMIT

    def replay_start(self, position: int) -> int:
        """The first offset that some saved part has not learnt."""
        return next((since.offset for since in self._unsaved.values()), position)

    @property
    def first(self) -> int:
        return next(iter(self._copies.values())).offset

    @property
    def checksum(self) -> int:
        return sum(copy.crc for copy in self._copies.values())

    def _overdue(self, seconds: float) -> str | None:
        for name, since in self._unsaved.items():
            long_replay = self.work - since.work > REPLAY_SECONDS + self._size / _BYTES_A_SECOND
            if long_replay or time.monotonic() - since.time > seconds:
                return name
            break
        # A part that never changes is rewritten too, or a restore would read ever more after it.
        for name, copy in self._copies.items():
            return name if self._written - copy.mark > 4 * self._size + (16 << 20) else None
        return None

    def write(self, part: Callable[[str], Part], offset: int, seconds: float) -> list[Message]:
        """The chunks of the parts that are due or unsaved for `seconds`; see `encode_part`."""
        messages: list[Message] = []
        budget = self._written + _BYTES_A_COMMIT
        while self._urgent or self._written < budget:
            name = self._urgent.pop() if self._urgent else self._overdue(seconds)
            if name is None:
                break
            chunks, copy = encode_part(part(name), offset, self._written)
            messages += chunks
            old = self._copies.pop(name, None)
            self._copies[name] = copy
            self._size += copy.size - (old.size if old else 0)
            self._written += copy.size
            self._unsaved.pop(name, None)
        return messages
