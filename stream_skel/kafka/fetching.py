"""A shorter way from a fetched record batch to the readings' messages.

kafka-python spends longer on making each record than the service does on deciding it, and one
header whose name is not UTF-8 stops its partition for good. So for the topic of readings, each
batch passes through the client as a single record, and is opened here with its headers unread.
The client still checks each batch, drops aborted ones and keeps the position. This uses its
internals, and is one reason why its version is pinned.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

from stream_skel.kafka.batches.scanning import ABSENT, scan

_NO_HEADERS = b""


class ReadingRecord(msgspec.Struct, array_like=True, gc=False):
    """A message of the topic of readings."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    packed_headers: bytes = _NO_HEADERS
    """As Kafka holds them, since few schemas need them."""

    @property
    def headers(self) -> list[tuple[str, bytes | None]]:
        data, found = self.packed_headers, []
        count, at = decode_varint(data, 0) if data else (0, 0)
        for _ in range(count):
            size, at = decode_varint(data, at)
            name = data[at : (at := at + size)].decode(errors="replace")
            size, at = decode_varint(data, at)
            found.append((name, None if size < 0 else data[at : (at := at + size)]))
        return found


class _WholeBatch(DefaultRecordBatch):
    __slots__ = ()

    def __iter__(self) -> Iterator[DefaultRecord]:
        yield DefaultRecord(self.size_in_bytes, self.last_offset, 0, 0, None, self, [])

    def __len__(self) -> int:
        return int(self.size_in_bytes)

    def records(self, partition: int, start: int) -> list[ReadingRecord]:
        """The batch's records from the offset `start` on."""
        self._maybe_uncompress()
        data = bytes(self._buffer)
        found = scan(data, self._pos, self.records_count)
        by_broker = self.timestamp_type == self.LOG_APPEND_TIME
        found[0] = self.max_timestamp if by_broker else self.first_timestamp + found[0]
        found[1] += self.base_offset
        if self.base_offset < start:
            found = found[:, found[1] >= start]
        return [
            ReadingRecord(
                partition,
                offset,
                timestamp,
                None if key_stop == ABSENT else data[key:key_stop],
                None if value_stop == ABSENT else data[value:value_stop],
                data[stop - headers : stop] if headers else _NO_HEADERS,
            )
            for timestamp, offset, key, key_stop, value, value_stop, headers, stop in zip(
                *found.tolist(), strict=True
            )
        ]


class _WholeBatches(MemoryRecords):
    __slots__ = ()

    def next_batch(self) -> Any:
        batch = super().next_batch()
        if isinstance(batch, DefaultRecordBatch) and not batch.is_control_batch:
            batch.__class__ = _WholeBatch
        return batch


class _Fetched(Fetcher.PartitionRecords):
    def take(self, n: int) -> list[Any]:
        found: list[Any] = []
        while self and len(found) < n:
            for record in super().take(1):
                if isinstance(record.value, _WholeBatch):
                    found += record.value.records(record.partition, self.fetch_offset)
                else:  # an older message format, which has no headers and perhaps no timestamp
                    place = record.partition, record.offset, record.timestamp or -1
                    found.append(ReadingRecord(*place, record.key, record.value))
        return found


def fetch_whole_batches(consumer: KafkaConsumer, topic: str) -> KafkaConsumer:
    """The consumer, whose records of `topic` are now each a `ReadingRecord`."""

    def fetched(offset: int, place: TopicPartition, batches: MemoryRecords, **options: Any) -> Any:
        if place.topic != topic:
            return Fetcher.PartitionRecords(offset, place, batches, **options)
        batches.__class__ = _WholeBatches
        return _Fetched(offset, place, batches, **options)

    consumer._fetcher.PartitionRecords = fetched
    return consumer
