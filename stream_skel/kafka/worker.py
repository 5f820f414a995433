"""Kafka as the service's transport: one member of the group, which restores after any failure."""

import contextlib
import gc
import logging
import threading
import time
from collections.abc import Iterator

from kafka import TopicPartition, errors

from stream_skel.errors import SkelError
from stream_skel.kafka import applying, arrivals
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.connection import Connection
from stream_skel.kafka.failures import is_lasting
from stream_skel.kafka.intake import Intake
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.options import Options
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import partitions_of
from stream_skel.kafka.restoring import Restorer
from stream_skel.kafka.seeds import Seed
from stream_skel.kafka.tuning import PACE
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
from stream_skel.service.quarantine import Quarantine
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
        self._topics = options.topics
        self.progress, self.quarantine = Progress(metrics), Quarantine()
        self._origins = Origins(seed, options)
        self._group: Membership | None = None
        self._connection: Connection | None = None
        self._held: Assignment | None = None
        self._intake = Intake()
        self._waiting: dict[int, Partition | None] = {}
        """Assigned, but not restored yet; with what the worker had of it before the rebalance."""
        self._assigned: set[int] = set()
        """The partitions last assigned. Their metrics outlast a failure, so no page ends by it."""
        self._surveying = False
        self._ends: dict[TopicPartition, int] = {}
        self._next_turn = self._next_survey = self._next_restore = 0.0
        self._next_sweep = time.monotonic() + PACE.sweep_seconds
        self._failures = 0
        self._count_when_assigned, self._next_recount, self._outgrown = 0, 0.0, False

    def run(self) -> None:
        events = TopicEvents(self._cluster, self._topics, lambda: 0 in self._assigned)
        try:
            with sending(events, self._options.receiver):
                loop.serve(self)
        except _StoppedError:
            pass
        finally:
            self._metrics.beat(ready=False)
            self._forget()
            self._disconnect(leave=True)
        log.info("Stopped")

    def running(self) -> bool:
        return not self._stop.is_set()

    @contextlib.contextmanager
    def recovering(self) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            self._recover(error)
        self._collect()

    def _collect(self) -> None:
        """The client leaves reference cycles that hold whole fetches. They are few objects, and
        Python collects by the count of objects, so memory would grow for minutes."""
        if time.monotonic() < self._next_sweep:
            gc.collect(1)
        else:
            gc.collect()
            self._next_sweep = time.monotonic() + PACE.sweep_seconds

    def _alive(self) -> None:
        self._metrics.beat(ready=None)

    def _alive_unless_stopped(self) -> None:
        self._alive()
        if self._stop.is_set() and (self._waiting or self._held is None):
            raise _StoppedError

    def _connect(self) -> tuple[Membership, Connection]:
        if self._connection is None:
            self._connection = Connection(self._cluster, self._options, self._alive_unless_stopped)
            self._origins.connected(self._connection.reader)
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
            connection.close()

    @property
    def _restoring(self) -> bool:
        """Whether a partition is waiting that nothing keeps from being restored now."""
        return bool(self._waiting) and time.monotonic() >= self._next_restore

    @property
    def _holding(self) -> tuple[Assignment, Membership]:
        """During a turn."""
        assert self._held is not None and self._group is not None
        return self._held, self._group

    def poll(self) -> bool:
        group, connection = self._connect()
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + PACE.turn_seconds
        hurried = self._restoring or self._intake.pressing or not self._next_survey
        polled = group.poll(1 if hurried else PACE.poll_ms)
        if group.member is None:
            self._metrics.beat(ready=False)
            if group.seconds_joining > PACE.joining_seconds:
                self._join_anew(f"The group has not settled in {PACE.joining_seconds:g} s")
            return False
        if (assigned := group.take_assignment()) is not None:
            self._take_over(assigned, group, connection)
        if (held := self._held) is None:
            return False
        held.member = group.member
        self._intake.add(polled)
        self._surveying = time.monotonic() >= self._next_survey
        if self._surveying:
            self._survey(held)
        return True

    def commands(self) -> Iterator[tuple[Partition, Received]]:
        if self._surveying:
            yield from applying.waiting(self._holding[0], self._ends[self._topics.commands, 0])

    def apply(self, shard: Partition, command: Command) -> Result:
        return applying.apply(self._holding[0], shard, command, self._origins.seeds)

    def applied(self, shard: Partition, received: Received, result: Result) -> None:
        applying.publish(self._holding[0], shard, received, result)

    def readings(self) -> Iterator[tuple[Partition, Decoded]]:
        (held, group), topic, intake = self._holding, self._topics.readings, self._intake
        if self._surveying:
            self._next_survey = time.monotonic() + PACE.survey_seconds
            for turn in arrivals.moved_here(held, self._ends):
                self._next_survey = time.monotonic()  # more may be on their way
                yield turn
        ends = {number: self._ends.get(TopicPartition(topic, number), 0) for number in held.active}

        def behind() -> set[int]:
            unfetched = {number for number, end in ends.items() if group.position(number) < end}
            return unfetched | (self._waiting.keys() if self._restoring else set())

        yield from arrivals.fetched(held, intake, behind)
        intake.pace(group)
        for number, partition in held.active.items():
            if partition.mark.offset < ends[number] and number not in intake:
                partition.pass_to(group.position(number))  # over any markers that end the topic

    def decided(
        self, shard: Partition, group: Decoded, outcome: Outcome, dead: list[DeadLetter]
    ) -> None:
        shard.publish(group, outcome, dead, self._options.decisions, self._holding[0].outbox)

    def commit(self) -> None:
        held, group = self._holding
        self._restore_some(held, group)
        held.commit()
        if self._surveying:  # only now, so that no reply tells of what is not committed
            responder = held.connection.responder
            responder.respond(held.active.values(), held.homeless, self._ends[responder.place])
        if held.commits:
            self._failures = 0
        self._metrics.beat(ready=not self._waiting and time.monotonic() > held.stalled_until)
        self._follow_added_partitions(held.connection)

    def roll_back(self) -> None:
        self._forget()
        if self._group is not None:
            self._group.start_over()

    def _follow_added_partitions(self, connection: Connection) -> None:
        """The group's client should rebalance for them. Where it has not, join anew."""
        if time.monotonic() < self._next_recount:
            return
        self._next_recount = time.monotonic() + PACE.recount_seconds
        if self._outgrown:
            self._join_anew("The group has not taken on an added partition")
        else:
            count = len(partitions_of(connection.reader.admin, self._topics.readings))
            self._outgrown = count > self._count_when_assigned

    def _join_anew(self, reason: str) -> None:
        """Replace the group's client, which may be stuck without raising any error."""
        log.warning(f"{reason}, so the worker joins anew.")
        self._metrics.beat(ready=False)
        self._forget()
        self._disconnect(leave=True)

    def _take_over(self, assigned: set[int], group: Membership, connection: Connection) -> None:
        log.info("Assigned", extra={"partitions": sorted(assigned)})
        self._metrics.beat(ready=False)
        had = self._waiting | (self._held.active if self._held else {})
        self._forget()
        for number in self._assigned - assigned:
            self._metrics.drop(number)
        self._assigned = assigned
        self._waiting = {number: had.get(number) for number in assigned}
        self._next_restore = 0.0
        connection.recount()
        self._count_when_assigned, self._outgrown = connection.counts[self._topics.readings], False
        servable = {number for number in assigned if number < connection.partitions}
        self._held = Assignment(
            self._cluster, connection, self._options, servable, group.member,
            self._metrics, self.progress, self._alive,
        )  # fmt: skip
        connection.claim_present_homes()

    def _restore_some(self, held: Assignment, group: Membership) -> None:
        if not self._restoring:
            return
        deadline = time.monotonic() + PACE.restore_seconds
        for number in sorted(self._waiting):
            if number >= held.connection.partitions:
                self._await_partitions(held.connection, group)
                break
            try:
                self._restore(number, held, group)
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

    def _restore(self, number: int, held: Assignment, group: Membership) -> None:
        started, partition = time.monotonic(), self._waiting[number]
        where = Locator(held.connection.reader, self._topics, number)
        if partition is None or partition.committed != where.committed:
            partition = Restorer(where, held.connection, self._options, self._origins).restore()
            seconds = time.monotonic() - started
            self._metrics.restored(seconds)
            facts = {
                "partition": number,
                "offset": partition.mark.offset,
                "model": partition.origin.digest,
                "seconds": round(seconds, 3),
            }
            log.info("Restored" if partition.saved_at else "Started from the model", extra=facts)
        del self._waiting[number]
        partition.quarantine = self.quarantine
        held.take_on(partition)
        held.take_seed_sources()
        held.commit_if_full()
        group.resume(number, partition.mark.offset)
        self._next_survey = 0.0  # commands that have waited come before any further reading

    def _survey(self, held: Assignment) -> None:
        """Look for commands and moved readings, measure the lag, and so see that Kafka answers."""
        topics, connection = self._topics, held.connection
        commands, homes = TopicPartition(topics.commands, 0), TopicPartition(topics.homes, 0)
        readings = {n: TopicPartition(topics.readings, n) for n in (*held.active, *self._waiting)}
        moved = {n: TopicPartition(topics.moved, n) for n in held.active}
        places = [commands, homes, connection.responder.place, *readings.values(), *moved.values()]
        self._ends = ends = connection.reader.ends(places)
        for number, place in readings.items():
            if partition := held.active.get(number):
                self._metrics.lag(number, max(ends[place] - partition.mark.offset, 0))
            elif number >= connection.partitions:
                self._metrics.lag(number, ends[place] - connection.reader.start(place))
        connection.homes.catch_up(connection.reader, ends[homes])
        held.take_seed_sources()

    def finish(self) -> None:
        if self._held is None or self._group is None or self._group.member is None:
            return
        try:
            self._held.save(self._held.active.values())
        except errors.KafkaError as error:
            log.warning(f"{self._cluster.explain(error)} The next owner will replay instead.")

    def _forget(self) -> None:
        """Drop the producer and the models, with all that they have not committed."""
        held, self._held = self._held, None
        self._waiting, self._intake = {}, Intake()
        if held is not None:
            held.close()

    def _recover(self, error: errors.KafkaError) -> None:
        if is_lasting(error):
            raise SkelError(self._cluster.explain(error)) from None
        self._metrics.beat(ready=False)
        self._forget()
        self._failures += 1
        pause = PACE.pause_after(self._failures)
        log.warning(self._cluster.explain(error), extra={"retry_seconds": pause})
        # Leaving makes the whole group rebalance, so it is not the first resort.
        self._disconnect(leave=self._failures % PACE.failures_before_leaving == 0)
        self.roll_back()
        self._stop.wait(pause)
