"""The events topic as the webhook's `EventLog`. Only the worker of partition 0 sends pages."""

import dataclasses
import time
from collections.abc import Callable

from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.provisioning import partitions_of
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.topics import Topics
from stream_skel.service.webhook.sending import Entry, Position

_EARLIER_SECONDS = 600
"""A new webhook starts this long before its worker did, in case another worker was first."""


class TopicEvents:
    """Its positions are the offsets of a group of its own, with `sent` as their metadata."""

    def __init__(self, cluster: Cluster, topics: Topics, is_sender: Callable[[], bool]) -> None:
        self._cluster, self._is_sender = cluster, is_sender
        self._topics = dataclasses.replace(topics, group=f"{topics.group}.webhook")
        self._first_time = int((time.time() - _EARLIER_SECONDS) * 1000)
        self._reader: Reader | None = None
        self._passed: dict[TopicPartition, int] = {}
        """How far each was read. Markers make that further than the last event."""

    def _places(self, reader: Reader) -> list[TopicPartition]:
        count = len(partitions_of(reader.admin, self._topics.events))
        return [TopicPartition(self._topics.events, number) for number in range(count)]

    def _position(self, reader: Reader, place: TopicPartition) -> Position:
        saved = reader.committed(place)
        sent = saved.metadata if saved else ""
        # One past the end is from before the topic was deleted and made again.
        if saved and sent.isdecimal() and int(sent) <= reader.high_water(place):
            return Position(saved.offset, int(sent))
        first = reader.offset_at(place, self._first_time)
        return Position(first, first)

    def open(self) -> dict[int, Position] | None:
        if not self._is_sender():
            return None
        with self._cluster.explaining():
            self._reader = reader = Reader(self._cluster, self._topics)
            self._passed = {place: reader.start(place) for place in self._places(reader)}
            return {place.partition: self._position(reader, place) for place in self._passed}

    def read(self, starts: dict[int, int]) -> list[Entry] | None:
        reader = self._reader
        assert reader is not None
        with self._cluster.explaining():
            if not self._is_sender() or len(self._places(reader)) != len(starts):
                return None
            ranges = {
                place: range(max(starts[place.partition], self._passed[place]), end)
                for place, end in reader.ends(list(self._passed)).items()
            }
            for place, records, reached in reader.read_many(ranges):
                self._passed[place] = reached
                if records:
                    return [Entry(place.partition, r.offset, r.value or b"") for r in records]
        return []

    def save(self, positions: dict[int, Position]) -> None:
        assert self._reader is not None
        offsets = {
            TopicPartition(self._topics.events, number): OffsetAndMetadata(needed, str(sent), -1)
            for number, (needed, sent) in positions.items()
        }
        with self._cluster.explaining():
            self._reader.commit(offsets)

    def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()
