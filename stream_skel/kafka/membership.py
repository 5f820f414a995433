"""A worker's place in the consumer group."""

import time
from collections.abc import Callable

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, TopicPartition, errors
from kafka.structs import MemberState

from stream_skel.kafka.client import Record
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.fetching import fetch_whole_batches
from stream_skel.kafka.topics import Topics
from stream_skel.service.pace import SECOND_MS

_CATCH_UP_MS = 3
"""Just long enough for a fetch that the broker can answer at once."""
_SETTLING_SECONDS = 60
"""A rebalance that takes longer is given up, and begun again with a new client."""


class RejoinError(Exception):
    """The group's consumer may be stuck without raising any error, and is to be replaced."""


class _AssignedError(Exception):
    """Ends the poll in which the worker joins. With all paused, it would only wait out its time."""


class Membership(ConsumerRebalanceListener):
    """The group's consumer. A partition stays paused from each rebalance until it is resumed."""

    def __init__(self, cluster: Cluster, topics: Topics) -> None:
        self._topic = topics.readings
        self._consumer = fetch_whole_batches(
            cluster.consumer(group_id=topics.group), topics.readings
        )
        self._consumer.subscribe([topics.readings], listener=self)
        self._consumer.partitions_for_topic(self._topic)  # or the first assignment is of nothing
        self._rebalanced = False
        self.member: ConsumerGroupMetadata | None = None
        """Who may commit the last poll's messages; None while the group is not stable."""

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """A rebalance begins. No transaction is open during a poll, so nothing needs saving.

        kafka-python completes a rebalance only in a poll that finds a reason for it. Where the
        reason is an added partition, it is gone once the leader has assigned that partition. If
        this happens between two polls, the client neither takes its assignment nor sends another
        heartbeat. No public call gives a reason that lasts until the rebalance is complete.
        """
        self._consumer._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        # This runs on the client's network thread, where a restore would stop the heartbeats.
        self.start_over()
        raise _AssignedError

    def start_over(self) -> None:
        """Pause every partition and announce it again."""
        assigned = self._consumer.assignment()
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)  # or a poll would wait for the committed offset
        self._rebalanced = True

    def _poll(self, milliseconds: int) -> dict[TopicPartition, list[Record]]:
        try:
            return dict(self._consumer.poll(milliseconds))
        except errors.KafkaError as error:
            if isinstance(error.__cause__, _AssignedError):
                return {}
            raise

    def poll(self, milliseconds: int) -> dict[int, list[Record]] | None:
        """Messages by partition, or None from a rebalance on until `await_assignment`."""
        # While it joins, shorter polls make kafka-python join again and again.
        polled = self._poll(milliseconds if self.member else SECOND_MS)
        if polled:  # those were fetched while the last turn ran, and more have arrived since
            for place, records in self._poll(_CATCH_UP_MS).items():
                polled.setdefault(place, []).extend(records)
        member = self._consumer.group_metadata()
        # The broker would not fence generation -1, which is what an evicted member has.
        stable = member.state == MemberState.STABLE and member.generation_id > 0
        self.member = member if stable else None
        if not stable or self._rebalanced:
            return None
        return {place.partition: records for place, records in polled.items()}

    def await_assignment(self, keep_alive: Callable[[], None]) -> set[int]:
        """The worker's partitions, once a rebalance has ended."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        while True:
            keep_alive()
            self.poll(1)
            if self.member and self._rebalanced:
                self._rebalanced = False
                return {place.partition for place in self._consumer.assignment()}
            if time.monotonic() > deadline:
                raise RejoinError(f"The group has not settled in {_SETTLING_SECONDS:g} s")

    def seek(self, partition: int, offset: int) -> None:
        self._consumer.seek(TopicPartition(self._topic, partition), offset)
        self.fetch(partition, True)

    def fetch(self, partition: int, wanted: bool) -> None:
        """Resume or pause a partition."""
        place = TopicPartition(self._topic, partition)
        (self._consumer.resume if wanted else self._consumer.pause)(place)

    def position(self, partition: int) -> int:
        """The offset after the last poll's messages and any markers that follow them."""
        place = TopicPartition(self._topic, partition)
        return int(self._consumer.position(place, timeout_ms=1) or 0)

    def close(self) -> None:
        """Leave the group, so that the others take over at once."""
        self._consumer.close(autocommit=False, timeout_ms=2 * SECOND_MS)
