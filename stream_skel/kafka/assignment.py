"""The partitions that a worker holds between two rebalances, and their commits."""

import contextlib
import time
from collections.abc import Collection, Iterator

from kafka import OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka.client import Client
from stream_skel.kafka.homes import Homes, hashed_home
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.options import Options
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import count_partitions
from stream_skel.kafka.routing import Router
from stream_skel.kafka.seeds import SEED_PART
from stream_skel.kafka.transactions import Committer, Outbox
from stream_skel.kafka.upgrading import claim_present_homes, retire_duplicates
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.roll import calling
from stream_skel.readings.registry import RegistryUnavailableError
from stream_skel.readings.times import SECOND
from stream_skel.service.loop import Loop
from stream_skel.service.pace import MESSAGES_A_TURN

_REGISTRY_SECONDS = 2
"""Between tries to reach a schema registry that is down."""


class Assignment:
    """A worker's partitions. A failure drops them, with all that they have not committed."""

    def __init__(
        self,
        client: Client,
        group: Membership,
        assigned: set[int],
        options: Options,
        loop: Loop,
        origins: Origins,
    ) -> None:
        self.client, self.group, self.options, self.loop = client, group, options, loop
        self.origins = origins
        self.topics = topics = client.topics
        self.assigned = assigned
        self.counts = count_partitions(client.admin, topics)
        self.servable = min(self.counts[t] for t in (topics.readings, topics.state, topics.moved))
        """The partitions before this number have their own in the topics of state and moves."""
        self.active: dict[int, Partition] = {}
        """Those that have been restored."""
        self.stalled: dict[int, float] = {}
        """Those that wait for the schema registry, each with the time of its next try."""
        self.homes, self._homes_seen = Homes(client), -1
        self._homes_changed = time.monotonic()
        self.homes.catch_up()
        if not self.homes.complete:
            claim_present_homes(client, self.homes, options.registry, self.servable)
        self.outbox, self.router = Outbox(self.counts), Router(topics, self.homes)
        self.commits = 0
        self._committer = Committer(client.cluster, topics.stem, self.restorable, loop.metrics.beat)

    @property
    def restorable(self) -> set[int]:
        """The partitions that have yet to be restored, and can be now."""
        return self.assigned.intersection(range(self.servable)).difference(
            self.active, self.stalled
        )

    def add(self, partition: Partition) -> None:
        """Hold a partition that has just been restored, or has just been given a new model."""
        self.active[partition.number], self._homes_seen = partition, -1
        # A source that seems to be missed may have readings on their way from another partition.
        partition.monitor.fleet.in_order = self.counts[self.topics.readings] == 1
        self.loop.metrics.watch(partition.monitor, partition.number)
        self.loop.events += partition.tell(retire_duplicates(partition, self.homes), self.outbox)

    def take_seed_sources(self) -> None:
        """Take from the seed each source whose home is here. The first partition saves the seed."""
        if self._homes_seen == self.homes.position:
            return
        self._homes_seen, self._homes_changed = self.homes.position, time.monotonic()
        for number, partition in self.active.items():
            assert partition.seed is not None
            for key in partition.seed.keys if number == 0 and partition.by else ():
                if SEED_PART + key not in partition.unsaved:
                    partition.unsaved.make_urgent([SEED_PART + key])
                    self.commit_if_full()
            for source in partition.seed.sources:
                if self.homes.get(source) == number and not partition.has_met(source):
                    partition.take_from_seed(source)
                    self.commit_if_full()

    @contextlib.contextmanager
    def needing_registry(self, number: int) -> Iterator[None]:
        """If the block finds the schema registry down, it ends and that partition stalls."""
        try:
            yield
        except RegistryUnavailableError as error:
            self.loop.warn(str(error))
            self.stalled[number] = time.monotonic() + _REGISTRY_SECONDS

    def place_the_unheard(self) -> None:
        """Once no more sources turn up, give the seed's others homes, to be missed there."""
        first, waited = self.active.get(0), (time.monotonic() - self._homes_changed) * SECOND
        if first is not None and first.seed is not None and waited > calling.LEAST_PATIENCE:
            self._homes_changed = time.monotonic()
            if any(self.homes.get(source) is not None for source in first.seed.sources):
                homes = {
                    source: hashed_home(source, self.servable) for source in first.seed.sources
                }
                self.homes.claim(homes, self.servable)

    def unheard(self) -> Monitor | None:
        """The seed's sources that have sent nothing. The first partition answers for them."""
        first = self.active.get(0)
        return first.from_seed(lambda source: self.homes.get(source) is None) if first else None

    def commit_if_full(self) -> None:
        fills_a_commit = any(partition.unsaved.fills_a_commit for partition in self.active.values())
        if fills_a_commit or len(self.outbox) >= MESSAGES_A_TURN:
            self.commit()

    def save(self, partitions: Collection[Partition]) -> None:
        """Leave these partitions nothing to replay, in as many commits as that takes."""
        for partition in partitions:
            while partition.unsaved.make_some_urgent() and partition.unsaved.fills_a_commit:
                self.commit()
        self.commit()

    def _offsets(
        self, written: dict[TopicPartition, int]
    ) -> dict[TopicPartition, OffsetAndMetadata]:
        topic = self.topics.readings
        return {TopicPartition(topic, n): each.offset(written) for n, each in self.active.items()}

    def commit(self) -> None:
        """Commit what has changed, if anything has."""
        partitions, metrics = self.active.values(), self.loop.metrics
        for partition in partitions:
            partition.snapshot(self.outbox, self.options.snapshot_seconds)
        if self.outbox or any(p.offset({}) != p.committed for p in partitions):
            outbox, self.outbox = self.outbox, Outbox(self.counts)
            metrics.beat()
            try:
                self._committer.commit(outbox, self._offsets, self.group.member)
            except errors.KafkaError:
                metrics.add("commits_total", 1, "aborted")
                raise
            self.loop.committed()
            metrics.add("moved_messages_total", outbox.moved)
            self.commits += 1
        for partition in partitions:
            partition.committed = partition.offset({})
            metrics.set(
                "snapshot_timestamp_seconds", partition.saved_at or time.time(), partition.number
            )

    def close(self) -> None:
        self.loop.discard()
        self.loop.metrics.beat(ready=False)
        self._committer.close()
