"""Reads ranges of committed messages, outside the consumer group."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from kafka import OffsetAndMetadata, OffsetSpec, TopicPartition, errors

from stream_skel.kafka.cluster import OUTAGE_SECONDS, REQUEST_SECONDS, Cluster, patiently
from stream_skel.kafka.fetching import shorten
from stream_skel.kafka.topics import Topics

Record = Any
"""kafka-python's ConsumerRecord; a reading's has only a part of it (see `fetching`)."""


class Reader:
    """A consumer for snapshots, replays and commands. It calls `tick` often while it waits."""

    def __init__(self, cluster: Cluster, topics: Topics, tick: Callable[[], None] = lambda: None):
        with contextlib.ExitStack() as opened:
            self.admin = opened.enter_context(cluster.admin())
            self._consumer = cluster.consumer(
                group_id=topics.group,
                group_instance_id=None,
                fetch_max_wait_ms=10,  # a waiting fetch holds up the next request
            )
            opened.pop_all()
        shorten(self._consumer, topics.readings)
        # What another producer left open ends within its timeout and the broker's next sweep.
        self._patience = cluster.transaction_seconds + REQUEST_SECONDS
        self._tick = tick

    def start(self, place: TopicPartition) -> int:
        """The offset of the oldest message that Kafka still has."""
        return int(self._consumer.beginning_offsets([place])[place])

    def ends(
        self, places: list[TopicPartition], seconds: int = OUTAGE_SECONDS
    ) -> dict[TopicPartition, int]:
        """For each place, the offset below which every transaction has ended."""

        def ask() -> dict[TopicPartition, int]:
            try:
                return dict(self._consumer.end_offsets(places, seconds * 1000))
            except KeyError:  # kafka-python's answer while it knows only some of the leaders
                raise errors.KafkaTimeoutError("a partition has no leader") from None

        return patiently(ask, seconds)

    def end(self, place: TopicPartition) -> int:
        return self.ends([place])[place]

    def high_water(self, place: TopicPartition) -> int:
        """The offset after the last message, open transactions included."""
        found = patiently(lambda: self.admin.list_partition_offsets({place: OffsetSpec.LATEST}))
        return int(found[place].offset)

    def committed(self, place: TopicPartition) -> OffsetAndMetadata | None:
        """The group's offset, once no open transaction can change it."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self._consumer.committed(place, metadata=True, timeout_ms=1000)
            except errors.KafkaTimeoutError:
                if time.monotonic() > deadline:
                    raise
                self._tick()

    def read(self, place: TopicPartition, start: int, end: int) -> Iterator[list[Record]]:
        """The messages from `start` up to `end`. Offsets have gaps, so position tells the end."""
        self._consumer.assign([place])
        self._consumer.seek(place, start)
        position, deadline = start, time.monotonic() + self._patience
        while position < end:
            self._tick()
            records = self._consumer.poll(20).get(place, [])
            reached = self._consumer.position(place, REQUEST_SECONDS * 1000) or position
            if reached > position:
                position, deadline = reached, time.monotonic() + self._patience
            elif time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"{place.topic} stays short of offset {end}")
            yield records if position <= end else [r for r in records if r.offset < end]

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=1000)
        self.admin.close()
