"""The partitions that a worker holds between two rebalances, and their commits."""

import time
from collections.abc import Callable, Collection

from kafka import ConsumerGroupMetadata, OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.connection import Connection
from stream_skel.kafka.options import Options
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.reordering import Reorderer
from stream_skel.kafka.routing import Router
from stream_skel.kafka.sources import SeedSources
from stream_skel.kafka.transactions import Committer, Outbox
from stream_skel.kafka.tuning import PACE
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import RegistryUnavailableError
from stream_skel.service.progress import Progress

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
        self.connection, self.options = connection, options
        self.progress, self.tick = progress, tick
        self.member = member
        """Who may commit the last poll's messages."""
        self.active: dict[int, Partition] = {}
        self.reorderers: dict[int, Reorderer] = {}
        self.stalled_until = 0.0
        """Until then, some partition is known to be waiting for the schema registry."""
        self.outbox = Outbox(connection.counts)
        self.router = Router(options.topics, connection.homes)
        self.commits = 0
        self._metrics = metrics
        self._seed_sources: dict[int, SeedSources] = {}
        self._committer = (
            Committer(cluster, options.topics.stem, numbers, tick) if numbers else None
        )

    def take_on(self, partition: Partition) -> None:
        """Hold a partition that has just been restored, or has just been given a new model."""
        sources = SeedSources(partition, self.connection.homes)
        self.active[partition.number], self._seed_sources[partition.number] = partition, sources
        reorderer = Reorderer(partition.mark.moved, partition.noted, self.options.lateness)
        self.reorderers.setdefault(partition.number, reorderer)
        self._metrics.watch(partition.monitor, partition.number)
        self.progress.applied(sources.retire_duplicates(self.outbox))

    def take_seed_sources(self) -> None:
        """Take from the seed each source that has found its home here."""
        for sources in self._seed_sources.values():
            while sources.step():
                self.commit()

    def wait_for_registry(self, error: RegistryUnavailableError) -> None:
        self.progress.warn(str(error))
        self.stalled_until = time.monotonic() + 2 * PACE.registry_seconds  # past the next try

    def homeless(self) -> Monitor | None:
        return self._seed_sources[0].homeless() if 0 in self._seed_sources else None

    def commit_if_full(self) -> None:
        fills_a_commit = any(partition.unsaved.fills_a_commit for partition in self.active.values())
        if fills_a_commit or len(self.outbox) >= _MESSAGES_A_COMMIT:
            self.commit()

    def save(self, partitions: Collection[Partition]) -> None:
        """Leave these partitions nothing to replay, in as many commits as that takes."""
        for partition in partitions:
            while partition.unsaved.make_some_urgent() and partition.unsaved.fills_a_commit:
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
