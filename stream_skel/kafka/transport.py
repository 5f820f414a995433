"""A worker's partitions as the service's transport: each turn polls, decides and commits."""

import logging
import math
import time

from kafka import TopicPartition

from stream_skel.kafka import applying
from stream_skel.kafka.arrivals import Arrivals
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.cluster import POLL_MS
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.membership import RejoinError
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import count_partitions
from stream_skel.kafka.queries import Responder
from stream_skel.kafka.restoring import Restorer
from stream_skel.service.pace import REFRESH_SECONDS, Every

log = logging.getLogger(__name__)

_TURN_SECONDS = 0.015
"""The least between commits: a trickle would otherwise keep a core busy with transactions."""
_RESTORE_SECONDS = 1
"""After this long, a turn leaves further restores to the next, and the rest go on deciding."""
_RECOUNT_SECONDS = 5
"""Between looks for added partitions, and how long the group then gets to take them on."""


class KafkaTransport:
    """`held` are the partitions that the worker had before the rebalance."""

    def __init__(self, assignment: Assignment, held: dict[int, Partition]) -> None:
        self._assignment, self._client, self._loop = assignment, assignment.client, assignment.loop
        self._held = {number: held.pop(number) for number in held.keys() & assignment.assigned}
        held.clear()  # or the models of other workers' partitions would stay in memory
        self._arrivals, self._responder = Arrivals(assignment), Responder(assignment.client)
        self._refresh, self._recount = Every(REFRESH_SECONDS), Every(_RECOUNT_SECONDS)
        self._outgrown, self._next_turn = False, 0.0
        self._ends: dict[TopicPartition, int] = {}
        """The ends of the topics at the last refresh."""

    def turn(self) -> bool:
        """Poll, apply commands, decide and commit. Gives False once the group rebalances."""
        assignment, arrivals = self._assignment, self._arrivals
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + _TURN_SECONDS
        is_busy = assignment.restorable or arrivals.ready() or self._refresh.due_now
        if (polled := assignment.group.poll(1 if is_busy else POLL_MS)) is None:
            return False
        arrivals.add(polled)
        caught_up = []
        if refreshed := self._refresh.due():
            caught_up = self._look_at_the_ends()
            applying.apply_waiting(assignment, self._ends[assignment.topics.commands, 0])
            self._refresh.due_now = arrivals.decide_moved(self._ends)  # more may be on their way
        arrivals.decide_fetched(self._ends)
        for partition in caught_up:
            self._loop.events += partition.tell(partition.monitor.call_roll(), assignment.outbox)
        deadline = time.monotonic() + _RESTORE_SECONDS
        while assignment.restorable and time.monotonic() < deadline:
            with assignment.needing_registry(number := min(assignment.restorable)):
                self._restore(number)
        assignment.commit()
        if refreshed:  # only now, so that no reply tells of what is not committed
            self._responder.respond(assignment.active.values(), assignment.unheard, self._ends)
        self._loop.end_turn(
            assignment.active.keys() == assignment.assigned and not assignment.stalled
        )
        if self._recount.due():
            self._follow_added_partitions()
        return True

    def _look_at_the_ends(self) -> list[Partition]:
        """Find what is new besides readings, measure the lag, and so see that Kafka answers.

        Gives the partitions that have decided all that had come by the last look.
        """
        assignment, topics, before = self._assignment, self._client.topics, self._ends
        readings = [TopicPartition(topics.readings, number) for number in assignment.assigned]
        moved = [TopicPartition(topics.moved, number) for number in assignment.active]
        single = [TopicPartition(t, 0) for t in (topics.commands, topics.homes, topics.queries)]
        self._ends = ends = self._client.ends([*readings, *moved, *single])
        reached = {number: each.cursor.offset for number, each in assignment.active.items()}
        for place in readings:
            if place.partition >= assignment.servable:
                reached[place.partition] = self._client.start(place)
                self._loop.warn(
                    f"Partitions of {topics.readings} from number {assignment.servable} on wait, "
                    f"because {topics.state} and {topics.moved} could not be given as many "
                    f"partitions. Add them, or grant the worker Alter on {topics.stem}.*."
                )
        for number, offset in reached.items():
            lag = max(ends[topics.readings, number] - offset, 0)
            self._loop.metrics.set("consumer_lag_messages", lag, number)
        assignment.stalled = {n: t for n, t in assignment.stalled.items() if t > time.monotonic()}
        assignment.homes.catch_up(ends[topics.homes, 0])
        assignment.place_the_unheard()
        assignment.take_seed_sources()
        return [
            partition
            for number, partition in assignment.active.items()
            if partition.cursor.offset >= before.get((topics.readings, number), math.inf)
        ]

    def _restore(self, number: int) -> None:
        assignment, started = self._assignment, time.monotonic()
        partition, locator = self._held.pop(number, None), Locator(self._client, number)
        if partition is None or partition.committed != locator.committed:
            partition = Restorer(locator, assignment).restore()
            self._loop.metrics.add("restores_total", 1)
            self._loop.metrics.add("restore_seconds_total", seconds := time.monotonic() - started)
            facts = {
                "partition": number,
                "offset": partition.cursor.offset,
                "model": partition.origin.digest,
                "seconds": round(seconds, 2),
            }
            log.info("Restored" if partition.saved_at else "Started from the model", extra=facts)
        partition.quarantine = self._loop.quarantine
        assignment.add(partition)
        assignment.take_seed_sources()
        assignment.commit_if_full()
        self._arrivals.follow(partition)
        self._refresh.due_now = True  # commands that have waited come before any further reading

    def _follow_added_partitions(self) -> None:
        """A rebalance takes them on. Where none has come since the last look, bring one about."""
        if self._outgrown:
            raise RejoinError("The group has not taken on an added partition")
        counts = count_partitions(self._client.admin, self._client.topics)
        self._outgrown = counts != self._assignment.counts
