"""The events topic as the webhook's `EventLog`. Only the worker of partition 0 sends pages."""

import dataclasses
import time
from collections.abc import Callable

from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster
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
        self._client: Client | None = None
        self._passed: dict[TopicPartition, int] = {}
        """How far each was read. Markers make that further than the last event."""

    def _position(self, client: Client, place: TopicPartition) -> Position:
        saved = client.committed(place)
        sent = saved.metadata if saved else ""
        # One past the end is from before the topic was deleted and made again.
        if saved and sent.isdecimal() and int(sent) <= client.high_water(place):
            return Position(saved.offset, int(sent))
        first = client.offset_at(place, self._first_time)
        return Position(first, first)

    def open(self) -> dict[int, Position] | None:
        if not self._is_sender():
            return None
        with self._cluster.explaining():
            self._client = client = Client(self._cluster, self._topics)
            self._passed = {
                place: client.start(place) for place in client.places(self._topics.events)
            }
            return {place.partition: self._position(client, place) for place in self._passed}

    def read(self, starts: dict[int, int]) -> list[Entry] | None:
        client = self._client
        assert client is not None
        with self._cluster.explaining():
            if not self._is_sender() or len(client.places(self._topics.events)) != len(starts):
                return None
            ranges = {
                place: range(max(starts[place.partition], self._passed[place]), end)
                for place, end in client.ends(list(self._passed)).items()
            }
            for place, records, reached in client.read_many(ranges):
                self._passed[place] = reached
                if records:
                    return [Entry(place.partition, r.offset, r.value or b"") for r in records]
        return []

    def save(self, positions: dict[int, Position]) -> None:
        assert self._client is not None
        offsets = {
            TopicPartition(self._topics.events, number): OffsetAndMetadata(needed, str(sent), -1)
            for number, (needed, sent) in positions.items()
        }
        with self._cluster.explaining():
            self._client.commit(offsets)

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()
