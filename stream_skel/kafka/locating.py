"""Finds a partition's snapshot by way of the group's offset, and reads it."""

import contextlib
from typing import NamedTuple

import msgspec
from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.errors import ModelFileError
from stream_skel.kafka import snapshots
from stream_skel.kafka.client import Client, Record
from stream_skel.kafka.moved import Cursor
from stream_skel.kafka.snapshots import Checkpoint, Head, Moves, Part, PartCopy
from stream_skel.service.pace import SECOND_MS


class SavedHead(NamedTuple):
    """A snapshot's head, and where it is in the state topic."""

    head: Head
    offset: int
    saved_at: float


def _checkpoint(committed: OffsetAndMetadata | None) -> Checkpoint | None:
    """None where no offset is committed, or something other than a worker committed it."""
    with contextlib.suppress(msgspec.DecodeError):
        return committed and msgspec.json.decode(committed.metadata or "", type=Checkpoint)
    return None


class Locator:
    """Partition `number` as of one commit. What is damaged raises ModelFileError."""

    def __init__(self, client: Client, number: int) -> None:
        self.client, self.number, topics = client, number, client.topics
        self.readings = TopicPartition(topics.readings, number)
        self.moved = TopicPartition(topics.moved, number)
        self.state = TopicPartition(topics.state, number)
        self.title = f"The snapshot in partition {number} of {topics.state}"
        self.committed = client.committed(self.readings)
        self.checkpoint = _checkpoint(self.committed)

    def damage(self, error: ModelFileError) -> str:
        cause = str(error).removesuffix(" Restore it from a copy.")  # a remedy for files only
        return f"{self.title} cannot be read: {cause}"

    def _last_head(self, start: int, end: int) -> SavedHead | None:
        last: Record | None = None
        for record in self.client.read(self.state, start, end):
            last = record if record.key == snapshots.HEAD_KEY else last
        return last and SavedHead(
            snapshots.decode_head(last), last.offset, last.timestamp / SECOND_MS
        )

    def head(self, latest: bool = False) -> SavedHead | None:
        """The head that the offset names or, with `latest`, whatever has been written after it."""
        if self.checkpoint is None:
            return self._last_head(0, self.client.end(self.state))
        start = self.checkpoint.head
        if start >= self.client.high_water(self.state):  # the topic was deleted and made again
            raise ModelFileError(f"its head at offset {start} is past the end of the topic.")
        end = max(start + 1, self.client.end(self.state)) if latest else start + 1
        found = self._last_head(start, end)
        if found is None:
            raise ModelFileError(f"its head at offset {start} is gone.")
        return found

    def parts(self, found: SavedHead) -> list[tuple[Part, PartCopy]]:
        records = self.client.read(self.state, found.head.first, found.offset)
        return snapshots.decode_parts(records, found.head)

    def goes_with(self, found: SavedHead) -> bool:
        """Whether the group's offset was committed with this snapshot."""
        return self.checkpoint is not None and self.checkpoint.head == found.offset

    def progress(self, found: SavedHead) -> tuple[Moves, int]:
        """How far the partition had come with its readings, and its next command."""
        if self.committed and self.checkpoint and self.goes_with(found):
            point = self.checkpoint
            unmoved = Moves(Cursor(self.committed.offset), Cursor(point.replay), 0)
            return point.moves or unmoved, point.commands
        head = found.head
        moves = head.moves or Moves(Cursor(head.position), Cursor(head.replay), 0)
        # A head is written before its commit's notes have their offsets.
        noted = self.client.high_water(self.moved) if head.origin else 0
        return msgspec.structs.replace(moves, noted=noted), head.commands
