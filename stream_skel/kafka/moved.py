"""The format of the moved topic, which carries readings to their sources' homes.

It is the service's repartition topic. A partition learns from two logs: its own readings, and the
batches that other partitions wrote here for it. It also notes here which of its own readings it
sent away and when it consumed each moved one, so that a replay repeats the same order.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from kafka import TopicPartition
from msgspec.structs import replace

from stream_skel.kafka.client import Client, Record
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.transactions import Message

_BATCH_BYTES = 400_000
"""A batch is closed at this size. With one more record as large, it still fits in a message."""

ROW_ID = np.dtype("<i8")

Place = tuple[int, int]
"""A batch's offset in the moved topic, and a record's index in that batch."""


class Cursor(msgspec.Struct, frozen=True, array_like=True):
    """How far a partition has come in its two logs."""

    offset: int
    """The next offset in the topic of readings."""
    moved: int = 0
    """The first offset in the moved topic that it has not wholly consumed."""
    taken: int = 0
    """How many moved messages it has consumed."""

    @property
    def sequence(self) -> int:
        """The next message's place in the one order in which the partition learns."""
        return self.offset + self.taken


class MovedRecord(msgspec.Struct, array_like=True, gc=False):
    """A message of the topic of readings, on its way to its source's home."""

    record: ReadingRecord
    indexes: list[int] | None = None
    """Which readings of an array are meant; None for all."""
    by_reference: bool = False
    """Whether it was too large to be copied, so that `record` says only where it is."""
    source: str = ""
    """The source of its readings, or empty if they have several."""
    time: int = 0
    """The time of its first reading."""


class MovedBatch(msgspec.Struct, tag="Bundle", array_like=True):
    """Messages that another partition, or this one, has sent to this home."""

    items: list[MovedRecord]


class SentAway(msgspec.Struct, tag="Sent", array_like=True):
    """A note of the readings that came on this partition and were moved, not learnt on arrival."""

    row_ids: bytes
    """An array of `ROW_ID`."""


class Consumed(msgspec.Struct, tag="Took", array_like=True):
    """A note that the partition learnt moved records just before its own message at `before`."""

    before: int
    until: int
    """`Cursor.moved` afterwards."""
    places: list[Place] | None = None
    """The records, in order. None in format 2, which took every batch before `until`."""
    taken: int = 0
    """`Cursor.taken` afterwards."""


class Entry(NamedTuple):
    offset: int
    content: MovedBatch | SentAway | Consumed


_decode = msgspec.msgpack.Decoder(MovedBatch | SentAway | Consumed).decode


def encode(content: MovedBatch | SentAway | Consumed) -> Message:
    return None, msgspec.msgpack.encode(content), None


def entries(records: Iterable[Record]) -> Iterator[Entry]:
    """What the records hold. Anything that no worker wrote is passed over."""
    for record in records:
        try:
            yield Entry(record.offset, _decode(record.value or b""))
        except msgspec.DecodeError:
            continue


def batches(items: Iterable[MovedRecord]) -> Iterator[Message]:
    packed: list[MovedRecord] = []
    total = 0
    for item in items:
        if len(encoded := msgspec.msgpack.encode(item)) > _BATCH_BYTES:
            reference = replace(item.record, key=None, value=None, packed_headers=b"")
            item = replace(item, record=reference, by_reference=True)
            encoded = msgspec.msgpack.encode(item)
        packed.append(item)
        if (total := total + len(encoded)) >= _BATCH_BYTES:
            yield encode(MovedBatch(packed))
            packed, total = [], 0
    if packed:
        yield encode(MovedBatch(packed))


def fetch_referenced(items: list[MovedRecord], client: Client) -> None:
    """Put in the messages that were too large to copy. One that has expired keeps no value."""
    for item in items:
        if item.by_reference:
            place = TopicPartition(client.topics.readings, item.record.partition)
            found = client.read(place, item.record.offset, item.record.offset + 1)
            item.record = next(found, item.record)
