"""The events topic as the webhook's `EventLog`. Only the worker of partition 0 sends pages."""

import dataclasses
import time
from collections.abc import Callable

from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.topics import Topics
from stream_skel.service.pace import MESSAGES_A_TURN
from stream_skel.service.webhook.sending import Entry, Position

_EARLIER_MS = 600_000
"""A new webhook starts this long before its worker did, in case another worker was first."""


class TopicEvents:
    """Reads the events topic. Its positions are a group's offsets, with `sent` as the metadata."""

    def __init__(self, cluster: Cluster, topics: Topics, is_sender: Callable[[], bool]) -> None:
        self._cluster, self._is_sender = cluster, is_sender
        self._topics = dataclasses.replace(topics, group=f"{topics.group}.webhook")
        self._first_time = time.time_ns() // 1_000_000 - _EARLIER_MS
        self._client: Client | None = None
        self._next: dict[TopicPartition, int] = {}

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
            found = {at: self._position(client, at) for at in client.places(self._topics.events)}
            self._next = {at: max(each.needed, client.start(at)) for at, each in found.items()}
        return {place.partition: position for place, position in found.items()}

    def read(self) -> list[Entry] | None:
        """The next events. Where a backlog takes several reads, an incident may page twice."""
        client, entries = self._client, list[Entry]()
        assert client is not None
        with self._cluster.explaining():
            if not self._is_sender() or client.places(self._topics.events) != list(self._next):
                return None
            for records in client.follow(self._next):
                entries += [
                    Entry(each.partition, each.offset, each.value or b"") for each in records
                ]
                if len(entries) >= MESSAGES_A_TURN:
                    break
        return entries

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
