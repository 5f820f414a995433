"""Reads and writes outside the consumer group and its transactions."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kafka import KafkaProducer, OffsetAndMetadata, OffsetSpec, TopicPartition, errors

from stream_skel.kafka.cluster import Cluster, abandon, describe, retrying
from stream_skel.kafka.fetching import fetch_whole_batches
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Message
from stream_skel.service.pace import OUTAGE_SECONDS, SECOND_MS

Record = Any
"""kafka-python's ConsumerRecord or, from the topic of readings, a `ReadingRecord`."""

_POLL_MS = 10
"""A fetch waits no longer, since it holds up the next request."""
_UNSENT_MESSAGES = 16
"""kafka-python sets no bound on what waits to be sent, and a message may be nearly a megabyte."""


class Client:
    """A connection for reading any topic by offset, and for writing outside transactions.

    It calls `keep_alive` often while it waits. After a KafkaError, close it and make another.
    """

    def __init__(
        self, cluster: Cluster, topics: Topics, keep_alive: Callable[[], None] = lambda: None
    ):
        with contextlib.ExitStack() as opened:
            self.admin = opened.enter_context(cluster.admin())
            self._consumer = cluster.consumer(
                group_id=topics.group,
                group_instance_id=None,
                fetch_max_wait_ms=_POLL_MS,
                fetch_min_bytes=1,
            )
            opened.pop_all()
        fetch_whole_batches(self._consumer, topics.readings)
        # What another producer left open ends within its timeout and the broker's next sweep.
        self._patience = cluster.transaction_seconds + cluster.request_seconds
        self.cluster, self.topics, self._keep_alive = cluster, topics, keep_alive
        self._producer: KafkaProducer | None = None

    def places(self, topic: str) -> list[TopicPartition]:
        """The topic's partitions; none if it does not exist."""
        return [TopicPartition(topic, n) for n in range(len(describe(self.admin, [topic])[topic]))]

    def start(self, place: TopicPartition) -> int:
        """The offset of the oldest message that Kafka still has."""
        return int(self._consumer.beginning_offsets([place])[place])

    def ends(
        self, places: list[TopicPartition], seconds: int = OUTAGE_SECONDS
    ) -> dict[TopicPartition, int]:
        """For each place, the offset below which every transaction has ended."""

        def ask() -> dict[TopicPartition, int]:
            try:
                return dict(self._consumer.end_offsets(places, seconds * SECOND_MS))
            except KeyError:  # kafka-python's answer while it knows only some of the leaders
                raise errors.KafkaTimeoutError("a partition has no leader") from None

        return retrying(ask, seconds)

    def end(self, place: TopicPartition) -> int:
        return self.ends([place])[place]

    def high_water(self, place: TopicPartition) -> int:
        """The offset after the last message, open transactions included."""
        found = retrying(lambda: self.admin.list_partition_offsets({place: OffsetSpec.LATEST}))
        return int(found[place].offset)

    def committed(self, place: TopicPartition) -> OffsetAndMetadata | None:
        """The group's offset, once no open transaction can change it."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self._consumer.committed(place, metadata=True, timeout_ms=SECOND_MS)
            except errors.KafkaTimeoutError:
                if time.monotonic() > deadline:
                    raise
                self._keep_alive()

    def commit(self, offsets: dict[TopicPartition, OffsetAndMetadata]) -> None:
        """Commit offsets for a group that has no members, as the webhook's."""
        self._consumer.commit(offsets, timeout_ms=OUTAGE_SECONDS * SECOND_MS)

    def offset_at(self, place: TopicPartition, milliseconds: int) -> int:
        """The offset of the first message whose timestamp is no earlier, or else the end."""
        found = self._consumer.offsets_for_times({place: max(milliseconds, 0)})[place]
        return self.end(place) if found is None else int(found.offset)

    def read_many(
        self, ranges: dict[TopicPartition, range]
    ) -> Iterator[tuple[TopicPartition, list[Record], int]]:
        """Each place's messages in its range of offsets, a few at a time, with the offset reached.

        Offsets have gaps, so the position tells the end. One read must end before the next begins.
        """
        positions = {place: span.start for place, span in ranges.items() if span}
        if positions:
            self._consumer.assign(list(positions))
        for place, start in positions.items():
            self._consumer.seek(place, start)
        deadline = time.monotonic() + self._patience
        while positions:
            self._keep_alive()
            polled = self._consumer.poll(_POLL_MS)
            for place, before in list(positions.items()):
                reached = self._consumer.position(place, _POLL_MS) or before
                end = ranges[place].stop
                if reached == before:
                    continue
                positions[place], deadline = reached, time.monotonic() + self._patience
                records = polled.get(place, [])
                if reached >= end:
                    del positions[place]
                    records = [record for record in records if record.offset < end]
                yield place, records, min(reached, end)
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"{next(iter(positions)).topic} stays short")

    def follow(self, positions: dict[TopicPartition, int]) -> Iterator[list[Record]]:
        """What is new at these places, a few messages at a time. It moves the positions on."""
        ranges = {at: range(positions[at], end) for at, end in self.ends(list(positions)).items()}
        for place, records, reached in self.read_many(ranges):
            positions[place] = reached
            yield records

    def read(self, place: TopicPartition, start: int, end: int) -> Iterator[Record]:
        """Those of the messages from `start` up to `end` that Kafka still has, one by one."""
        if start < end:
            for _, records, _ in self.read_many({place: range(max(start, self.start(place)), end)}):
                yield from records

    def publish(self, place: TopicPartition, messages: Sequence[Message]) -> int:
        """The offset of the last message, once Kafka has them all."""
        producer = self._producer = self._producer or self.cluster.producer()
        for start in range(0, len(messages), _UNSENT_MESSAGES):
            futures = [
                producer.send(place.topic, value, key, headers, place.partition)
                for key, value, headers in messages[start : start + _UNSENT_MESSAGES]
            ]
            offsets = [future.get(self.cluster.request_seconds).offset for future in futures]
        return int(offsets[-1])

    def close(self) -> None:
        if self._producer is not None:
            abandon(self._producer)
        self._consumer.close(autocommit=False, timeout_ms=SECOND_MS)
        self.admin.close()
