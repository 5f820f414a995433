"""A worker's partitions as the transport of the service's loop."""

import logging
import math
import time
from collections.abc import Iterator

from kafka import TopicPartition

from stream_skel.kafka import applying
from stream_skel.kafka.arrivals import Arrivals
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.membership import RejoinError
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import count_partitions
from stream_skel.kafka.queries import Responder
from stream_skel.kafka.restoring import Restorer
from stream_skel.kafka.tuning import PACE, Every
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.records import Outcome
from stream_skel.readings import Decoded
from stream_skel.service.commands import Received
from stream_skel.service.dead_letters import DeadLetter
from stream_skel.service.quarantine import Quarantine

log = logging.getLogger(__name__)


class KafkaTransport:
    """A `loop.Transport`. `held` are the partitions that the worker had before the rebalance."""

    def __init__(
        self,
        assignment: Assignment,
        origins: Origins,
        quarantine: Quarantine,
        held: dict[int, Partition],
    ) -> None:
        self._assignment, self._client, self._origins = assignment, assignment.client, origins
        self.progress, self.quarantine = assignment.progress, quarantine
        self.options = assignment.options
        self._held = {number: held.pop(number) for number in held.keys() & assignment.assigned}
        held.clear()  # or the models of other workers' partitions would stay in memory
        self._arrivals, self._responder = Arrivals(assignment), Responder(assignment.client)
        self._refresh, self._recount = Every(PACE.refresh_seconds), Every(PACE.recount_seconds)
        self._refreshed = self._outgrown = False
        self._ends: dict[TopicPartition, int] = {}
        """The ends of the topics at the last refresh."""
        self._caught_up: list[Partition] = []
        """Those that had by then decided all that had come by the refresh before."""
        self._next_turn = 0.0

    def poll(self) -> bool:
        """Wait a moment for readings. False once the group has begun to rebalance."""
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + PACE.turn_seconds
        hurried = self._assignment.restorable or self._arrivals.ready() or self._refresh.hurried
        polled = self._assignment.group.poll(1 if hurried else PACE.poll_ms)
        if polled is None:
            return False
        self._arrivals.add(polled)
        self._refreshed = self._refresh.due()
        if self._refreshed:
            self._look_at_the_ends()
        return True

    def _look_at_the_ends(self) -> None:
        """Find what is new besides readings, measure the lag, and so see that Kafka answers."""
        assignment, topics = self._assignment, self._client.topics
        readings = [TopicPartition(topics.readings, number) for number in assignment.assigned]
        moved = [TopicPartition(topics.moved, number) for number in assignment.active]
        single = [TopicPartition(t, 0) for t in (topics.commands, topics.homes, topics.queries)]
        self._caught_up = [
            partition
            for number, partition in assignment.active.items()
            if partition.cursor.offset >= self._ends.get((topics.readings, number), math.inf)
        ]
        self._ends = ends = self._client.ends([*readings, *moved, *single])
        for place in readings:
            number = place.partition
            if partition := assignment.active.get(number):
                self.progress.metrics.set(
                    "consumer_lag_messages", max(ends[place] - partition.cursor.offset, 0), number
                )
            elif number >= assignment.servable:
                self.progress.metrics.set(
                    "consumer_lag_messages", ends[place] - self._client.start(place), number
                )
                self.progress.warn(
                    f"Partitions of {topics.readings} from number {assignment.servable} on wait, "
                    f"because {topics.state} and {topics.moved} could not be given as many "
                    f"partitions. Add them, or grant the worker Alter on {topics.stem}.*."
                )
        assignment.stalled = {n: t for n, t in assignment.stalled.items() if t > time.monotonic()}
        assignment.homes.catch_up(ends[topics.homes, 0])
        assignment.place_the_unheard()
        assignment.take_seed_sources()

    def commands(self) -> Iterator[tuple[Partition, Received]]:
        if self._refreshed:
            yield from applying.waiting(self._assignment, self._ends)

    def apply(self, shard: Partition, command: Command) -> Result:
        return applying.apply(self._assignment, shard, command, self._origins)

    def applied(self, shard: Partition, received: Received, result: Result) -> None:
        applying.publish(self._assignment, shard, received, result)

    def readings(self) -> Iterator[tuple[Partition, Decoded]]:
        for each in self._arrivals.moved_here(self._ends) if self._refreshed else ():
            self._refresh.hurry()  # more may be on their way
            yield each
        yield from self._arrivals.fetched(self._ends)
        for partition in self._caught_up if self._refreshed else ():
            self.progress.applied(partition.call_roll(self._assignment.outbox))

    def decided(
        self, shard: Partition, group: Decoded, outcome: Outcome, dead: list[DeadLetter]
    ) -> None:
        shard.publish(group, outcome, dead, self.options.decisions, self._assignment.outbox)

    def commit(self) -> None:
        assignment, deadline = self._assignment, time.monotonic() + PACE.restore_seconds
        while assignment.restorable and time.monotonic() < deadline:
            with assignment.needing_registry(number := min(assignment.restorable)):
                self._restore(number)
        assignment.commit()
        if self._refreshed:  # only now, so that no reply tells of what is not committed
            self._responder.respond(assignment.active.values(), assignment.unheard, self._ends)
        whole = assignment.active.keys() == assignment.assigned and not assignment.stalled
        self.progress.metrics.beat(ready=whole)
        if self._recount.due():
            self._follow_added_partitions()

    def _restore(self, number: int) -> None:
        assignment, started = self._assignment, time.monotonic()
        partition, locator = self._held.pop(number, None), Locator(self._client, number)
        if partition is None or partition.committed != locator.committed:
            partition = Restorer(locator, assignment, self._origins).restore()
            self.progress.metrics.add("restores_total", 1)
            self.progress.metrics.add(
                "restore_seconds_total", seconds := time.monotonic() - started
            )
            facts = {
                "partition": number,
                "offset": partition.cursor.offset,
                "model": partition.origin.digest,
                "seconds": round(seconds, 3),
            }
            log.info("Restored" if partition.saved_at else "Started from the model", extra=facts)
        partition.quarantine = self.quarantine
        assignment.add(partition)
        assignment.take_seed_sources()
        assignment.commit_if_full()
        self._arrivals.follow(partition)
        self._refresh.hurry()  # commands that have waited come before any further reading

    def _follow_added_partitions(self) -> None:
        """A rebalance takes them on. Where none has come since the last look, bring one about."""
        if self._outgrown:
            raise RejoinError("The group has not taken on an added partition")
        counts = count_partitions(self._client.admin, self._client.topics)
        self._outgrown = counts != self._assignment.counts
