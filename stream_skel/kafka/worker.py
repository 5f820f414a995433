"""Kafka as the service's transport: one member of the group, which restores after any failure."""

import gc
import logging
import threading
import time
from collections.abc import Iterator

from kafka import TopicPartition, errors

from stream_skel.errors import SkelError
from stream_skel.kafka import applying, arrivals
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.buffering import FetchBuffer
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.connection import Connection
from stream_skel.kafka.failures import is_lasting
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.options import Options
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import partitions_of
from stream_skel.kafka.restoring import Restorer
from stream_skel.kafka.seeds import Seed
from stream_skel.kafka.tuning import PACE
from stream_skel.kafka.upgrading import claim_present_homes
from stream_skel.kafka.webhook_events import TopicEvents
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.records import Outcome
from stream_skel.readings import Decoded
from stream_skel.readings.registry import RegistryUnavailableError
from stream_skel.service import loop
from stream_skel.service.commands import Received
from stream_skel.service.dead_letters import DeadLetter
from stream_skel.service.progress import Progress
from stream_skel.service.quarantine import CrashError, Quarantine
from stream_skel.service.webhook.sending import sending

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    """Ends a restore that a stop has made pointless."""


class Worker:
    """A `loop.Transport`. `run` serves until `stop` is set."""

    def __init__(
        self,
        cluster: Cluster,
        seed: Seed,
        options: Options,
        metrics: Metrics,
        stop: threading.Event,
    ) -> None:
        self._cluster, self._options, self._metrics, self._stop = cluster, options, metrics, stop
        self._topics, self.explain = options.topics, options.explain
        self.progress, self.quarantine = Progress(metrics), Quarantine()
        self._origins = Origins(seed, options)
        self._group: Membership | None = None
        self._connection: Connection | None = None
        self._assignment: Assignment | None = None
        self._buffer = FetchBuffer()
        self._waiting: dict[int, Partition | None] = {}
        """Assigned, but not restored yet; with what the worker had of it before the rebalance."""
        self._assigned: set[int] = set()
        """The partitions last assigned. Their metrics outlast a failure, so no page ends by it."""
        self._refreshed = False
        """Whether this turn has asked for the topics' ends, and so looks at more than readings."""
        self._ends: dict[TopicPartition, int] = {}
        self._next_turn = self._next_refresh = self._next_restore = 0.0
        self._next_full_collection = time.monotonic() + PACE.collection_seconds
        self._failures = 0
        self._count_when_assigned, self._next_recount, self._partition_added = 0, 0.0, False

    def run(self) -> None:
        events = TopicEvents(self._cluster, self._topics, lambda: 0 in self._assigned)
        try:
            with sending(events, self._options.receiver):
                while not self._stop.is_set():
                    self._turn()
                    self._collect_garbage()
                self.finish()
        except _StoppedError:
            pass
        finally:
            self._metrics.beat(ready=False)
            self._drop_assignment()
            self._disconnect(leave=True)
        log.info("Stopped")

    def _turn(self) -> None:
        try:
            if self._poll():
                loop.turn(self)
        except CrashError:
            self._roll_back()
        except errors.KafkaError as error:
            self._recover(error)

    def _collect_garbage(self) -> None:
        """The client leaves reference cycles that hold whole fetches. They are few objects, and
        Python collects by the count of objects, so memory would grow for minutes."""
        if time.monotonic() < self._next_full_collection:
            gc.collect(1)
        else:
            gc.collect()
            self._next_full_collection = time.monotonic() + PACE.collection_seconds

    def _alive(self) -> None:
        self._metrics.beat(ready=None)

    def _alive_unless_stopped(self) -> None:
        self._alive()
        if self._stop.is_set() and (self._waiting or self._assignment is None):
            raise _StoppedError

    def _connect(self) -> tuple[Membership, Connection]:
        if self._connection is None:
            self._connection = Connection(self._cluster, self._options, self._alive_unless_stopped)
            self._origins.connected(self._connection.client)
        if self._group is None:
            self._group = Membership(self._cluster, self._topics)
            log.info("Joining", extra={"topic": self._topics.readings, "group": self._topics.group})
        return self._group, self._connection

    def _disconnect(self, leave: bool) -> None:
        connection, self._connection = self._connection, None
        if leave and self._group is not None:
            group, self._group = self._group, None
            group.close()
        if connection is not None:
            connection.client.close()

    @property
    def _restoring(self) -> bool:
        """Whether a partition is waiting that nothing keeps from being restored now."""
        return bool(self._waiting) and time.monotonic() >= self._next_restore

    @property
    def _in_turn(self) -> tuple[Assignment, Membership]:
        """The assignment and the group, which exist while a turn is under way."""
        assert self._assignment is not None and self._group is not None
        return self._assignment, self._group

    def _poll(self) -> bool:
        """Wait a moment for readings. False if the worker has no place in the group."""
        group, connection = self._connect()
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + PACE.turn_seconds
        hurried = self._restoring or self._buffer.has_work or not self._next_refresh
        polled = group.poll(1 if hurried else PACE.poll_ms)
        if group.member is None:
            self._metrics.beat(ready=False)
            if group.seconds_joining > PACE.joining_seconds:
                self._join_anew(f"The group has not settled in {PACE.joining_seconds:g} s")
            return False
        if (assigned := group.take_assignment()) is not None:
            self._take_over(assigned, group, connection)
        if (assignment := self._assignment) is None:
            return False
        assignment.member = group.member
        self._buffer.add(polled)
        self._refreshed = time.monotonic() >= self._next_refresh
        if self._refreshed:
            self._refresh(assignment)
        return True

    def commands(self) -> Iterator[tuple[Partition, Received]]:
        if self._refreshed:
            yield from applying.waiting(self._in_turn[0], self._ends[self._topics.commands, 0])

    def apply(self, shard: Partition, command: Command) -> Result:
        return applying.apply(self._in_turn[0], shard, command, self._origins)

    def applied(self, shard: Partition, received: Received, result: Result) -> None:
        applying.publish(self._in_turn[0], shard, received, result)

    def readings(self) -> Iterator[tuple[Partition, Decoded]]:
        (assignment, group), topic, buffer = self._in_turn, self._topics.readings, self._buffer
        if self._refreshed:
            self._next_refresh = time.monotonic() + PACE.refresh_seconds
            for each in arrivals.moved_here(assignment, self._ends):
                self._next_refresh = time.monotonic()  # more may be on their way
                yield each
        ends = {
            number: self._ends.get(TopicPartition(topic, number), 0) for number in assignment.active
        }

        def behind() -> set[int]:
            unfetched = {number for number, end in ends.items() if group.position(number) < end}
            return unfetched | (self._waiting.keys() if self._restoring else set())

        yield from arrivals.fetched(assignment, buffer, behind)
        for number, partition in assignment.active.items():
            group.fetch(number, number not in buffer)
            if partition.cursor.offset < ends[number] and number not in buffer:
                partition.advance_to(group.position(number))  # over any markers that end the topic
            if self._refreshed and partition.cursor.offset >= ends[number]:
                self.progress.applied(partition.call_roll(assignment.outbox))

    def decided(
        self, shard: Partition, group: Decoded, outcome: Outcome, dead: list[DeadLetter]
    ) -> None:
        shard.publish(group, outcome, dead, self._options.decisions, self._in_turn[0].outbox)

    def commit(self) -> None:
        assignment, group = self._in_turn
        self._restore_some(assignment, group)
        assignment.commit()
        if self._refreshed:  # only now, so that no reply tells of what is not committed
            responder = assignment.connection.responder
            responder.respond(
                assignment.active.values(), assignment.unplaced, self._ends[responder.place]
            )
        if assignment.commits:
            self._failures = 0
        self._metrics.beat(ready=not self._waiting and time.monotonic() > assignment.stalled_until)
        self._follow_added_partitions(assignment.connection)

    def _roll_back(self) -> None:
        self._drop_assignment()
        if self._group is not None:
            self._group.start_over()

    def _follow_added_partitions(self, connection: Connection) -> None:
        """The group's client should rebalance for them. Where it has not, join anew."""
        if time.monotonic() < self._next_recount:
            return
        self._next_recount = time.monotonic() + PACE.recount_seconds
        if self._partition_added:
            self._join_anew("The group has not taken on an added partition")
        else:
            count = len(partitions_of(connection.client.admin, self._topics.readings))
            self._partition_added = count > self._count_when_assigned

    def _join_anew(self, reason: str) -> None:
        """Replace the group's client, which may be stuck without raising any error."""
        log.warning(f"{reason}, so the worker joins anew.")
        self._metrics.beat(ready=False)
        self._drop_assignment()
        self._disconnect(leave=True)

    def _take_over(self, assigned: set[int], group: Membership, connection: Connection) -> None:
        log.info("Assigned", extra={"partitions": sorted(assigned)})
        self._metrics.beat(ready=False)
        had = self._waiting | (self._assignment.active if self._assignment else {})
        self._drop_assignment()
        for number in self._assigned - assigned:
            self._metrics.drop(number)
        self._assigned = assigned
        self._waiting = {number: had.get(number) for number in assigned}
        self._next_restore = 0.0
        connection.recount()
        self._count_when_assigned = connection.counts[self._topics.readings]
        self._partition_added = False
        servable = {number for number in assigned if number < connection.partitions}
        self._assignment = Assignment(
            self._cluster, connection, self._options, servable, group.member,
            self._metrics, self.progress, self._alive,
        )  # fmt: skip
        if not connection.homes.complete:
            client, homes = connection.client, connection.homes
            claim_present_homes(client, homes, self._options, connection.partitions)

    def _restore_some(self, assignment: Assignment, group: Membership) -> None:
        if not self._restoring:
            return
        deadline = time.monotonic() + PACE.restore_seconds
        for number in sorted(self._waiting):
            if number >= assignment.connection.partitions:
                self._await_partitions(assignment.connection, group)
                break
            try:
                self._restore(number, assignment, group)
            except RegistryUnavailableError as error:
                self.progress.warn(str(error))
                self._next_restore = time.monotonic() + PACE.registry_seconds
            if time.monotonic() > deadline:
                break

    def _await_partitions(self, connection: Connection, group: Membership) -> None:
        """The service's topics are short of partitions. The worker's others go on meanwhile."""
        before, topics = connection.partitions, self._topics
        connection.recount()
        self._next_restore = time.monotonic() + PACE.widening_seconds
        if connection.partitions > before:
            group.start_over()  # to claim their transactional ids
        else:
            self.progress.warn(
                f"Partitions of {topics.readings} from number {before} on wait, because "
                f"{topics.state} and {topics.moved} could not be given as many partitions. "
                f"Add them, or grant the worker Alter on {topics.stem}.*."
            )

    def _restore(self, number: int, assignment: Assignment, group: Membership) -> None:
        started, partition = time.monotonic(), self._waiting[number]
        locator = Locator(assignment.connection.client, self._topics, number)
        if partition is None or partition.committed != locator.committed:
            partition = Restorer(
                locator, assignment.connection, self._options, self._origins
            ).restore()
            seconds = time.monotonic() - started
            self._metrics.restored(seconds)
            facts = {
                "partition": number,
                "offset": partition.cursor.offset,
                "model": partition.origin.digest,
                "seconds": round(seconds, 3),
            }
            log.info("Restored" if partition.saved_at else "Started from the model", extra=facts)
        del self._waiting[number]
        partition.quarantine = self.quarantine
        assignment.add(partition)
        assignment.take_seed_sources()
        assignment.commit_if_full()
        group.seek(number, partition.cursor.offset)
        self._next_refresh = 0.0  # commands that have waited come before any further reading

    def _refresh(self, assignment: Assignment) -> None:
        """Look for commands and moved readings, measure the lag, and so see that Kafka answers."""
        topics, connection = self._topics, assignment.connection
        commands, homes = TopicPartition(topics.commands, 0), connection.homes.place
        readings = {
            n: TopicPartition(topics.readings, n) for n in (*assignment.active, *self._waiting)
        }
        moved = {n: TopicPartition(topics.moved, n) for n in assignment.active}
        places = [commands, homes, connection.responder.place, *readings.values(), *moved.values()]
        self._ends = ends = connection.client.ends(places)
        for number, place in readings.items():
            if partition := assignment.active.get(number):
                self._metrics.lag(number, max(ends[place] - partition.cursor.offset, 0))
            elif number >= connection.partitions:
                self._metrics.lag(number, ends[place] - connection.client.start(place))
        connection.homes.catch_up(ends[homes])
        assignment.take_seed_sources()

    def finish(self) -> None:
        if self._assignment is None or self._group is None or self._group.member is None:
            return
        try:
            self._assignment.save(self._assignment.active.values())
        except errors.KafkaError as error:
            log.warning(f"{self._cluster.explain(error)} The next owner will replay instead.")

    def _drop_assignment(self) -> None:
        """Drop the producer and the models, with all that they have not committed."""
        assignment, self._assignment = self._assignment, None
        self._waiting, self._buffer = {}, FetchBuffer()
        if assignment is not None:
            assignment.close()

    def _recover(self, error: errors.KafkaError) -> None:
        if is_lasting(error):
            raise SkelError(self._cluster.explain(error)) from None
        self._metrics.beat(ready=False)
        self._drop_assignment()
        self._failures += 1
        pause = PACE.pause_after(self._failures)
        log.warning(self._cluster.explain(error), extra={"retry_seconds": pause})
        # Leaving makes the whole group rebalance, so it is not the first resort.
        self._disconnect(leave=self._failures % PACE.failures_before_leaving == 0)
        self._roll_back()
        self._stop.wait(pause)
