"""The format of the moved topic, which carries readings to their sources' homes.

A partition learns from two logs: its own readings, and the bundles that were sent to it here.
It also notes here which of its own readings it sent away, and when it took up each bundle, so
that a replay can repeat the same readings in the same order.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from kafka import TopicPartition

from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.transactions import Message

_BUNDLE_BYTES = 400_000
"""A bundle is closed at this size. With one more message of as much, it still fits in Kafka's."""
_FRAMING_BYTES = 50
_BYTES_AN_INDEX = 3

Place = tuple[int, int]
"""A bundle's offset, and a parcel's index in it."""


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """How far a partition has come in its two logs."""

    offset: int
    """The next of its own readings' messages."""
    moved: int = 0
    """The first offset in the moved topic that it has not wholly taken up."""
    taken: int = 0
    """How many moved messages it has taken up."""

    @property
    def turn(self) -> int:
        """The next message's place in the one order in which the partition learns."""
        return self.offset + self.taken


class Parcel(msgspec.Struct, array_like=True, gc=False):
    """A message of the topic of readings, on its way."""

    record: ReadingRecord
    indexes: list[int] | None = None
    """Which readings of an array are meant; None for all."""
    left_behind: bool = False
    """Whether it was too large to be copied, so that `record` says only where it is."""
    source: str = ""
    """Empty where it holds several."""
    time: int = 0
    """That of its first reading."""


class Bundle(msgspec.Struct, tag=True, array_like=True):
    parcels: list[Parcel]


class Sent(msgspec.Struct, tag=True, array_like=True):
    """Readings of the partition that it did not learn where they came."""

    row_ids: bytes

    @classmethod
    def of(cls, row_ids: np.ndarray) -> "Sent":
        return cls(row_ids.astype("<i8").tobytes())

    def ids(self) -> np.ndarray:
        return np.frombuffer(self.row_ids, "<i8")


class Took(msgspec.Struct, tag=True, array_like=True):
    """Before its reading at the offset `before`, the partition took up some parcels."""

    before: int
    until: int
    """`Mark.moved` afterwards."""
    places: list[Place] | None = None
    """The parcels, in order. Format 2 had none: it took all the bundles before `until`."""
    taken: int = 0
    """`Mark.taken` afterwards."""


class Entry(NamedTuple):
    offset: int
    content: Bundle | Sent | Took


_decode = msgspec.msgpack.Decoder(Bundle | Sent | Took).decode


def encode(content: Bundle | Sent | Took) -> Message:
    return None, msgspec.msgpack.encode(content), None


def entries(records: Iterable[Record]) -> Iterator[Entry]:
    """What the records hold. Anything that no worker wrote is passed over."""
    for record in records:
        try:
            yield Entry(record.offset, _decode(record.value or b""))
        except msgspec.DecodeError:
            continue


def bundles(parcels: Iterable[Parcel]) -> Iterator[Message]:
    packed: list[Parcel] = []
    total = 0
    for parcel in parcels:
        record = parcel.record
        size = len(record.value or b"") + len(record.key or b"") + len(record.packed_headers)
        if size > _BUNDLE_BYTES:
            where = ReadingRecord(record.partition, record.offset, record.timestamp, None, None)
            parcel, size = msgspec.structs.replace(parcel, record=where, left_behind=True), 0
        packed.append(parcel)
        total += (
            size
            + len(parcel.source.encode())
            + _FRAMING_BYTES
            + _BYTES_AN_INDEX * len(parcel.indexes or ())
        )
        if total >= _BUNDLE_BYTES:
            yield encode(Bundle(packed))
            packed, total = [], 0
    if packed:
        yield encode(Bundle(packed))


def fetch_left_behind(parcels: list[Parcel], reader: Reader, topic: str) -> None:
    """Put in the messages that were too large to copy. One that has expired keeps no value."""
    for parcel in parcels:
        if parcel.left_behind:
            place, offset = TopicPartition(topic, parcel.record.partition), parcel.record.offset
            found = list(reader.read_kept(place, offset, offset + 1))
            parcel.record = found[0] if found else parcel.record
