"""The partitions that a worker holds between two rebalances, and their commits."""

import time
from collections.abc import Callable, Collection

from kafka import ConsumerGroupMetadata, OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.connection import Connection
from stream_skel.kafka.options import Options
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.progress import Progress
from stream_skel.kafka.routing import Router
from stream_skel.kafka.settling import Settler
from stream_skel.kafka.transactions import Committer, Outbox
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.monitor import Monitor

_MESSAGES_A_COMMIT = 20_000
"""Enough that a transaction's fixed cost is small, and few enough to keep its latency low."""


class Assignment:
    """After any failure it is dropped whole, with all that it has not committed."""

    def __init__(
        self,
        cluster: Cluster,
        connection: Connection,
        options: Options,
        numbers: Collection[int],
        member: ConsumerGroupMetadata,
        metrics: Metrics,
        progress: Progress,
        tick: Callable[[], None],
    ) -> None:
        self.connection, self.options, self.progress, self.tick = (
            connection,
            options,
            progress,
            tick,
        )
        self.member = member
        """Who may commit the last poll's messages."""
        self.active: dict[int, Partition] = {}
        self.outbox = Outbox(connection.counts)
        self.router = Router(options.topics, connection.homes)
        self.commits = 0
        self._metrics = metrics
        self._settlers: dict[int, Settler] = {}
        self._committer = (
            Committer(cluster, options.topics.stem, numbers, tick) if numbers else None
        )

    def take_on(self, partition: Partition) -> None:
        """Hold a partition that has just been restored, or has just been given a new model."""
        settler = Settler(partition, self.connection.homes)
        self.active[partition.number], self._settlers[partition.number] = partition, settler
        self._metrics.watch(partition.monitor, partition.number)
        self.progress.obeyed(settler.retire_twins(self.outbox))

    def settle(self) -> None:
        """Take from the seed each source that has found its home here."""
        for settler in self._settlers.values():
            while settler.step():
                self.commit()

    def homeless(self) -> Monitor | None:
        return self._settlers[0].homeless() if 0 in self._settlers else None

    def commit_if_full(self) -> None:
        crowded = any(partition.ledger.crowded for partition in self.active.values())
        if crowded or len(self.outbox) >= _MESSAGES_A_COMMIT:
            self.commit()

    def save(self, partitions: Collection[Partition]) -> None:
        """Leave these partitions nothing to replay, in as many commits as that takes."""
        for partition in partitions:
            while partition.ledger.hurry_some() and partition.ledger.crowded:
                self.commit()
        self.commit()

    def commit(self) -> None:
        """Commit what has changed, if anything has."""
        partitions, topic = self.active.values(), self.options.topics.readings
        self.progress.moved(self.router.dispatch(self.outbox))
        for partition in partitions:
            partition.snapshot(self.outbox, self.options.snapshot_seconds)
        if self.outbox or any(p.offset({}) != p.committed for p in partitions):

            def offsets(
                written: dict[TopicPartition, int],
            ) -> dict[TopicPartition, OffsetAndMetadata]:
                return {TopicPartition(topic, p.number): p.offset(written) for p in partitions}

            assert self._committer is not None
            outbox, self.outbox = self.outbox, Outbox(self.connection.counts)
            self.tick()
            try:
                self._committer.commit(outbox, offsets, self.member)
            except errors.KafkaError:
                self._metrics.aborted()
                raise
            self.progress.committed()
            self.commits += 1
        for partition in partitions:
            partition.committed = partition.offset({})
            self._metrics.snapshot(partition.number, partition.saved_at or time.time())

    def close(self) -> None:
        self.progress.discard()
        if self._committer is not None:
            self._committer.close()
