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
from stream_skel.kafka.seeds import SEED_PART
from stream_skel.kafka.transactions import Committer, Outbox
from stream_skel.kafka.tuning import PACE
from stream_skel.kafka.upgrading import retire_duplicates
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import RegistryUnavailableError
from stream_skel.service.progress import Progress

_MESSAGES_A_COMMIT = 20_000
"""An outbox this full is committed: a transaction's fixed cost is then small, its latency low."""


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
        keep_alive: Callable[[], None],
    ) -> None:
        self.connection, self.options = connection, options
        self.progress, self.keep_alive = progress, keep_alive
        self.member = member
        """Who may commit the last poll's messages."""
        self.active: dict[int, Partition] = {}
        self.reorderers: dict[int, Reorderer] = {}
        self.stalled_until = 0.0
        """Until this time, some partition is known to be waiting for the schema registry."""
        self.outbox = Outbox(connection.counts)
        self.router = Router(options.topics, connection.homes)
        self.commits = 0
        self._metrics = metrics
        self._homes_seen = -1
        self._committer = (
            Committer(cluster, options.topics.stem, numbers, keep_alive) if numbers else None
        )

    def add(self, partition: Partition) -> None:
        """Hold a partition that has just been restored, or has just been given a new model."""
        self.active[partition.number], self._homes_seen = partition, -1
        reorderer = Reorderer(partition.cursor.moved, partition.noted, self.options.lateness)
        self.reorderers.setdefault(partition.number, reorderer)
        self._metrics.watch(partition.monitor, partition.number)
        self.progress.applied(retire_duplicates(partition, self.connection.homes, self.outbox))

    def take_seed_sources(self) -> None:
        """Take from the seed each source whose home is here. The first partition saves the seed."""
        homes = self.connection.homes
        if self._homes_seen == homes.position:
            return
        self._homes_seen = homes.position
        for number, partition in self.active.items():
            assert partition.seed is not None
            for key in partition.seed.parts if number == 0 and partition.by else ():
                if SEED_PART + key not in partition.unsaved:
                    partition.unsaved.make_urgent([SEED_PART + key])
                    self.commit_if_full()
            for source in sorted(s for s in partition.seed.sources if homes.get(s) == number):
                if not partition.has_met(source):
                    partition.take_from_seed(source)
                    self.commit_if_full()

    def wait_for_registry(self, error: RegistryUnavailableError) -> None:
        self.progress.warn(str(error))
        self.stalled_until = time.monotonic() + 2 * PACE.registry_seconds  # past the next try

    def unplaced(self) -> Monitor | None:
        """The seed's sources that have sent nothing. The first partition answers for them."""
        if (first := self.active.get(0)) is None or first.seed is None:
            return None
        homes = self.connection.homes
        return first.from_seed(sorted(s for s in first.seed.sources if homes.get(s) is None))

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
            self.keep_alive()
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
