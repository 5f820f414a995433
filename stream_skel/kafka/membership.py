"""A worker's place in the consumer group."""

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, TopicPartition
from kafka.structs import MemberState

from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.reader import Record
from stream_skel.kafka.topics import Topics

_JOINING_MS = 1_000  # shorter polls make kafka-python join again and again


class Membership(ConsumerRebalanceListener):
    """The group's consumer. A partition stays paused from each rebalance until it is resumed."""

    def __init__(self, cluster: Cluster, topics: Topics) -> None:
        self._topic = topics.readings
        self._consumer = cluster.consumer(group_id=topics.group)
        self._consumer.subscribe([topics.readings], listener=self)
        self._assigned: set[int] | None = None
        self.member: ConsumerGroupMetadata | None = None
        """Who may commit the last poll's messages; None while the group is not stable."""

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Nothing to do: no transaction is open during a poll."""

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        # This runs on the client's network thread, where a restore would stop the heartbeats.
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)  # or the poll would wait for the committed offset
        self._assigned = {place.partition for place in assigned}

    def poll(self, milliseconds: int) -> dict[int, list[Record]]:
        """Messages by partition. Those of an unstable group come again after its rebalance."""
        polled = self._consumer.poll(milliseconds if self.member else _JOINING_MS)
        member = self._consumer.group_metadata()
        # The broker would not fence generation -1, which is what an evicted member has.
        stable = member.state == MemberState.STABLE and member.generation_id > 0
        self.member = member if stable else None
        return {place.partition: records for place, records in polled.items()} if stable else {}

    def take_assignment(self) -> set[int] | None:
        """The worker's partitions, if there has been a rebalance since the last call."""
        assigned, self._assigned = self._assigned, None
        return assigned

    def start_over(self) -> None:
        """Pause every partition and announce it again, as a rebalance does."""
        self.on_partitions_assigned(self._consumer.assignment())

    def resume(self, partition: int, offset: int) -> None:
        place = TopicPartition(self._topic, partition)
        self._consumer.seek(place, offset)
        self._consumer.resume(place)

    def position(self, partition: int) -> int | None:
        """The offset after the last poll's messages and any markers that follow them."""
        return self._consumer.position(TopicPartition(self._topic, partition), timeout_ms=1)

    def close(self) -> None:
        """Leave the group, so that the others take over at once."""
        self._consumer.close(autocommit=False, timeout_ms=2_000)
